// Bins rows to bytes: the twin of ops.Binned.Bin.
#include "../internal/input/rows.cuh"
#include "../internal/launch/random.cuh"
#include "bins.cuh"

struct BinnedFeature {
  int64_t col;
  int64_t table, codes, folds;  // for categories: where the bins of their codes start, [fold][code]; else codes is -1
};

struct Binning {
  const BinnedFeature* features;
  int64_t count;
  const void* edges;  // [strip][edge][feature in strip], in the rows' precision and padded with infinity
  const uint8_t* tables;
  double limit;  // the greatest usable magnitude
};

template <class T>
DEVICE int bin_of(T v, const T* edges, const BinnedFeature& feature, const uint8_t* tables, int64_t row) {
  if (feature.codes >= 0) {
    if (!(v >= 0 && double(v) < double(feature.codes)) || T(int64_t(v)) != v) return kMissingBin;
    int64_t fold = (splitmix64(0, row) >> 32) * feature.folds >> 32;
    return tables[feature.table + fold * feature.codes + int64_t(v)];
  }
  int bin = 0;
#pragma unroll
  for (int step = kBins / 2; step > 0; step /= 2) bin += edges[(bin + step - 1) * kStripFeatures] < v ? step : 0;
  return v == v ? bin : kMissingBin;
}

template <class T>
DEVICE void bin_strip(const T* x, int64_t rows, int64_t cols, const Binning& binning, int64_t first_row, BinnedRows out, u64* unusable) {
  constexpr int kEdges = (kBins - 1) * kStripFeatures, kRowsAtOnce = 4;
  T* edges = dynamic_shared<T>();
  for (int i = threadIdx.x; i < kEdges; i += blockDim.x) edges[i] = static_cast<const T*>(binning.edges)[int64_t(blockIdx.y) * kEdges + i];
  __syncthreads();

  int64_t index = int64_t(blockIdx.y) * kStripFeatures + lane_in_warp();
  bool is_padding = index >= binning.count;
  BinnedFeature feature = binning.features[is_padding ? 0 : index];
  T limit = T(binning.limit);
  for (int64_t first = thread_in_grid() / 32 * kRowsAtOnce; first < rows; first += threads_in_grid() / 32 * kRowsAtOnce) {
    T values[kRowsAtOnce];
#pragma unroll
    for (int i = 0; i < kRowsAtOnce; i++) values[i] = x[lesser(first + i, rows - 1) * cols + feature.col];
#pragma unroll
    for (int i = 0; i < kRowsAtOnce; i++) {
      int64_t row = first + i;
      if (row >= rows) break;
      if (values[i] > limit || values[i] < -limit) atomicMin(unusable, u64((first_row + row) * cols + feature.col));
      int bin = bin_of(values[i], edges + lane_in_warp(), feature, binning.tables, first_row + row);
      out.strip_of(blockIdx.y, row)[lane_in_warp()] = is_padding ? 0 : bin;
    }
  }
}

// A warp bins a row's part of strip blockIdx.y. Each lane searches its own bank of the edges in shared memory.
// first_row counts over all ranks, and so does the least index of a value that is too large, which is left in unusable.
KERNEL(bin_rows, 512, 2, Rows x, Binning binning, int64_t first_row, BinnedRows out, u64* unusable) {
  x.typed([&](auto* values) { bin_strip(values, x.count, x.cols, binning, first_row, out, unusable); });
}
