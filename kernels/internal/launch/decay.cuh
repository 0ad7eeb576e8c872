#pragma once

#include "device.cuh"

// exp(-x) within 1e-8, from operations that round alike everywhere: the twin of ops.Decay.
DEVICE double decay(double x) {
  if (x > 80) return 0;
  int halvings = int(fma(x, 1.4426950408889634, 0.5));
  double r = fma(double(halvings), 0.6931471805599453, -x), p = 1.0 / 5040;
  p = fma(fma(fma(p, r, 1.0 / 720), r, 1.0 / 120), r, 1.0 / 24);
  p = fma(fma(fma(fma(p, r, 1.0 / 6), r, 0.5), r, 1.0), r, 1.0);
  return __dmul_rn(p, __longlong_as_double((1023ll - halvings) << 52));
}
