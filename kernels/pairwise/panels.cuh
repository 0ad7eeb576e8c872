// The packed copy of the rows, and the terms of their keys.
#pragma once

#include "../internal/input/lanes.cuh"

constexpr int kPanel = 64;  // ops.PanelRows
constexpr int kLanes = 16;  // the running sums of a key; see simd.SquaredDistance

enum Term : int64_t { kSquared, kAbsolute, kProduct };

template <Term term>
DEVICE double add_term(double sum, double a, double b) {
  if constexpr (term == kSquared) return fma(a - b, a - b, sum);
  if constexpr (term == kAbsolute) return sum + fabs(a - b);
  return fma(a, b, sum);
}

// Rows in float64, packed as GEMM operands are: each panel of 64 rows is steps x 64, and zeros fill what is left over. A
// step is a column. They are grouped by the lane that sums them, so that a thread can finish one lane before the next.
struct Panels {
  double* values;
  double* inverse_norms;  // for each row under the cosine, and otherwise null
  int64_t rows, cols;
  int64_t steps;  // cols, rounded up to a multiple of kLanes

  DEVICE int first_step(int lane) const { return lane * (int(cols) / kLanes) + lesser(lane, int(cols) % kLanes); }

  DEVICE double& at(int64_t row, int64_t step) const { return values[(row / kPanel * steps + step) * kPanel + row % kPanel]; }

  DEVICE bool has_direction(int64_t row) const { return !inverse_norms || inverse_norms[row] != 0; }

  // Turns the sum of two different rows' terms into their key.
  template <Term term>
  DEVICE double key(double sum, bool both_have_direction) const {
    if (term == kProduct) return 0 - sum;
    if (term == kAbsolute || !inverse_norms) return sum;
    return both_have_direction ? sum / 2 : 1;
  }
};
