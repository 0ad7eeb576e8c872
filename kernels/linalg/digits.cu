// Splitting into digits, and the product of a large operand with a thin one; digits.cuh explains the scheme.
#include "digits.cuh"

// A block takes one chunk of one group.
KERNEL(split_digits, 32 * kChunkSteps, 1, Operand operand, Digits digits) {
  __shared__ int tops[kGroupVectors];
  int64_t group = blockIdx.x % uint32_t(digits.groups), chunk = blockIdx.x / uint32_t(digits.groups), step = chunk * kChunkSteps + warp_in_block();
  uint4 planes[kPlanes];
  split_chunk(planes, tops, operand, group, chunk);
  if (threadIdx.x < kGroupVectors) digits.top(chunk, group * kGroupVectors + threadIdx.x) = tops[threadIdx.x];
#pragma unroll
  for (int p = 0; p < kPlanes; p++)
    if (p < digits.planes && step < digits.steps) digits.at(step, group)[32 * p] = planes[p];
}

// Equilibrates a product. For each position it finds the power of two at the thin operand's greatest value there, by
// which that is divided and the other is multiplied. A chunk's bits then go to the terms that matter, whatever the
// columns' units. The thin operand is float64, with an origin of zero.
KERNEL(balance_factors, 256, 4, Operand thin, double* factors, double* inverses) {
  each_quad(thin.length, [&](int64_t position) {
    auto values = static_cast<const int64_t*>(thin.x.values) + position * (thin.by_rows ? 1 : thin.x.cols);
    int64_t most = 0;
    for (int64_t vector = lane_in_quad(); vector < thin.vectors && position < thin.length; vector += 4)
      most = greater(most, values[vector * (thin.by_rows ? thin.x.cols : 1)] & INT64_MAX);
    most = warp_reduce<4>(most, [](int64_t a, int64_t b) { return greater(a, b); });
    int exponent = lesser(greater(int(most >> 52), 1), 2 * kExponentBias - 1) - kExponentBias;
    if (position < thin.length && lane_in_quad() == 0) factors[position] = most ? power_of_two(exponent) : 0, inverses[position] = power_of_two(-exponent);
  });
}

// Where multiply_digits puts its results. By rows they are rows x outputs. By columns each slice of the chunks has
// outputs x cols of them, and then the outputs' sums.
struct ThinResults {
  double* values;
  const double* bias;  // optional: where each output starts
  // Optional: a bound on the sum of the terms' magnitudes, plus one on each chunk's greatest term. Each term's error is
  // under 2^-53 of the latter.
  double* magnitudes;
  int64_t outputs, slices;
};

// A block takes one group of the large operand and a slice of the chunks. Those digits stay in registers, so that the
// operand is read once, and are multiplied by 16 of the thin operand's vectors at a time.
KERNEL(multiply_digits, 32 * kChunkSteps, 1, Operand large, Digits thin, ThinResults results) {
  constexpr int kProducts = 2 * kGroupVectors * kGroupVectors;
  __shared__ int tops[kGroupVectors], totals[kOrders + 1][kProducts];  // the last is of the magnitudes
  uint32_t groups = ceil_div(large.vectors, kGroupVectors), group = blockIdx.x % groups, slice = blockIdx.x / groups;
  for (int i = threadIdx.x; i < (kOrders + 1) * kProducts; i += blockDim.x) totals[i / kProducts][i % kProducts] = 0;
  for (int64_t chunk = slice; chunk * kChunkSteps < thin.steps; chunk += results.slices) {
    int64_t step = chunk * kChunkSteps + warp_in_block();
    uint4 own[kPlanes];
    split_chunk(own, tops, large, group, chunk);
#pragma unroll 1
    for (int strip = 0; strip < thin.groups; strip += 2) {
      if (step < thin.steps) {
        int sums[kOrders + 1][1][4] = {};
#pragma unroll
        for (int p = 0; p < kPlanes; p++) {
          uint4 upper = __ldg(thin.at(step, strip) + 32 * p), lower = __ldg(thin.at(step, strip + 1) + 32 * p);
          if (p == kDigits && results.magnitudes) mma_int8(sums[kOrders], upper, lower, {own[p]});
#pragma unroll
          for (int q = 0; q < kDigits; q++)
            if (p < kDigits && p + q >= kLeastOrder) mma_int8(sums[p + q - kLeastOrder], upper, lower, {own[q]});
        }
#pragma unroll
        for (int i = 0; i < 4 * (kOrders + 1); i++) atomicAdd(&totals[i / 4][i % 4 * 32 + lane_in_warp()], sums[i / 4][0][i % 4]);
      }
      __syncthreads();
      for (int i = threadIdx.x; i < kProducts; i += blockDim.x) {
        int member = 2 * lane_in_quad() + i / 32 % 2;
        int64_t vector = int64_t(group) * kGroupVectors + member, output = (strip + i / 64) * kGroupVectors + quad_in_warp(), cols = large.x.cols;
        if (vector < large.vectors && output < results.outputs) {
          int64_t at = large.by_rows ? vector * results.outputs + output
                                     : slice * results.outputs * (cols + 1) + (vector < cols ? output * cols + vector : results.outputs * cols + output);
          bool starts = chunk == slice;
          int a_top = tops[member], b_top = thin.top(chunk, output);
          double total = !starts ? results.values[at] : results.bias ? results.bias[output] : 0;
          results.values[at] = add_product(total, a_top, b_top, [&](int order) { return totals[order][i]; });
          if (results.magnitudes) results.magnitudes[at] = add_scaled(starts ? 0 : results.magnitudes[at], totals[kOrders][i] + 4096, -12, a_top, b_top);
        }
#pragma unroll
        for (int order = 0; order <= kOrders; order++) totals[order][i] = 0;
      }
      __syncthreads();
    }
  }
}

