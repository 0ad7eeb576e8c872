// Reductions along a row by a quad, in the sixteen lanes and the order that package simd defines, so that the CPU gets
// the same bits. The whole warp calls each of these; a quad with nothing to do passes an empty vector.
#pragma once

#include "rows.cuh"

template <class T>
struct Vector {
  const T* values;
  int64_t cols;
  bool aligned;

  // One of a matrix's rows, or an empty vector.
  DEVICE Vector(const T* matrix, int64_t cols, int64_t row = 0, bool in_range = true)
      : values(matrix + row * cols), cols(in_range ? cols : 0), aligned(rows_aligned(matrix, cols)) {}

  DEVICE void load(double (&to)[4], int64_t col) const {
    T four[4];
    load_four(four, values + col, cols - col, aligned);
#pragma unroll
    for (int i = 0; i < 4; i++) to[i] = four[i];
  }
};

// Folds sum = term(sum, a value of each vector) over the columns. Past their end the values are zeros.
template <class Term, class First, class... Others>
DEVICE double fold_lanes(Term term, const First& first, const Others&... others) {
  double sum[4] = {};
#pragma unroll 4
  for (int64_t col = 4 * lane_in_quad(); col < first.cols; col += 16) {
    struct Four {
      double v[4];
    };
    auto load = [&](const auto& vector) {
      Four four;
      vector.load(four.v, col);
      return four;
    };
    [&](auto... fours) {
#pragma unroll
      for (int i = 0; i < 4; i++) sum[i] = term(sum[i], fours.v[i]...);
    }(load(first), load(others)...);
  }
  return warp_sum<4>((sum[0] + sum[1]) + (sum[2] + sum[3]));
}

// 1 / |x|, or zero for a row of zeros: the twin of simd.InverseNorm. It scales up a row whose squares would underflow.
template <class V>
DEVICE double inverse_norm(const V& x) {
  auto inverse_at = [&](double scale) {
    double squared = fold_lanes([&](double sum, double v) { return fma(__dmul_rn(v, scale), __dmul_rn(v, scale), sum); }, x);
    return squared < 0x1p-900 ? 0 : scale / sqrt(squared);
  };
  double inverse = inverse_at(1);
  if (!__any_sync(kFullMask, inverse == 0 && x.cols > 0)) return inverse;
  double magnified = inverse_at(0x1p512);
  return inverse == 0 ? magnified : inverse;
}
