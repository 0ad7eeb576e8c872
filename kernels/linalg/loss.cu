// The value and gradient of a linear model's loss: in one fused kernel for one output, and otherwise in stages.
#include "loss_fused.cuh"

DEVICE int label_of(const GroundTruth& truth, int64_t row) { return truth.kind == kLogistic ? truth.classes[row] : 0; }

DEVICE LossTerm loss_of(const GroundTruth& truth, double z, int label, int64_t row) {
  LossTerm term = truth.kind == kLogistic ? logistic_loss(z, label) : squared_loss(z, truth.targets[row] - *truth.origin);
  return {term.value, term.derivative};  // returned whole, it makes the kernel spill more registers
}

// coef ends with the bias.
KERNEL(fused_loss_gradient, 256, 2, Shifted x, const double* coef, GroundTruth truth, int64_t width, double* partials) {
  __shared__ double constants[2][8][256], warp_dots[8][4];  // the origin and coefficients are here, to leave the registers to the rows
  x.typed([&](auto* values) { loss_and_gradient(values, x, coef, truth, width, constants, warp_dots, partials); });
}

// Returns the softmax cross-entropy, and leaves the weighted derivatives in z, by a quad. The wrong classes' terms are summed by
// themselves, since near certainty subtracting one would lose the digits that matter.
DEVICE double multinomial_loss(double* z, int outputs, int label, double weight) {
  double peak = -INFINITY, score = 0, others = 0;
#pragma unroll 4
  for (int j = lane_in_quad(); j < outputs; j += 4) {
    peak = greater(peak, z[j]);
    if (j == label) score = z[j];
  }
  peak = warp_reduce<4>(peak, [](double a, double b) { return greater(a, b); }), score = warp_sum<4>(score);
#pragma unroll 4
  for (int j = lane_in_quad(); j < outputs; j += 4) others += z[j] = j == label ? 0 : exp(z[j] - peak);
  others = warp_sum<4>(others);
  double own = exp(score - peak), share = weight / (own + others);
#pragma unroll 4
  for (int j = lane_in_quad(); j < outputs; j += 4) z[j] = weight > 0 ? (j == label ? -others : z[j]) * share : 0;
  return peak - score + log1p(others + (own - 1));
}

// Replaces each row's outputs by their weighted derivatives, a quad to a row. Each warp writes its partial sum of the loss.
KERNEL(loss_derivatives, 256, 4, double* all, int64_t rows, int64_t outputs, GroundTruth truth, double* partials) {
  double value = 0;
  each_quad(rows, [&](int64_t row) {
    double *z = all + row * outputs, weight = row < rows ? truth.weights.at(row) : 0;
    int own_outputs = row < rows ? outputs : 0, label = row < rows && truth.kind != kSquared ? truth.classes[row] : 0;
    if (truth.kind == kMultinomial) {
      double loss = multinomial_loss(z, own_outputs, label, weight);
      if (weight > 0 && lane_in_quad() == 0) value += weight * loss;
      return;
    }
    for (int j = lane_in_quad(); j < own_outputs; j += 4) {
      LossTerm term = !(weight > 0)            ? LossTerm{}
                    : truth.kind == kLogistic ? logistic_loss(z[j], label)
                                              : squared_loss(z[j], truth.targets[row * outputs + j] - truth.origin[j]);
      value += weight * term.value, z[j] = weight * term.derivative;
    }
  });
  value = warp_sum<32>(value);
  if (lane_in_warp() == 0) partials[warp_in_grid()] = value;
}

// Replaces the weighted derivatives of a multinomial loss, w (p - y), by w p (1 - p).
KERNEL(loss_curvatures, 256, 4, double* all, int64_t rows, int64_t outputs, Weights weights) {
  grid_stride(rows * outputs, [&](int64_t i) { all[i] = fabs(all[i]) - all[i] * all[i] / greater(weights.at(i / outputs), 1e-300); });
}