// Each column's nonzero weighted values, by their exponents.
struct Exponents {
  u64 count, sum, greatest;
};

KERNEL(sum_exponents, 256, 4, Shifted x, Weights weights, int64_t slices, Exponents* columns) {
  ColumnShare own(x.cols, slices);
  if (!own.in_range) return;
  Exponents found = {};
  double origin = x.origin[own.col];
#pragma unroll 4
  for (int64_t row = own.slice; row < x.count; row += slices) {
    int value = exponent_field(x.at(row * x.cols + own.col) - origin), weight = weights.values ? exponent_field(weights.values[row]) : 1;
    if (value > 0 && weight > 0) found = {found.count + 1, found.sum + value + weight, greater<u64>(found.greatest, value + weight)};
  }
  Exponents& total = columns[own.col];
  atomicAdd(&total.count, found.count), atomicAdd(&total.sum, found.sum), atomicMax(&total.greatest, found.greatest);
}

// Sets *doubtful if any logit is far smaller than its magnitude, as when one class's huge term takes the digits that the others need.
KERNEL(check_logits, 256, 4, const double* logits, const double* magnitudes, int64_t count, unsigned* doubtful) {
  grid_stride(count, [&](int64_t i) {
    if (exponent_field(magnitudes[i]) > greater(exponent_field(logits[i]), kExponentBias) + 8) *doubtful = 1;
  });
}

// Rounds a projection's products to the float32 that simd.Affine gives. Where the bound on their difference from its chain
// leaves the rounding open, the chain itself is evaluated. A block lists those first, so that they fill its warps.
KERNEL(round_projection, 256, 4, Shifted x, const double* coef, const double* bias, ThinResults products, Output out) {
  constexpr int kBlockResults = 4096;
  __shared__ int open[kBlockResults], open_count;
  int64_t first = int64_t(blockIdx.x) * kBlockResults;
  if (threadIdx.x == 0) open_count = 0;
  __syncthreads();
  double roundoff = (x.cols + 32) * 0x1p-53;  // the chain has a rounding for each column, and the rest is for the other sums
  for (int64_t i = first + threadIdx.x; i < lesser(first + kBlockResults, x.count * products.outputs); i += blockDim.x) {
    double error = fma(products.magnitudes[i], roundoff, 0x1p-1000), own_bias = bias[uint32_t(i) % uint32_t(products.outputs)];
    float low = products.values[i] - error + own_bias, high = products.values[i] + error + own_bias;
    if (__float_as_uint(low) == __float_as_uint(high) && fabsf(low) < INFINITY)
      static_cast<float*>(out.values)[i] = low;
    else
      open[atomicAdd(&open_count, 1)] = i - first;
  }
  __syncthreads();
  for (int entry = threadIdx.x; entry < open_count; entry += blockDim.x) {
    int64_t i = first + open[entry], output = i % products.outputs;
    const float* row = static_cast<const float*>(x.values) + i / products.outputs * x.cols;
    double sum = 0;
    for (int64_t start = 0; start < x.cols; start += 16) {
#pragma unroll
      for (int link = 0; link < 16; link++)
        if (int64_t col = start + link % 4 * 4 + link / 4; col < x.cols)
          sum = fma(fma(widen_scaled(row[col]), 0x1p896, -x.origin[col]), coef[output * x.cols + col], sum);
    }
    out.put(i, sum + bias[output]);
  }
}
