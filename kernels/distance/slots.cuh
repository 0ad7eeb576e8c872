// Rows grouped by cell, as in an inverted file. The filter's errors grow with a vector's distance from its origin, so each
// row is quantised as its residual from the nearest of a few origins, and the centres once for each origin.
#pragma once

#include "gemm.cuh"

// Each cell is padded to whole bands.
constexpr int kBandSlots = kBandTiles * kTile;

// Which row lies in each place, or slot, of the quantised copy. With one cell both arrays are null, and a slot is a row.
struct Slots {
  const int* rows;   // -1 for padding
  const int* cells;  // of each band

  DEVICE int row(uint32_t slot) const { return rows ? rows[slot] : slot; }
  DEVICE int cell(uint32_t slot) const { return rows ? cells[slot / kBandSlots] : 0; }
};

// Where a cell's copy of the centres starts. The copies follow one another, each padded to a multiple of kCenterGroup.
DEVICE uint32_t first_center(const QuantizedCenters& centers, uint32_t cell) {
  return cell * ((uint32_t(centers.count) + kCenterGroup - 1) / kCenterGroup * kCenterGroup);
}

DEVICE QuantizedCenters in_cell(QuantizedCenters centers, uint32_t cell) {
  uint32_t first = first_center(centers, cell);
  centers.units += size_t(first / kTile) * uint32_t(centers.chunks * kChunkUnits);
  centers.bias += first, centers.maxima += cell;
  return centers;
}

// longest_by_bin, which may be null, has a table for each cell.
DEVICE ErrorBounds bounds_in_cell(const QuantizedCenters& centers, const float* longest_by_bin, uint32_t cell) {
  return ErrorBounds(in_cell(centers, cell), longest_by_bin ? longest_by_bin + cell * kLengthBins : nullptr);
}
