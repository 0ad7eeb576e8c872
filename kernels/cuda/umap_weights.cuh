// The twins of internal/seam/umap_weights.go, which explains them.
#pragma once

#include "umap.cuh"

namespace umap {

DEVICE double decay(double x) {
  if (x > 80) return 0;
  int halvings = int(fma(x, 1.4426950408889634, 0.5));
  double r = fma(double(halvings), 0.6931471805599453, -x), p = 1.0 / 5040;
  p = fma(fma(fma(p, r, 1.0 / 720), r, 1.0 / 120), r, 1.0 / 24);
  p = fma(fma(fma(fma(p, r, 1.0 / 6), r, 0.5), r, 1.0), r, 1.0);
  return __dmul_rn(p, __longlong_as_double((1023ll - halvings) << 52));
}

struct Smoothing {
  int64_t k, counted, squared;
  double target, local_connectivity;

  DEVICE double nearest_distance(const double* positive, int64_t count) const {
    if (count == 0) return 0;
    if (local_connectivity >= double(count)) return positive[count - 1];
    int64_t whole = int64_t(local_connectivity);
    double below = whole > 0 ? positive[whole - 1] : 0;
    return fma(local_connectivity - double(whole), positive[whole] - below, below);
  }

  // Overwrites a row's keys with its memberships.
  DEVICE void weigh(double* gaps) const {
    constexpr double kMostSharpness = 1000, kTolerance = 1e-7;
    double sum = 0, sharpness = 0;
    int64_t zeros = 0;
    for (int64_t j = 0; j < k; j++) {
      double distance = squared ? sqrt(gaps[j]) : gaps[j];
      gaps[j] = distance, sum += distance, zeros += distance == 0;
    }
    double rho = nearest_distance(gaps + zeros, k - zeros), unit = greater(sum / double(counted), 0x1p-1000);
    for (int64_t j = 0; j < k; j++) gaps[j] = greater(gaps[j] - rho, 0.0) / unit;
    bool full = gaps[lesser(int64_t(ceil(target)), k) - 1] == 0;
    for (int step = 0; step < 64; step++) {
      double excess = -target, slope = 0;
      for (int64_t j = 0; j < k; j++) {
        double w = decay(__dmul_rn(gaps[j], sharpness));
        excess += w, slope = fma(gaps[j], w, slope);
      }
      if (slope == 0 || full) {
        sharpness = kMostSharpness;
      } else if (excess > kTolerance) {
        sharpness = lesser(sharpness + excess / slope, kMostSharpness);
      }
      if (excess <= kTolerance || sharpness == kMostSharpness) break;
    }
    for (int64_t j = 0; j < k; j++) gaps[j] = decay(__dmul_rn(gaps[j], sharpness));
  }
};

DEVICE float join(float a, float b, double mix_ratio) {
  double both = __dmul_rn(a, b);
  return float(fma(mix_ratio, (double(a) + double(b) - both) - both, both));
}

}  // namespace umap
