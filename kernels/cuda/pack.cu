// Rounds rows and centres to fp16 in the filter's frame. One pass over the rows also measures their
// magnitudes, which finds NaN at no cost.
#include "packed.cuh"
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

// Packs one vector with a quad; one past the end becomes zeros.
template <class T, class Note>
DEVICE RowNorms pack_vector(const T* values, int64_t cols, int64_t vector, Frame frame, float sign, const Packed& to, Note note) {
  const T* origin = static_cast<const T*>(frame.origin);
  bool aligned = rows_aligned(values, cols);
  int64_t length = vector < to.count ? cols : 0;
  uint4* unit = to.unit(vector);
  float squared = 0, moved = 0;
#pragma unroll 2
  for (int64_t chunk = 0; chunk < to.chunks; chunk++) {
    uint32_t halves[8];
#pragma unroll
    for (int part = 0; part < 2; part++) {
      int64_t col = chunk * kChunkCols + lane_in_quad() * 8 + part * 4;
      T x[4], shift[4];
      load_four(x, values + vector * cols + col, length - col, aligned);
      load_four(shift, origin + col, length - col, aligned);
#pragma unroll
      for (int i = 0; i < 4; i++) {
        note(x[i]);
        float framed = sign * float((x[i] - shift[i]) * T(frame.scale));
        halves[part * 4 + i] = to_half(fmaxf(-65504.0f, fminf(framed, 65504.0f)));
        float rounded = from_half(halves[part * 4 + i]);
        squared += rounded * rounded;
        moved += (framed - rounded) * (framed - rounded);
      }
    }
    unit[chunk * kChunkUnits] = {halves[0] | halves[1] << 16, halves[2] | halves[3] << 16, halves[4] | halves[5] << 16,
                                 halves[6] | halves[7] << 16};
  }
  squared = sum_across<4>(squared);
  // The other terms are for the float32 step before fp16, and for squares that underflow.
  return {squared, rough_sqrt(sum_across<4>(moved)) * (1.001f + to.chunks * 0x1p-21f) + rough_sqrt(squared) * 0x1p-22f + 1e-14f};
}

KERNEL(pack_rows, 256, 4, Rows rows, Frame frame, PackedRows to, Magnitudes* magnitudes) {
  rows.typed([&](auto* values) {
    Extremes<decltype(bits_of(*values))> extremes;
    each_quad(ceil_div(rows.count, kTile) * kTile, [&](int64_t row) {
      RowNorms norms = pack_vector(values, rows.cols, row, frame, 1, to, [&](auto v) { extremes.note(bits_of(v)); });
      if (lane_in_quad() == 0) to.norms[row] = norms;
    });
    u64 least = magnitude_bits(extremes.least_less_one + 1);
    raise_peak(&magnitudes->least_inverted, least == 0 ? 0 : ~least);
    raise_peak(&magnitudes->greatest, magnitude_bits(extremes.greatest));
  });
}

// to.peaks starts at zero.
KERNEL(pack_centers, 64, 1, const double* centers, int64_t cols, Frame frame, PackedCenters to) {
  float longest = 0, most_moved = 0;
  each_quad(ceil_div(to.count, kTile) * kTile, [&](int64_t center) {
    RowNorms norms = pack_vector(centers, cols, center, frame, -1, to, [](double) {});
    float length = rough_sqrt(norms.squared) * (1.001f + to.chunks * 0x1p-21f);
    if (lane_in_quad() == 0 && center < to.count) to.bias[center] = length < kLongCenter ? norms.squared / 2 : kNeverWins;
    longest = fmaxf(longest, length), most_moved = fmaxf(most_moved, norms.moved);
  });
  for (int64_t spare = to.count + thread_in_grid(); spare < ceil_div(to.count, kCenterGroup) * kCenterGroup; spare += threads_in_grid())
    to.bias[spare] = kNeverWins;
  raise_peak(&to.peaks->length, bits_of(longest));
  raise_peak(&to.peaks->moved, bits_of(most_moved));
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
