// Rounds rows and centres to fp16 in the filter's frame. One pass over the rows also measures their
// magnitudes, which finds NaN at no cost.
#include "packing.cuh"
#include "rows.cuh"

struct Frame {
  const void* origin;  // in the precision of what is packed
  double scale;
};

// The bits of float64 magnitudes. The least is inverted, so that both start at zero and only rise.
struct Magnitudes {
  u64 least_inverted, greatest;
};

// With the sign shifted out, bits order as magnitudes do. Subtracting one sends zero to the far end.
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

// One past the end becomes zeros.
template <class T, class Note>
DEVICE RowNorms pack_row(const T* values, int64_t cols, int64_t row, Frame frame, float sign, const Packed& to, Note note) {
  bool aligned = rows_aligned(values, cols);
  int64_t length = row < to.count ? cols : 0;
  return pack_vector(to, row, [&](float(&framed)[4], int64_t col) {
    T x[4], shift[4];
    load_four(x, values + row * cols + col, length - col, aligned);
    load_four(shift, static_cast<const T*>(frame.origin) + col, length - col, aligned);
#pragma unroll
    for (int i = 0; i < 4; i++) note(x[i]), framed[i] = sign * float((x[i] - shift[i]) * T(frame.scale));
  });
}

KERNEL(pack_rows, 256, 4, Rows rows, Frame frame, PackedRows to, Magnitudes* magnitudes) {
  rows.typed([&](auto* values) {
    Extremes<decltype(bits_of(*values))> extremes;
    each_quad(ceil_div(rows.count, kTile) * kTile, [&](int64_t row) {
      RowNorms norms = pack_row(values, rows.cols, row, frame, 1, to, [&](auto v) { extremes.note(bits_of(v)); });
      if (lane_in_quad() == 0) to.norms[row] = norms;
    });
    u64 least = magnitude_bits(extremes.least_less_one + 1);
    raise_peak(&magnitudes->least_inverted, least == 0 ? 0 : ~least);
    raise_peak(&magnitudes->greatest, magnitude_bits(extremes.greatest));
  });
}

KERNEL(pack_centers, 64, 1, const double* centers, int64_t cols, Frame frame, PackedCenters to) {
  pack_as_centers(to, true, [&](int64_t center) { return pack_row(centers, cols, center, frame, -1, to, [](double) {}); });
}

// Lowers *first to the index of the first value that is NaN or past the limit.
KERNEL(find_unusable, 256, 1, Rows rows, double limit, u64* first) {
  for (int64_t i = thread_in_grid(); i < rows.count * rows.cols; i += threads_in_grid()) {
    if (!(fabs(rows.at(i)) <= limit)) {
      atomicMin(first, u64(i));
      return;
    }
  }
}
