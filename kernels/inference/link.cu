// Turns sums into answers, with a thread for each row: the twin of ops.Link, to the bit.
#include "../internal/launch/device.cuh"

enum LinkFunc : int64_t { kIdentity, kSigmoid, kSoftmax, kExp };

struct Scores {
  const double* sums;  // a plane of rows for each output
  int64_t rows, outputs;
  double divisor;

  DEVICE double at(int64_t row, int64_t k) const { return divisor == 1 ? sums[k * rows + row] : sums[k * rows + row] / divisor; }
};

// The twin of exp in package ops.
DEVICE double portable_exp(double x) {
  constexpr double kTaylor[] = {1. / 6227020800, 1. / 479001600, 1. / 39916800, 1. / 3628800, 1. / 362880, 1. / 40320, 1. / 5040,
                                1. / 720,        1. / 120,       1. / 24,       1. / 6,       0.5,         1,          1};
  if (x != x) return x;
  x = lesser(greater(x, -750.0), 710.0);
  double k = rint(x * 0x1.71547652b82fep0), r = fma(k, -0x1.abc9e3b39803fp-56, fma(k, -0x1.62e42fefa39efp-1, x)), p = 0;
#pragma unroll
  for (int i = 0; i < 14; i++) p = fma(p, r, kTaylor[i]);
  int64_t half = int(k) >> 1;
  return __dmul_rn(p * __longlong_as_double(1023 + half << 52), __longlong_as_double(1023 + int(k) - half << 52));
}

// The lesser of the logistic function of z and of -z.
DEVICE double lesser_sigmoid(double z) {
  double odds = portable_exp(-fabs(z));
  return odds / (1 + odds);
}

DEVICE double apply(LinkFunc link, double z) {
  switch (link) {
    case kSigmoid: return z < 0 ? lesser_sigmoid(z) : 1 - lesser_sigmoid(z);
    case kExp: return portable_exp(z);
    default: return z;
  }
}

// Writes each row's predictions side by side, and sets *overflowed if one is not finite.
KERNEL(link_predictions, 256, 1, Scores scores, LinkFunc link, double scale, double* out, u64* overflowed) {
  grid_stride(scores.rows, [&](int64_t row) {
    auto z = [&](int64_t k) { return __dmul_rn(scale, scores.at(row, k)); };
    double peak = -INFINITY, total = 0;
    for (int64_t k = 0; k < scores.outputs && link == kSoftmax; k++) peak = greater(peak, z(k));
    for (int64_t k = 0; k < scores.outputs && link == kSoftmax; k++) total += portable_exp(z(k) - peak);
    for (int64_t k = 0; k < scores.outputs; k++) {
      double v = link == kSoftmax ? portable_exp(z(k) - peak) / total : apply(link, z(k));
      out[row * scores.outputs + k] = v;
      if (!(fabs(v) < INFINITY)) *overflowed = 1;
    }
  });
}

// Writes the lesser probability of two classes, which is negative if it is the second's. The host finds the other by subtraction.
KERNEL(link_two_classes, 256, 1, Scores scores, double scale, double* out) {
  grid_stride(scores.rows, [&](int64_t row) {
    double z = __dmul_rn(scale, scores.at(row, 0));
    out[row] = copysign(lesser_sigmoid(z), z);
  });
}

KERNEL(link_classes, 256, 1, Scores scores, double boundary, int32_t* out) {
  grid_stride(scores.rows, [&](int64_t row) {
    double best = scores.at(row, 0);
    int32_t likeliest = scores.outputs == 1 && best > boundary;
    for (int64_t k = 1; k < scores.outputs; k++)
      if (double score = scores.at(row, k); score > best) best = score, likeliest = k;
    out[row] = likeliest;
  });
}
