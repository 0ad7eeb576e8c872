// The steps of a Krylov solver besides its products with the rows. Vectors are the rows of a dense float64 matrix. They
// are few enough to stay in the L2 cache, so these kernels use neither tensor cores nor shared memory.
#include "mma_f64.cuh"

struct Vectors {
  const double* values;
  int64_t count;

  // Those past the end repeat the last.
  DEVICE const double* at(int64_t i, int64_t cols) const { return values + lesser(i, count - 1) * cols; }
};

constexpr int kTogether = 4;

// out[i][j] is the dot product of a[i] and b[j]. A block takes one of b and kTogether of a.
KERNEL(vector_dots, 256, 4, Vectors a, Vectors b, int64_t cols, double* out) {
  __shared__ double of_warps[kTogether][8];
  int64_t first = blockIdx.y * kTogether;
  double sums[kTogether] = {};
#pragma unroll 4
  for (int64_t col = threadIdx.x; col < cols; col += 256) {
#pragma unroll
    for (int i = 0; i < kTogether; i++) sums[i] = fma(a.at(first + i, cols)[col], b.at(blockIdx.x, cols)[col], sums[i]);
  }
#pragma unroll
  for (int i = 0; i < kTogether; i++) {
    double sum = warp_sum<32>(sums[i]);
    if (lane_in_warp() == 0) of_warps[i][warp_in_block()] = sum;
  }
  __syncthreads();
  if (warp_in_block() > 0) return;
  int i = lane_in_warp() / 8;
  double sum = warp_sum<8>(of_warps[i][lane_in_warp() % 8]);
  if (lane_in_warp() % 8 == 0 && first + i < a.count) out[(first + i) * b.count + blockIdx.x] = sum;
}

// out = coef from, where coef has a row for each result. A quad takes one column of kTogether results.
KERNEL(vector_mix, 256, 4, Vectors coef, Vectors from, int64_t cols, double* out) {
  int64_t first = blockIdx.y * kTogether;
  each_quad(cols, [&](int64_t col) {
    double sums[kTogether] = {};
#pragma unroll 4
    for (int64_t k = lane_in_quad(); k < from.count; k += 4) {
      double v = from.values[k * cols + lesser(col, cols - 1)];
#pragma unroll
      for (int i = 0; i < kTogether; i++) sums[i] = fma(coef.at(first + i, from.count)[k], v, sums[i]);
    }
#pragma unroll
    for (int i = 0; i < kTogether; i++) {
      double sum = warp_sum<4>(sums[i]);
      if (lane_in_quad() == i && col < cols && first + i < coef.count) out[(first + i) * cols + col] = sum;
    }
  });
}

// Copies vectors to the rows of out, or to its columns.
KERNEL(vector_copy, 256, 4, Vectors from, int64_t cols, int64_t transposed, double* out) {
  grid_stride(from.count * cols, [&](int64_t i) { out[i] = from.values[transposed ? i % from.count * cols + i / from.count : i]; });
}

// A slice's partial result is each column's weighted sum of the squares of x - along basis, where along has the
// coordinates of each row.
KERNEL(residual_squares, 256, 3, Shifted x, const double* along, Vectors basis, Weights weights, int64_t slices, double* partials) {
  constexpr int kRows = 8;
  ColumnShare own(x.cols, slices);
  if (!own.in_range) return;
  double sum = 0;
  for (int64_t first = own.slice * kRows; first < x.count; first += slices * kRows) {
    double rest[kRows];
#pragma unroll
    for (int i = 0; i < kRows; i++) rest[i] = x.at(lesser(first + i, x.count - 1) * x.cols + own.col) - x.origin[own.col];
    for (int64_t k = 0; k < basis.count; k++) {
      double v = basis.values[k * x.cols + own.col];
#pragma unroll
      for (int i = 0; i < kRows; i++) rest[i] = fma(-v, along[lesser(first + i, x.count - 1) * basis.count + k], rest[i]);
    }
#pragma unroll
    for (int i = 0; i < kRows; i++)
      if (first + i < x.count) sum = fma(weights.at(first + i) * rest[i], rest[i], sum);
  }
  partials[own.slice * x.cols + own.col] = sum;
}
