// Matrix products in float64, on the tensor cores where they support it (sm_80 and later).
#pragma once

#include "../internal/input/rows.cuh"

#ifndef GPUACCEL_STANDIN
// c[m][n] += a[m] b[n] for fragments of shape m8n8k4. Thread t of quad g supplies a(g, t) and b(t, g), and holds
// c(g, 2t) and c(g, 2t + 1). Each sum is a chain of fused multiply-adds in the order of t, on every architecture.
template <int M, int N>
DEVICE void mma_doubles(double (&c)[M][N][2], const double (&a)[M], const double (&b)[N]) {
#if __CUDA_ARCH__ >= 800
#pragma unroll
  for (int n = 0; n < N; n++) {
#if __CUDA_ARCH__ == 900  // where the smaller shape runs at half the rate
#pragma unroll
    for (int m = 0; m < M; m += 2)
      asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
          : "+d"(c[m][n][0]), "+d"(c[m][n][1]), "+d"(c[m + 1][n][0]), "+d"(c[m + 1][n][1])
          : "d"(a[m]), "d"(a[m + 1]), "d"(b[n]));
#else
#pragma unroll
    for (int m = 0; m < M; m++)
      asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
          : "+d"(c[m][n][0]), "+d"(c[m][n][1])
          : "d"(a[m]), "d"(b[n]));
#endif
  }
#else
#pragma unroll 1
  for (int t = 0; t < 4; t++) {
    double left[M];
#pragma unroll
    for (int m = 0; m < M; m++) left[m] = __shfl_sync(kFullMask, a[m], 4 * quad_in_warp() + t);
#pragma unroll
    for (int i = 0; i < 2 * N; i++) {
      double right = __shfl_sync(kFullMask, b[i / 2], 8 * lane_in_quad() + i % 2 * 4 + t);
#pragma unroll
      for (int m = 0; m < M; m++) c[m][i / 2][i % 2] = fma(left[m], right, c[m][i / 2][i % 2]);
    }
  }
#endif
}
#endif

// The matrix x - origin, where origin has a value for each column. Kernels subtract it as they read.
struct Shifted : Rows {
  const double* origin;
};

DEVICE int64_t warp_in_grid() { return thread_in_grid() / 32; }
DEVICE int64_t warps_in_grid() { return threads_in_grid() / 32; }

// Gives each thread one column, and the rows slice, slice + slices, and so on. A warp's loads are then coalesced
// whatever the length of a row.
struct ColumnShare {
  int64_t col, slice;
  bool in_range;

  DEVICE ColumnShare(int64_t cols, int64_t slices)
      : col(thread_in_grid() % cols), slice(thread_in_grid() / cols), in_range(slice < slices) {}
};
