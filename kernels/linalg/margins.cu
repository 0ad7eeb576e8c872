// The losses of linear support vector machines: Huber's function of the distance from a score to an interval.
#include "loss_fused.cuh"
#include "thin.cuh"

// As ops.ScoreRange.
struct ScoreRange {
  double low, high, weight;
};

// As ops.Margin.
struct Margin {
  int64_t label;
  ScoreRange own, rest;
  double width;

  DEVICE LossTerm loss(double score, int of_label) const {
    bool is_own = of_label == label;
    double low = is_own ? own.low : rest.low, high = is_own ? own.high : rest.high, weight = is_own ? own.weight : rest.weight;
    double excess = score - fmin(fmax(score, low), high), slope = fmin(fmax(excess, -width), width);
    return {weight * slope * (excess - slope / 2), weight * slope};
  }
};

// As ops.MarginTruth. classes and targets may be null.
struct MarginTruth {
  Weights weights;
  const int* classes;
  const double* targets;

  DEVICE int label(int64_t row) const { return classes ? classes[row] : -1; }
  DEVICE double target(int64_t row) const { return targets ? targets[row] : 0; }
};

struct OneMargin : MarginTruth {
  Margin margin;
};

DEVICE int label_of(const OneMargin& truth, int64_t row) { return truth.label(row); }
DEVICE LossTerm loss_of(const OneMargin& truth, double z, int label, int64_t row) { return truth.margin.loss(z - truth.target(row), label); }

// coef ends with the bias.
KERNEL(fused_margin_gradient, 256, 2, Shifted x, const double* coef, OneMargin truth, int64_t width, double* partials) {
  __shared__ double constants[2][8][256], warp_dots[8][4];
  x.typed([&](auto* values) { loss_and_gradient(values, x, coef, truth, width, constants, warp_dots, partials); });
}

// A Margin, and what is added to the products of its output.
struct BiasedMargin : Margin {
  double bias;
};

// Replaces the rows' products with the coefficients by the weighted derivatives. A slice's partial result is each output's loss, and
// then the sums of their derivatives.
KERNEL(margin_derivatives, 256, 4, Thin z, const BiasedMargin* margins, MarginTruth truth, int64_t slices, double* partials) {
  ColumnShare own(z.cols, slices);
  if (!own.in_range) return;
  BiasedMargin margin = margins[own.col];
  LossTerm total = {};
#pragma unroll 4
  for (int64_t row = own.slice; row < z.rows; row += slices) {
    double weight = truth.weights.at(row), &score = z.at(row, own.col);
    LossTerm term = weight > 0 ? margin.loss(score + margin.bias - truth.target(row), truth.label(row)) : LossTerm{};
    total.value += weight * term.value, total.derivative += score = weight * term.derivative;
  }
  partials[2 * own.slice * z.cols + own.col] = total.value, partials[(2 * own.slice + 1) * z.cols + own.col] = total.derivative;
}
