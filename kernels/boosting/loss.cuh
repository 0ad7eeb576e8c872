// The derivatives of the losses: the twin of fallback/boosting/loss.go, to the bit.
#pragma once

#include "../internal/launch/device.cuh"

enum TreeLoss : int64_t { kSquared, kAbsolute, kQuantile, kPoisson, kGamma, kBinomial, kMultinomial };

// A product that is never fused with the sum that follows.
DEVICE float times(float a, float b) { return __fmul_rn(a, b); }

DEVICE float portable_exp(float x) {
  constexpr float kRounder = 0x1.8p23f;
  x = fminf(fmaxf(x, -80.f), 80.f);
  float shifted = times(x, 1.44269504088896340736f) + kRounder, k = shifted - kRounder;
  float r = x - times(k, 0.693359375f) - times(k, -2.12194440e-4f);
  float p = times(r, float(1. / 5040)) + float(1. / 720);
  p = times(p, r) + float(1. / 120);
  p = times(p, r) + float(1. / 24);
  p = times(p, r) + float(1. / 6);
  p = times(p, r) + 0.5f;
  p = times(p, r) + 1;
  p = times(p, r) + 1;
  return __uint_as_float(__float_as_uint(p) + (__float_as_uint(shifted) << 23));
}

DEVICE float portable_log(float x) {
  unsigned k = (__float_as_uint(x) - 0x3f3504f3) >> 23;
  float m = __uint_as_float(__float_as_uint(x) - (k << 23));
  float s = (m - 1) / (m + 1), z = times(s, s);
  float p = times(z, float(2. / 9)) + float(2. / 7);
  p = times(p, z) + float(2. / 5);
  p = times(p, z) + float(2. / 3);
  p = times(p, z) + 2;
  return times(p, s) + times(float(k), 0.693147180559945309417f);
}

struct Derivatives {
  float gradient, hessian, loss;  // the gradient is negated
};

DEVICE Derivatives binomial(float target, float score, bool scored) {
  float margin = target == 0 ? -score : score, odds = portable_exp(fminf(margin, -margin));
  float most = 1 / (1 + odds), least = times(odds, most), gradient = margin < 0 ? most : least;
  return {target == 0 ? -gradient : gradient, times(least, most), scored ? portable_log(1 + odds) + fmaxf(-margin, 0.f) : 0};
}

DEVICE Derivatives derivatives(TreeLoss loss, float quantile, float target, float score, bool scored) {
  float residual = target - score;
  switch (loss) {
    case kSquared:
      return {residual, 1, times(times(residual, residual), 0.5f)};
    case kAbsolute:
      return residual >= 0 ? Derivatives{1, 1, residual} : Derivatives{-1, 1, -residual};
    case kQuantile:
      if (residual < 0) quantile -= 1;
      return {quantile, 1, times(quantile, residual)};
    case kPoisson: {
      float mean = portable_exp(score);
      return {target - mean, mean, mean - times(target, score)};
    }
    case kGamma: {
      float ratio = fminf(times(target, portable_exp(-score)), 0x1p120f);
      return {ratio - 1, ratio, score + ratio};
    }
    default:
      return binomial(target, score, scored);
  }
}

// What the derivatives of a row's classes share: its greatest score, and the sum of the exponentials beside that.
DEVICE float2 softmax(const float* scores, int64_t stride, int classes) {
  float greatest = scores[0], total = 0;
  for (int k = 1; k < classes; k++) greatest = fmaxf(greatest, scores[k * stride]);
  for (int k = 0; k < classes; k++) total += portable_exp(scores[k * stride] - greatest);
  return {greatest, total};
}

// Only the row's own class has a loss.
DEVICE Derivatives multinomial(float2 softmax, float score, bool is_target) {
  float p = portable_exp(score - softmax.x) / softmax.y;
  return {is_target ? 1 - p : -p, times(p, 1 - p), is_target ? portable_log(softmax.y) + (softmax.x - score) : 0};
}

// The twin of ops.LossSum.
struct LossSum {
  int64_t limbs[3] = {};

  DEVICE void add(float term) {
    float rest = times(fminf(fmaxf(term, -0x1p22f), 0x1p22f), 0x1p8f);
#pragma unroll
    for (int i = 0; i < 3; i++) {
      int whole = int(rest);
      limbs[i] += whole;
      rest = times(rest - float(whole), 0x1p30f);
    }
  }
};
