// Error bounds for scoring a query that is quantised from its own cell's origin a against the slots of another cell, whose
// origin is b. With the residuals u = q - a and v = x - b, and the filter's score |v|^2/2 - u.v,
//
//   |q - x|^2 = |q - b|^2 + 2 (score - (a - b).v).
//
// The two new terms are computed in float64, one for each query and one for each slot. So the filter's error stays in
// proportion to the residuals, however far apart the cells are. All of this is in the filter's scaled units.
#pragma once

#include "../knn/search.cuh"

class OtherCell {
 public:
  DEVICE OtherCell(const Index& index, int home, int cell) : index(index), a(index.origin(home)), b(index.origin(cell)) {}

  // |q - b|^2, for a query that is a row of the index.
  DEVICE double squared_distance(int row) const {
    return sum_over(row, [&](double v, int64_t) { return v * v; });
  }

  // What to add to a slot's scores: -(a - b).v, less the slot's share of the error.
  DEVICE float shift(int slot, int row) const {
    float bias = index.slots.bias[slot];
    float product = sum_over(row, [&](double v, int64_t col) { return v * ((a[col] - b[col]) * index.scale); });
    return bias < kNeverWins && fabsf(product) < kNeverWins ? -product - fabsf(product) * 0x1p-21f - 2 * bias * relative_error() : -INFINITY;
  }

  // The greatest shifted score of a slot whose key is at most this, for a query at this squared distance from b.
  DEVICE float limit(RowNorms query, double squared, double key) const {
    double radius = index.distance_at(key), float64_error = (index.rows.cols + 16) * 0x1p-50 * (radius * radius + squared);
    float half = (radius * radius - squared) / 2 + float64_error, subnormal_error = index.slots.chunks * kChunkCols * 0x1p-33f;
    if (!(true_length(query, index.slots) < kLongCenter && fabsf(half) < kNeverWins && relative_error() < 1.0f / 32)) return INFINITY;
    return half + fabsf(half) * 0x1p-21f + query.squared * relative_error() + subnormal_error;
  }

 private:
  // A score's error is at most this times |u|^2 + |v|^2: 2^-10 for rounding both to fp16, and the round-off of ErrorBounds.
  DEVICE float relative_error() const { return 1.1f * (0x1p-10f + (index.slots.chunks + 1) * 40 * 0x1p-23f); }

  // The sum of term(value, col) over a row's residual from b, by one thread.
  template <class Term>
  DEVICE double sum_over(int row, Term term) const {
    AnyVector x(index.rows, row);
    double factor = index.factor_of(row), sum = 0;
#pragma unroll 2
    for (int64_t col = 0; col < x.cols; col += 4) {
      double values[4];
      x.load(values, col);
#pragma unroll
      for (int i = 0; i < 4; i++)
        if (col + i < x.cols) sum += term((__dmul_rn(values[i], factor) - b[col + i]) * index.scale, col + i);
    }
    return sum;
  }

  const Index& index;
  const double *a, *b;
};
