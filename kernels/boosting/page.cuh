// What boosting keeps on the device.
#pragma once

#include "../histogram/split.cuh"

// The state of a range of rows. Arrays for several outputs are [output][row], with binned.strip_rows between outputs.
struct Page {
  BinnedRows binned;
  int64_t rows;
  int* nodes;  // twice the row's node, plus 1 if it is not a training row
  const float *targets, *weights;
  float* scores;
  float2* gradients;  // the negative gradient and the Hessian, both weighted

  DEVICE float weight(int64_t row) const { return weights ? weights[row] : 1.f; }
};

constexpr int kPlanes = kSumPlane + 1, kFeatureSums = kPlanes * kBins;

// The histograms of nodes, as [slot][feature][plane][bin].
struct Slots {
  int64_t* sums;
  int64_t features;

  DEVICE int64_t* of(int64_t slot, int64_t feature = 0) const { return sums + (slot * features + feature) * kFeatureSums; }
};

// The twin of ops.Quantize.
struct Scales {
  double gradient, hessian;

  DEVICE int of_gradient(float g) const { return int(rintf(__fmul_rn(g, float(gradient)))); }
  DEVICE int of_hessian(float h) const { return greater(1, int(rintf(__fmul_rn(h, float(hessian))))); }
};
