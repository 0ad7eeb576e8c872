// Centres, scales and quantises rows and cluster centres to fp16. The pass over the rows also measures the range of their
// magnitudes, which finds NaN at no extra cost.
#include "../internal/input/rows.cuh"
#include "quantize.cuh"

// robust.Centering: the filter works on (x - origin) scale.
struct Centering {
  const void* origin;  // in the precision of what is quantised
  double scale;
};

// The least and greatest non-zero magnitudes, as float64 bits. The least is inverted, so that both start at zero and only rise.
struct Magnitudes {
  u64 least_inverted, greatest;
};

// With the sign shifted out, a float's bits order as its magnitude does. Subtracting one wraps zero round to the greatest
// value, so that the minimum ignores it.
template <class Bits>
struct Extremes {
  Bits least_less_one = ~Bits(0), greatest = 0;

  DEVICE void note(Bits v) {
    least_less_one = lesser<Bits>(least_less_one, (v << 1) - 1);
    greatest = greater<Bits>(greatest, v << 1);
  }
};

DEVICE unsigned bits_of(float v) { return __float_as_uint(v); }
DEVICE u64 bits_of(double v) { return __double_as_longlong(v); }
DEVICE u64 magnitude_bits(unsigned doubled) { return bits_of(double(__uint_as_float(doubled >> 1))) << 1 >> 1; }
DEVICE u64 magnitude_bits(u64 doubled) { return doubled >> 1; }

// A row past the end becomes zeros. note sees each original value.
template <class T, class Note>
DEVICE RowNorms quantize_row(const T* values, int64_t cols, int64_t row, Centering centering, float sign, const Quantized& to, Note note) {
  bool aligned = rows_aligned(values, cols);
  int64_t length = row < to.count ? cols : 0;
  return quantize_vector(to, row, [&](float(&centered)[4], int64_t col) {
    T x[4], shift[4];
    load_four(x, values + row * cols + col, length - col, aligned);
    load_four(shift, static_cast<const T*>(centering.origin) + col, length - col, aligned);
#pragma unroll
    for (int i = 0; i < 4; i++) note(x[i]), centered[i] = sign * float((x[i] - shift[i]) * T(centering.scale));
  });
}

KERNEL(quantize_rows, 256, 4, Rows rows, Centering centering, QuantizedRows to, Magnitudes* magnitudes) {
  rows.typed([&](auto* values) {
    Extremes<decltype(bits_of(*values))> extremes;
    each_quad(ceil_div(rows.count, kTile) * kTile, [&](int64_t row) {
      RowNorms norms = quantize_row(values, rows.cols, row, centering, 1, to, [&](auto v) { extremes.note(bits_of(v)); });
      if (lane_in_quad() == 0) to.norms[row] = norms;
    });
    u64 least = magnitude_bits(extremes.least_less_one + 1);
    warp_atomic_max(&magnitudes->least_inverted, least == 0 ? 0 : ~least);
    warp_atomic_max(&magnitudes->greatest, magnitude_bits(extremes.greatest));
  });
}

KERNEL(quantize_centers, 64, 1, const double* centers, int64_t cols, Centering centering, QuantizedCenters to) {
  quantize_as_centers(to, true, [&](int64_t center) { return quantize_row(centers, cols, center, centering, -1, to, [](double) {}); });
}
