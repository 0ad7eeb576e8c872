// For each row, a histogram of its keys between its own bounds.
#include "tile.cuh"

struct Histograms {
  const double* bounds;  // rows x k, increasing along a row
  int32_t* counts;       // rows x k
  int64_t k;
};

// A block keeps this many of each row's bins in shared memory: the last, which are the widest and so the fullest.
constexpr int kSharedBins = 63;

template <Term term>
DEVICE void count_tile(const Panels& panels, Band band, const Histograms& h) {
  __shared__ union {
    Stages stages;
    int counts[2 * kPanel * kSharedBins];
  } shared;
  if (band.later_panel() < band.panel()) return;
  Sums keys = tile_keys<term>(panels, band, shared.stages, INFINITY);
  int k = h.k, bins = lesser(k, kSharedBins), first_shared = k - bins;
  int sides = band.later_panel() == band.panel() ? 1 : 2;
  auto first_bin = [&](int side, int i) { return lesser<int64_t>((side ? band.later_panel() : band.panel()) * kPanel + i, panels.rows - 1) * k; };

  double last[2][kOwn];
#pragma unroll
  for (int i = 0; i < 2 * kOwn; i++) last[i / kOwn][i % kOwn] = h.bounds[first_bin(i / kOwn, own_row(i / kOwn, i % kOwn)) + k - 1];
  for (int i = threadIdx.x; i < 2 * kPanel * bins; i += kThreads) shared.counts[i] = 0;
  __syncthreads();

#pragma unroll
  for (int side = 0; side < 2; side++) {
#pragma unroll
    for (int i = 0; i < kOwn; i++) {
      auto key = [&](int j) { return side ? keys.of[j][i] : keys.of[i][j]; };
      bool any = false;
#pragma unroll
      for (int j = 0; j < kOwn; j++) any |= key(j) < last[side][i];
      if (!any || side >= sides) continue;
      // Branchless binary searches, side by side, for the first bound above each key.
      int64_t first = first_bin(side, own_row(side, i));
      const double* bounds = h.bounds + first;
      int bin[kOwn] = {};
#pragma unroll 1
      for (int left = k; left > 1; left -= left / 2) {
#pragma unroll
        for (int j = 0; j < kOwn; j++) bin[j] += __ldg(&bounds[bin[j] + left / 2 - 1]) <= key(j) ? left / 2 : 0;
      }
#pragma unroll
      for (int j = 0; j < kOwn; j++) {
        if (!(key(j) < last[side][i])) continue;
        if (bin[j] >= first_shared)
          atomicAdd(&shared.counts[(side * kPanel + own_row(side, i)) * bins + bin[j] - first_shared], 1);
        else
          atomicAdd(&h.counts[first + bin[j]], 1);
      }
    }
  }
  __syncthreads();
  for (int i = threadIdx.x; i < sides * kPanel * bins; i += kThreads) {
    if (int count = shared.counts[i]) atomicAdd(&h.counts[first_bin(i / bins / kPanel, i / bins % kPanel) + first_shared + i % bins], count);
  }
}

KERNEL(count_tiles_squared, kThreads, 2, Panels panels, Band band, Histograms histograms) { count_tile<kSquared>(panels, band, histograms); }
KERNEL(count_tiles_absolute, kThreads, 2, Panels panels, Band band, Histograms histograms) { count_tile<kAbsolute>(panels, band, histograms); }
KERNEL(count_tiles_product, kThreads, 2, Panels panels, Band band, Histograms histograms) { count_tile<kProduct>(panels, band, histograms); }
