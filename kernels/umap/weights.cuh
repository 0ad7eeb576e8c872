// UMAP's membership strengths: the twins of those in fallback/umap/weights.go, which explains them. They give the same
// bits, so no product may fuse with a sum unless the source says fma.
#pragma once

#include "../internal/launch/decay.cuh"

// ops.Smoothing: the smooth k-NN distance of UMAP (McInnes, Healy and Melville, 2018).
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

  // Overwrites a row's k keys with its memberships, exp(-(distance - rho) / sigma). Newton's method finds
  // 1 / sigma, in units of the row's mean distance.
  DEVICE void weigh(double* values) const {
    constexpr double kMaxInvSigma = 1000, kTolerance = 1e-7;
    double sum = 0, inv_sigma = 0;
    int64_t zeros = 0;
    for (int64_t j = 0; j < k; j++) {
      double distance = squared ? sqrt(values[j]) : values[j];
      values[j] = distance, sum += distance, zeros += distance == 0;
    }
    double rho = nearest_distance(values + zeros, k - zeros), unit = greater(sum / double(counted), 0x1p-1000);
    for (int64_t j = 0; j < k; j++) values[j] = greater(values[j] - rho, 0.0) / unit;
    bool full = values[lesser(int64_t(ceil(target)), k) - 1] == 0;
    for (int step = 0; step < 64; step++) {
      double excess = -target, derivative = 0;
      for (int64_t j = 0; j < k; j++) {
        double w = decay(__dmul_rn(values[j], inv_sigma));
        excess += w, derivative = fma(values[j], w, derivative);
      }
      if (derivative == 0 || full) {
        inv_sigma = kMaxInvSigma;
      } else if (excess > kTolerance) {
        inv_sigma = lesser(inv_sigma + excess / derivative, kMaxInvSigma);
      }
      if (excess <= kTolerance || inv_sigma == kMaxInvSigma) break;
    }
    for (int64_t j = 0; j < k; j++) values[j] = decay(__dmul_rn(values[j], inv_sigma));
  }
};
