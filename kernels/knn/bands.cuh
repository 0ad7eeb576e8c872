// Where a list of queries lies in the tiles of the GEMM. The queries of a band are scored against the same cell, so each
// cell's are padded to whole bands. Only the quantised vectors have that padding.
#pragma once

#include "../internal/launch/device.cuh"

// Consecutive positions in the list.
struct Band {
  int first, count, cell;
};

struct Bands {
  const Band* list;   // null if there is no padding, and one cell
  int64_t vectors;    // in each band
  int64_t positions;  // in all

  // The positions from a vector to the end of its band. Their count is not positive if that vector is padding.
  DEVICE Band rest_from(uint32_t vector) const {
    if (!list) return {int(vector), int(positions - vector), 0};
    Band band = list[vector / uint32_t(vectors)];
    int skipped = vector % uint32_t(vectors);
    return {band.first + skipped, band.count - skipped, band.cell};
  }
};
