// What the kernels of cross.cu and triangle.cu share: how they read columns, and where their sums end up.
#pragma once

#include "mma_f64.cuh"

// Count neighbouring columns of a row. Those past its end repeat the last, and their results are ignored.
template <class T, int Count>
struct Columns {
  const T* first;
  int last;  // the last of the Count that exists
  double origin[Count];

  DEVICE Columns(const Shifted& x, int64_t col, bool aligned) {
    col = lesser(col, x.cols - (aligned ? Count : 1));
    first = static_cast<const T*>(x.values) + col, last = lesser<int64_t>(Count, x.cols - col) - 1;
#pragma unroll
    for (int i = 0; i < Count; i++) origin[i] = x.origin[col + lesser(i, last)];
  }

  template <bool Aligned>
  DEVICE void load(T (&to)[Count], int64_t offset) const {
    if constexpr (Aligned) {
      load_four(to, first + offset, 4, true);
    } else {
#pragma unroll
      for (int i = 0; i < Count; i++) to[i] = first[offset + lesser(i, last)];
    }
  }
};

// A dense row-major matrix of running sums, with a row for each column of B.
struct Totals {
  double* values;
  int64_t stride;
  double* sums;              // of the columns of B; may be null
  int64_t first_a, first_b;  // where the columns of A and B begin in it
  int64_t symmetric;         // if set, a product above the diagonal is ignored, and one below it is added on both sides

  DEVICE void add(int64_t a_col, int64_t b_col, double product) const {
    int64_t i = first_a + a_col, j = first_b + b_col;
    if (symmetric && i > j) return;
    double total = values[j * stride + i] += product;
    if (symmetric) values[i * stride + j] = total;
  }
};
