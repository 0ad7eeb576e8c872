// The sums of a kernel density estimate, as ops.DensityPlan describes them.
#include "binned.cuh"
#include "tile.cuh"

enum DensityShape : int64_t { kGaussian, kExponential, kTophat, kEpanechnikov, kTriangular, kCosine };  // as ops.DensityShape

struct DensityKernel {
  DensityShape shape;
  double bandwidth, rate;
  double edge, margin;  // the greatest key within a compact kernel, and how near to it a key is measured again
  const double* weights;  // as in ops.DensityPlan
};

// Moves each sum to the place before it, as each_tile_row does the rows of a tile.
DEVICE void rotate(BinnedSum (&x)[4]) {
  BinnedSum first = x[0];
  x[0] = x[1], x[1] = x[2], x[2] = x[3], x[3] = first;
}

// Adds Lanes of the sixteen running sums of simd.SquaredDistance or simd.AbsoluteDistance, pairwise.
template <int Lanes>
DEVICE double sum_lanes(const double* x, const double* y, int first, int cols, bool absolute) {
  double sum = 0;
  if constexpr (Lanes == 1) {
#pragma unroll 1
    for (int col = first; col < cols; col += 16) {
      int64_t at = int64_t(col) * kTileReferences;
      sum = absolute ? add_difference<kAbsolute>(sum, x[at] - y[at]) : add_difference<kSquared>(sum, x[at] - y[at]);
    }
  } else {
#pragma unroll 1
    for (int half = 0; half < 2; half++) sum += sum_lanes<Lanes / 2>(x, y, first + half * Lanes / 2, cols, absolute);
  }
  return sum;
}

// A compact kernel's value, given the key of two rows that are packed for differences. Its twin is addCompact in fallback/kernelsum.
static DEVICE_CALL double compact_term(double key, int shape, double bandwidth, double inverse, double edge, double margin, const double* x,
                                       const double* y, int cols, bool absolute) {
  constexpr double kSine[] = {1. / 51090942171709440000., -1. / 121645100408832000, 1. / 355687428096000, -1. / 1307674368000, 1. / 6227020800,
                              -1. / 39916800, 1. / 362880, -1. / 5040, 1. / 120, -1. / 6, 1};
  if (key >= edge - margin) key = sum_lanes<16>(x, y, 0, cols, absolute);
  if (key > edge) return 0;
  if (shape == kTophat) return 1;
  double inside = __dmul_rn(bandwidth - (absolute ? key : sqrt(key)), inverse);
  if (shape != kCosine) return shape == kTriangular ? inside : inside * (2 - inside);
  double angle = 0x1.921fb54442d18p0 * inside, sum = kSine[0];
#pragma unroll
  for (int i = 1; i < 11; i++) sum = fma(sum, angle * angle, kSine[i]);
  return angle * sum;
}

// A warp sums one range of the references for its queries. The ranges have a length of whole tiles, and partials is ranges x queries.
KERNEL(kernelsum_density, 256, 1, KernelFunction k, DensityKernel s, KernelRows a, KernelRows b, int64_t length, void* partials) {
  TileTask task(a.count, ceil_div(b.count, length));
  if (!task.in_range) return;
  const int start = task.part * length, end = lesser(start + length, b.count);
  const bool absolute = k.term == kAbsolute;
  BinnedSum sums[4];
  for (int first = start; first < end; first += kTileReferences) {
    Tile c;
    key_tile<true>(c, k, a, task.first_query, b, first);
    each_tile_row(c, [&](TileRow& keys, int m) {
      const double* weights = s.weights + first + tile_reference(0, 0);
      BinnedSum& own = sums[0];
      if (s.shape >= kTophat) {
        const double *x = &a.at(task.first_query + tile_query(m), 0), *y = &b.at(first + tile_reference(0, 0), 0);
        each_reference([&](int n, int e) {
          if (keys[n][e] <= s.edge + s.margin)
            own.add(__ldg(weights + 8 * n + 4 * e) * compact_term(keys[n][e], s.shape, s.bandwidth, s.rate, s.edge, s.margin, x,
                                                                  y + n / 2 * 16 + n % 2 + 8 * e, a.cols, absolute));
        });
      } else {
        if (s.shape == kExponential && !absolute) each_reference([&](int n, int e) { keys[n][e] = sqrt(keys[n][e]); });
        if (s.shape == kGaussian && absolute) each_reference([&](int n, int e) { keys[n][e] *= keys[n][e]; });
        int64_t least = INT64_MAX;  // exponents order as their bits do, and integers leave the float64 units free
        each_reference([&](int n, int e) {
          keys[n][e] = fma(s.rate, keys[n][e], __ldg(weights + 8 * n + 4 * e));
          least = lesser<int64_t>(least, __double_as_longlong(keys[n][e]));
        });
        own.admit(__longlong_as_double(least));
        if (__longlong_as_double(least) - own.level < 96) each_reference([&](int n, int e) { own.add_power(keys[n][e]); });
      }
      rotate(sums);
    });
  }
#pragma unroll 1
  for (int m = 0; m < 4; m++, rotate(sums)) {
    BinnedSum own = sums[0];
    own.admit(warp_reduce<4>(own.level, [](double x, double y) { return lesser(x, y); }));
#pragma unroll
    for (int i = 0; i < 3; i++) own.bins[i] = warp_sum<4>(own.bins[i]);
    int64_t query = task.first_query + tile_query(m);
    if (query < a.count && lane_in_quad() == 0) static_cast<BinnedSum*>(partials)[task.part * a.count + query] = own;
  }
}

// Writes each query's total over the ranges to sums, or adds it to them.
KERNEL(kernelsum_density_totals, 256, 1, const void* partials, int64_t ranges, int64_t queries, int64_t add, void* sums) {
  grid_stride(queries, [&](int64_t query) {
    BinnedSum total = add ? static_cast<BinnedSum*>(sums)[query] : BinnedSum();
#pragma unroll 4
    for (int64_t range = 0; range < ranges; range++) total.add(static_cast<const BinnedSum*>(partials)[range * queries + query]);
    static_cast<BinnedSum*>(sums)[query] = total;
  });
}
