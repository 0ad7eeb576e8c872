// Binned rows on the device.
#pragma once

#include "../internal/launch/device.cuh"

constexpr int kBins = 256, kMissingBin = kBins - 1;
constexpr int kStripFeatures = 32;

// Rows of bytes, cut into strips of 32 features. A row's part of a strip is one sector of memory, so gathering rows
// wastes nothing, and a warp has a lane for each feature. The last strip is padded with zeros.
struct BinnedRows {
  uint8_t* bins;  // [strip][row][feature in strip]
  int64_t strip_rows;

  DEVICE uint8_t* strip_of(int64_t strip, int64_t row) const { return bins + (strip * strip_rows + row) * kStripFeatures; }
  DEVICE int at(int64_t row, unsigned feature) const { return strip_of(feature / kStripFeatures, row)[feature % kStripFeatures]; }
};
