// The caller's rows and weights, the exact squared distance (the twin of simd.SquaredDistance), and mapped rows.
#pragma once

#include "../launch/device.cuh"

// Reads x[0..4), or as many as are left and then zeros.
template <class T>
DEVICE void load_four(T (&to)[4], const T* x, int64_t left, bool aligned) {
  if (!aligned || left <= 0) {
#pragma unroll
    for (int i = 0; i < 4; i++) to[i] = i < left ? x[i] : T(0);
  } else if constexpr (sizeof(T) == 4) {
    float4 v = *reinterpret_cast<const float4*>(x);
    to[0] = v.x, to[1] = v.y, to[2] = v.z, to[3] = v.w;
  } else {
    double2 low = reinterpret_cast<const double2*>(x)[0], high = reinterpret_cast<const double2*>(x)[1];
    to[0] = low.x, to[1] = low.y, to[2] = high.x, to[3] = high.y;
  }
}

// Whether rows of this length, starting here, can be read 16 bytes at a time.
DEVICE bool rows_aligned(const void* values, int64_t cols) {
  return cols % 4 == 0 && reinterpret_cast<uintptr_t>(values) % 16 == 0;
}

// One thread's quarter of a squared distance.
template <bool Aligned, class T>
DEVICE double quarter_distance(const T* x, const double* center, int64_t cols) {
  double sum[4] = {};
#pragma unroll 4
  for (int64_t col = 4 * lane_in_quad(); col < cols; col += 16) {
    T value[4];
    double other[4];
    load_four(value, x + col, Aligned ? 4 : cols - col, Aligned);
    load_four(other, center + col, Aligned ? 4 : cols - col, Aligned);
#pragma unroll
    for (int i = 0; i < 4; i++) {
      double difference = double(value[i]) - other[i];
      sum[i] = fma(difference, difference, sum[i]);
    }
  }
  return (sum[0] + sum[1]) + (sum[2] + sum[3]);
}

// A dense row-major matrix of float32 or float64.
struct Rows {
  const void* values;
  int64_t count, cols, is_float32;

  // Calls visit with a pointer of the values' own type.
  template <class Visit>
  DEVICE auto typed(Visit visit) const {
    return is_float32 ? visit(static_cast<const float*>(values)) : visit(static_cast<const double*>(values));
  }

  DEVICE double at(int64_t index) const {
    return typed([&](auto* x) { return double(x[index]); });
  }

  // The squared distance from a row to centers[center], by a quad. The whole warp calls it; a quad
  // with nothing to do passes a row past the end, and gets zero.
  DEVICE double distance(int64_t row, const double* centers, int64_t center) const {
    double quarter = 0;
    if (row < count) {
      quarter = typed([&](auto* x) {
        return rows_aligned(x, cols) ? quarter_distance<true>(x + row * cols, centers + center * cols, cols)
                                     : quarter_distance<false>(x + row * cols, centers + center * cols, cols);
      });
    }
    return warp_sum<4>(quarter);
  }
};

// Sample weights, as ops.Weights scales them.
struct Weights {
  const double* values;  // null weighs every row 1
  double scale;

  DEVICE double at(int64_t row) const { return values ? __dmul_rn(values[row], scale) : 1.0; }
};

// Where a kernel that maps rows puts its results.
struct Output {
  void* values;
  int64_t is_float32;
  unsigned* non_finite;  // set by any result that is not finite; null if a later step will notice

  DEVICE void put(int64_t index, double v) const {
    if (is_float32)
      v = static_cast<float*>(values)[index] = v;
    else
      static_cast<double*>(values)[index] = v;
    if (!(fabs(v) < INFINITY) && non_finite) *non_finite = 1;
  }
};
