// The twin of simd.BinnedSum, with the same layout: a sum of any range whose bits do not depend on the order of its terms.
#pragma once

#include "../internal/launch/device.cuh"

struct BinnedSum {
  double level = 0x1.fffffffffffffp1023;
  int64_t bins[3] = {};

  DEVICE void admit(double y) {
    if (!(y < level)) return;
    double before = level;
    level = 32 * floor(y / 32);
#pragma unroll
    for (int gap = 0; gap < 96; gap += 32)
      if (before - level > gap) bins[2] = bins[1], bins[1] = bins[0], bins[0] = 0;
  }

  DEVICE void deposit(double scaled) {
    constexpr double kRounders[] = {0x1.8p22, 0x1.8p-10, 0x1.8p-42};
#pragma unroll
    for (int i = 0; i < 3; i++) {
      double rounded = scaled + kRounders[i];
      bins[i] += __double_as_longlong(rounded) - __double_as_longlong(kRounders[i]);
      scaled -= rounded - kRounders[i];
    }
  }

  // Adds a term that is under 2.
  DEVICE void add(double term) {
    if (!(term > 0)) return;
    admit(greater(0, 1022 - int(__double_as_longlong(term) >> 52)));
    deposit(__dmul_rn(term, __longlong_as_double(int64_t(1023 + int(level)) << 52)));
  }

  // Adds 2^-y, for a y that has been admitted.
  DEVICE void add_power(double y) {
    constexpr double kRounder = 0x1.8p52;
    constexpr double kSeries[] = {0x1.c3bd650fc2986p-36, 0x1.e8cac7351bb25p-32, 0x1.e4cf5158b8ecap-28, 0x1.b5253d395e7c4p-24,
                                  0x1.62c0223a5c824p-20, 0x1.ffcbfc588b0c7p-17, 0x1.430912f86c787p-13, 0x1.5d87fe78a6731p-10,
                                  0x1.3b2ab6fba4e77p-7,  0x1.c6b08d704a0cp-5,   0x1.ebfbdff82c58fp-3,  0x1.62e42fefa39efp-1, 1};
    // x is not positive, so its high word is greater the lower it is. Anything under -128 adds nothing, whatever its low word is.
    u64 bits = __double_as_longlong(level - y);
    double x = __longlong_as_double(u64(lesser(uint32_t(bits >> 32), 0xc0600000u)) << 32 | uint32_t(bits));
    double shifted = x + kRounder, r = x - (shifted - kRounder), sum = kSeries[0];
#pragma unroll
    for (int i = 1; i < 13; i++) sum = fma(sum, r, kSeries[i]);
    bits = __double_as_longlong(sum);
    deposit(__longlong_as_double(u64(uint32_t(bits >> 32) + (uint32_t(__double_as_longlong(shifted)) << 20)) << 32 | uint32_t(bits)));
  }

  DEVICE void add(BinnedSum other) {
    admit(other.level), other.admit(level);
#pragma unroll
    for (int i = 0; i < 3; i++) bins[i] += other.bins[i];
  }
};
