// Quantising one vector to the filter's fp16, by a quad.
#pragma once

#include "filter.cuh"

// centered(four, col) gives four of the vector's values from that column on, centred and scaled, and zeros past its end.
template <class Centered>
DEVICE RowNorms quantize_vector(const Quantized& to, int64_t vector, Centered centered) {
  uint4* unit = to.unit(vector);
  float squared = 0, residual = 0;
#pragma unroll 2
  for (int64_t chunk = 0; chunk < to.chunks; chunk++) {
    uint32_t halves[8];
#pragma unroll
    for (int part = 0; part < 2; part++) {
      float x[4];
      centered(x, chunk * kChunkCols + lane_in_quad() * 8 + part * 4);
#pragma unroll
      for (int i = 0; i < 4; i++) {
        halves[part * 4 + i] = to_half(fmaxf(-65504.0f, fminf(x[i], 65504.0f)));
        float rounded = from_half(halves[part * 4 + i]);
        squared += rounded * rounded;
        residual += (x[i] - rounded) * (x[i] - rounded);
      }
    }
    unit[chunk * kChunkUnits] = {halves[0] | halves[1] << 16, halves[2] | halves[3] << 16, halves[4] | halves[5] << 16,
                                 halves[6] | halves[7] << 16};
  }
  squared = warp_sum<4>(squared);
  // The extra terms cover the rounding to float32 that came before fp16, and squares that underflow.
  return {squared, approx_sqrt(warp_sum<4>(residual)) * (1.001f + to.chunks * 0x1p-21f) + approx_sqrt(squared) * 0x1p-22f + 1e-14f};
}

// Fills in the units, biases and maxima of centres, with the whole grid. quantize(center) stores one centre negated, or
// zeros for one past the end. Without biases, scores are plain inner products. to.maxima starts at zero.
template <class Quantize>
DEVICE void quantize_as_centers(const QuantizedCenters& to, bool biased, Quantize quantize) {
  float max_length = 0, max_residual = 0;
  each_quad(ceil_div(to.count, kTile) * kTile, [&](int64_t center) {
    RowNorms norms = quantize(center);
    float length = approx_sqrt(norms.squared) * (1.001f + to.chunks * 0x1p-21f);
    if (lane_in_quad() == 0 && center < to.count) to.bias[center] = !biased ? 0 : length < kLongCenter ? norms.squared / 2 : kNeverWins;
    max_length = fmaxf(max_length, length), max_residual = fmaxf(max_residual, norms.residual);
  });
  for (int64_t spare = to.count + thread_in_grid(); spare < ceil_div(to.count, kCenterGroup) * kCenterGroup; spare += threads_in_grid())
    to.bias[spare] = kNeverWins;
  warp_atomic_max(&to.maxima->length, __float_as_uint(max_length));
  warp_atomic_max(&to.maxima->residual, __float_as_uint(max_residual));
}
