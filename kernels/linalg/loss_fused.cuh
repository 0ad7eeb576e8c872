// The value and gradient of a loss of one output. It keeps rows in registers between their product with the coefficients and their
// share of the gradient, so that memory is read once. Truth has weights, and overloads label_of and loss_of.
#pragma once

#include "loss.cuh"

// A team of `width` threads, a power of two from 4 up, takes four rows at a time, and each thread eight of their columns.
// Each team's partial result is cols + 2 values: the gradient, the derivative by the bias, and the loss.
template <class T, class Truth>
DEVICE void loss_and_gradient(const T* values, const Shifted& x, const double* coef, Truth truth, int width, double (&constants)[2][8][256],
                    double (&warp_dots)[8][4], double* partials) {
  int member = threadIdx.x % width, teams = blockDim.x / width;
  auto col_of = [&](int i) { return 4 * (member + i / 4 * width) + i % 4; };
#pragma unroll
  for (int i = 0; i < 8; i++) {
    constants[0][i][threadIdx.x] = col_of(i) < x.cols ? x.origin[col_of(i)] : 0;
    constants[1][i][threadIdx.x] = col_of(i) < x.cols ? coef[col_of(i)] : 0;
  }
  bool aligned = rows_aligned(values, x.cols);
  double gradient[8] = {};
  LossTerm total = {};
  for (int64_t start = int64_t(blockIdx.x) * teams * 4; start < x.count; start += int64_t(gridDim.x) * teams * 4) {
    // Each thread of a quad differentiates one of the rows.
    int64_t first = start + threadIdx.x / width * 4, own = lesser(first + lane_in_quad(), x.count - 1);
    T raw[4][2][4];
#pragma unroll
    for (int i = 0; i < 8; i++)
      load_four(raw[i / 2][i % 2], values + lesser(first + i / 2, x.count - 1) * x.cols + col_of(i % 2 * 4), x.cols - col_of(i % 2 * 4), aligned);
    int label = label_of(truth, own);
    double weight = first + lane_in_quad() < x.count ? truth.weights.at(own) : 0, rows[4][8], dots[4] = {};
#pragma unroll
    for (int i = 0; i < 8; i++) {
      double origin = constants[0][i][threadIdx.x], factor = constants[1][i][threadIdx.x];
#pragma unroll
      for (int r = 0; r < 4; r++) rows[r][i] = raw[r][i / 4][i % 4] - origin, dots[r] = fma(rows[r][i], factor, dots[r]);
    }

    // A transposing reduction: each shuffle halves what a thread carries, so four dot products cost little more than one.
    auto trade = [](double even, double odd, int distance) {
      return (threadIdx.x & distance ? odd : even) + __shfl_xor_sync(kFullMask, threadIdx.x & distance ? even : odd, distance);
    };
    double low = trade(dots[0], dots[1], 1), high = trade(dots[2], dots[3], 1), z = trade(low, high, 2);
    for (int distance = 4; distance < lesser(width, 32); distance *= 2) z += __shfl_xor_sync(kFullMask, z, distance);
    if (width > 32) {
      if (lane_in_warp() < 4) warp_dots[warp_in_block()][lane_in_warp()] = z;
      __syncthreads();
      z = 0;
      for (int warp = 0; warp < width / 32; warp++) z += warp_dots[(threadIdx.x - member) / 32 + warp][lane_in_quad()];
      __syncthreads();
    }
    z += coef[x.cols];

    LossTerm term = loss_of(truth, z, label, own);
    term = weight > 0 ? LossTerm{weight * term.value, weight * term.derivative} : LossTerm{};
    total.value += term.value, total.derivative += term.derivative;
#pragma unroll
    for (int r = 0; r < 4; r++) {
      double derivative = __shfl_sync(kFullMask, term.derivative, 4 * quad_in_warp() + r);
#pragma unroll
      for (int i = 0; i < 8; i++) gradient[i] = fma(derivative, rows[r][i], gradient[i]);
    }
  }
  double* out = partials + thread_in_grid() / width * (x.cols + 2);
#pragma unroll
  for (int i = 0; i < 8; i++)
    if (col_of(i) < x.cols) out[col_of(i)] = gradient[i];
  total = {warp_sum<4>(total.value), warp_sum<4>(total.derivative)};
  if (member == 0) out[x.cols] = total.derivative, out[x.cols + 1] = total.value;
}
