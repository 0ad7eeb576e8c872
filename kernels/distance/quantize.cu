// Centres, scales and quantises rows and cluster centres to fp16. The pass over the rows also measures the range of their
// magnitudes, which finds NaN at no extra cost.
#include "../internal/input/rows.cuh"
#include "quantize.cuh"
#include "slots.cuh"

// The filter works on (x - origin) scale.
struct Centering {
  const void* origins;  // of each cell, in the precision of what is quantised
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

// Quantises a row into a slot, or zeros if the row is negative. note sees each original value.
template <class T, class Note>
DEVICE RowNorms quantize_row(const T* values, int64_t cols, int64_t row, Centering centering, int cell, float sign, const Quantized& to,
                             int64_t slot, Note note) {
  bool aligned = rows_aligned(values, cols);
  int64_t length = row < 0 ? 0 : cols;
  return quantize_vector(to, slot, [&](float(&centered)[4], int64_t col) {
    T x[4], shift[4];
    load_four(x, values + row * cols + col, length - col, aligned);
    load_four(shift, static_cast<const T*>(centering.origins) + cell * cols + col, length - col, aligned);
#pragma unroll
    for (int i = 0; i < 4; i++) note(x[i]), centered[i] = sign * float((x[i] - shift[i]) * T(centering.scale));
  });
}

KERNEL(quantize_rows, 256, 4, Rows rows, Slots slots, Centering centering, QuantizedRows to, Magnitudes* magnitudes) {
  rows.typed([&](auto* values) {
    Extremes<decltype(bits_of(*values))> extremes;
    each_quad(ceil_div(to.count, kTile) * kTile, [&](int64_t slot) {
      RowNorms norms = quantize_row(values, rows.cols, slot < to.count ? slots.row(slot) : -1, centering, slots.cell(slot), 1, to, slot,
                                    [&](auto v) { extremes.note(bits_of(v)); });
      if (lane_in_quad() == 0) to.norms[slot] = norms;
    });
    u64 least = magnitude_bits(extremes.least_less_one + 1);
    warp_atomic_max(&magnitudes->least_inverted, least == 0 ? 0 : ~least);
    warp_atomic_max(&magnitudes->greatest, magnitude_bits(extremes.greatest));
  });
}

// blockIdx.y is the cell. Centres that are marked in `barred`, which may be null, get a score that never wins.
KERNEL(quantize_centers, 64, 1, const double* centers, int64_t cols, const uint8_t* barred, Centering centering, QuantizedCenters all) {
  QuantizedCenters to = in_cell(all, blockIdx.y);
  quantize_as_centers(to, true, [&](int64_t center) {
    return quantize_row(centers, cols, center < to.count ? center : -1, centering, blockIdx.y, -1, to, center, [](double) {});
  });
  if (!barred) return;
  each_quad(to.count, [&](int64_t center) {  // by the thread that wrote the bias
    if (lane_in_quad() == 0 && center < to.count && barred[center]) to.bias[center] = kNeverWins;
  });
}

// Fills each cell's table for ErrorBounds, with a block for each. The last bin, from 57,344 on, has those that may have saturated.
KERNEL(tabulate_lengths, kLengthBins, 1, QuantizedCenters all, float* longest_by_bin) {
  __shared__ unsigned longest[kLengthBins];  // as the bits of floats
  QuantizedCenters centers = in_cell(all, blockIdx.x);
  longest[threadIdx.x] = threadIdx.x == kLengthBins - 1 ? __float_as_uint(INFINITY) : 0;
  __syncthreads();
  for (int64_t center = threadIdx.x; center < centers.count; center += kLengthBins) {
    float length = approx_sqrt(2 * centers.bias[center]), roundoff = 1.001f + centers.chunks * 0x1p-21f;
    atomicMax(&longest[length_bin(length / roundoff)], __float_as_uint(length * roundoff));
  }
  __syncthreads();
  unsigned up_to_bin = 0;
  for (int bin = 0; bin <= threadIdx.x; bin++) up_to_bin = greater(up_to_bin, longest[bin]);
  longest_by_bin[blockIdx.x * kLengthBins + threadIdx.x] = __uint_as_float(up_to_bin);
}
