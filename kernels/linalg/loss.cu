// The value and gradient of a linear model's loss. With one output a single fused kernel keeps rows in registers between
// their product with the coefficients and their share of the gradient, so that memory is read once.
#include "mma_f64.cuh"

enum LossKind : int64_t { kSquared, kLogistic, kMultinomial };  // as ops.LossKind

// What the outputs are compared with.
struct GroundTruth {
  LossKind kind;
  const int* classes;
  const double *targets, *origin;  // of a squared loss
  Weights weights;
};

// A loss at one output z, and its derivative by z.
struct LossTerm {
  double value, derivative;
};

DEVICE LossTerm squared_loss(double z, double target) { return {(z - target) * (z - target) / 2, z - target}; }

DEVICE LossTerm logistic_loss(double z, int label) {
  double sign = 1 - 2 * label, against = sign * z, tail = exp(-fabs(against));
  return {greater(against, 0.0) + log1p(tail), sign / (1 + tail) * (against < 0 ? tail : 1)};
}

// A team of `width` threads, a power of two from 4 up, takes four rows at a time, and each thread eight of their columns.
// Each team's partial result is cols + 2 values: the gradient, the derivative by the bias, and the loss.
template <class T>
DEVICE void loss_and_gradient(const T* values, const Shifted& x, const double* coef, GroundTruth truth, int width, double (&constants)[2][8][256],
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
    int label = truth.kind == kLogistic ? truth.classes[own] : 0;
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

    LossTerm term = truth.kind == kLogistic ? logistic_loss(z, label) : squared_loss(z, truth.targets[own] - *truth.origin);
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

// coef ends with the bias.
KERNEL(fused_loss_gradient, 256, 2, Shifted x, const double* coef, GroundTruth truth, int64_t width, double* partials) {
  __shared__ double constants[2][8][256], warp_dots[8][4];  // the origin and coefficients are here, to leave the registers to the rows
  x.typed([&](auto* values) { loss_and_gradient(values, x, coef, truth, width, constants, warp_dots, partials); });
}

// Returns the softmax cross-entropy, and leaves the weighted derivatives in z.
DEVICE double multinomial_loss(double* z, int outputs, int label, double weight) {
  int top = 0;
  for (int j = 1; j < outputs; j++)
    if (z[j] > z[top]) top = j;
  double peak = z[top], value = peak - z[label], others = 0;
  for (int j = 0; j < outputs; j++) {
    z[j] = exp(z[j] - peak);
    if (j != top) others += z[j];
  }
  // Near certainty, subtracting one would lose the digits that matter.
  double share = 1 / (1 + others), own = label == top ? -others * share : z[label] * share - 1;
  for (int j = 0; j < outputs; j++) z[j] = weight * (j == label ? own : z[j] * share);
  return value + log1p(others);
}

// Replaces each row's outputs by their weighted derivatives. Each warp writes its partial sum of the loss.
KERNEL(loss_derivatives, 256, 4, double* all, int64_t rows, int64_t outputs, GroundTruth truth, double* partials) {
  double value = 0;
  for (int64_t row = thread_in_grid(); row < rows; row += threads_in_grid()) {
    double *z = all + row * outputs, weight = truth.weights.at(row);
    if (weight > 0 && truth.kind == kMultinomial) {
      value += weight * multinomial_loss(z, outputs, truth.classes[row], weight);
      continue;
    }
    for (int64_t j = 0; j < outputs; j++) {
      LossTerm term = !(weight > 0)            ? LossTerm{}
                    : truth.kind == kLogistic ? logistic_loss(z[j], truth.classes[row])
                                              : squared_loss(z[j], truth.targets[row * outputs + j] - truth.origin[j]);
      value += weight * term.value, z[j] = weight * term.derivative;
    }
  }
  value = warp_sum<32>(value);
  if (lane_in_warp() == 0) partials[warp_in_grid()] = value;
}
