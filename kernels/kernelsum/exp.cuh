// The twin of simd.Exp, to the bit.
#pragma once

#include "../internal/launch/device.cuh"

// e^x for an x that is not positive. NaN stays NaN, and a result too small for a normal number may be zero.
DEVICE double negative_exp(double x) {
  constexpr double kRounder = 0x1.8p52;
  constexpr double kSeries[] = {1. / 6227020800, 1. / 479001600, 1. / 39916800, 1. / 3628800, 1. / 362880, 1. / 40320, 1. / 5040,
                                1. / 720,        1. / 120,       1. / 24,       1. / 6,       0.5,         1,          1};
  x = greater(x, -709.0);
  double shifted = fma(x, 0x1.71547652b82fep0, kRounder), n = shifted - kRounder;
  double r = fma(n, -0x1.abc9e3b39803fp-56, fma(n, -0x1.62e42fefa39efp-1, x)), sum = kSeries[0];
#pragma unroll
  for (int i = 1; i < 14; i++) sum = fma(sum, r, kSeries[i]);
  return __dmul_rn(sum, __longlong_as_double(u64(uint32_t(__double_as_longlong(shifted)) + 1023 << 20) << 32));
}

// The twin of simd.Decay.
DEVICE double decay(double v, double from, double rate) { return negative_exp(__dmul_rn(from - v, rate)); }
