// Sums with no rounding, in a superaccumulator of integer limbs that atomics add to. This is the twin of
// internal/num/exact, which explains them.
#pragma once

#include "../internal/launch/device.cuh"

// Knuth's TwoSum: adds b to sum, and returns the rounding error.
DEVICE double two_sum(double& sum, double b) {
  double a = sum;
  sum = a + b;
  double from_b = sum - a;
  return (a - (sum - from_b)) + (b - from_b);
}

// A double-double number, hi + lo.
struct Pair {
  double hi = 0, lo = 0;
};

DEVICE double quotient(Pair a, Pair b) {
  double q = a.hi / b.hi;
  return q + fma(-q, b.lo, fma(-q, b.hi, a.hi) + a.lo) / b.hi;
}

// The limbs that a sum has. Limb j counts units of 2^(32 (low + j)).
struct Window {
  int64_t low, limbs;
};

// Adds v to the three limbs that it touches. It is rarely called, so it is kept out of line, and out of the hot loops.
static DEVICE_CALL void deposit_digits(u64* limbs, int64_t stride, int low_bit, double v) {
  u64 raw = __double_as_longlong(v), mantissa = raw & ((1ull << 52) - 1);
  int biased = raw >> 52 & 0x7ff, position = greater(biased, 1) - 1075 - low_bit;
  if (biased != 0) mantissa |= 1ull << 52;
  if (position < 0) mantissa >>= -position, position = 0;
  int shift = position % 32;
  u64 digits[3] = {mantissa << shift & 0xffffffffu, mantissa << shift >> 32, mantissa >> 1 >> (63 - shift)};
#pragma unroll
  for (int i = 0; i < 3; i++)
    if (digits[i] != 0) atomicAdd(limbs + (position / 32 + i) * stride, v < 0 ? -digits[i] : digits[i]);
}

// One sum, whose limbs are stride apart so that neighbouring threads touch neighbouring words.
struct ExactSum {
  u64* limbs;
  int64_t stride;
  Window window;

  DEVICE void deposit(double v) const {
    if (v != 0) deposit_digits(limbs, stride, int(window.low) * 32, v);
  }

  // Adds v to a thread's private double-double, and only the rounding error of that to the limbs.
  DEVICE void add(Pair& own, double v) const {
    double rest = two_sum(own.hi, v);
    if (rest != 0) deposit(two_sum(own.lo, rest));
  }

  DEVICE void drain(Pair& own) const {
    deposit(own.hi);
    deposit(own.lo);
    own = Pair();
  }

  // Propagates the carries in place, so only one thread may call it.
  DEVICE Pair value() const {
    for (int j = 0; j + 1 < window.limbs; j++) {
      limbs[(j + 1) * stride] += int64_t(limbs[j * stride]) >> 32;
      limbs[j * stride] &= 0xffffffffu;
    }
    Pair sum;
    for (int j = window.limbs - 1; j >= 0; j--) {
      double half = __longlong_as_double((1023 + (window.low + j) * 16) << 52);
      int64_t limb = limbs[j * stride];
      if (limb != 0) sum.lo += two_sum(sum.hi, __dmul_rn(double(limb) * half, half));
    }
    sum.lo = two_sum(sum.hi, sum.lo);
    return sum;
  }
};
