// Rounding one vector to the filter's fp16, by a quad.
#pragma once

#include "packed.cuh"

// framed(four, col) gives the vector's values from that column on, in the filter's frame, and zeros
// past its end.
template <class Framed>
DEVICE RowNorms pack_vector(const Packed& to, int64_t vector, Framed framed) {
  uint4* unit = to.unit(vector);
  float squared = 0, moved = 0;
#pragma unroll 2
  for (int64_t chunk = 0; chunk < to.chunks; chunk++) {
    uint32_t halves[8];
#pragma unroll
    for (int part = 0; part < 2; part++) {
      float x[4];
      framed(x, chunk * kChunkCols + lane_in_quad() * 8 + part * 4);
#pragma unroll
      for (int i = 0; i < 4; i++) {
        halves[part * 4 + i] = to_half(fmaxf(-65504.0f, fminf(x[i], 65504.0f)));
        float rounded = from_half(halves[part * 4 + i]);
        squared += rounded * rounded;
        moved += (x[i] - rounded) * (x[i] - rounded);
      }
    }
    unit[chunk * kChunkUnits] = {halves[0] | halves[1] << 16, halves[2] | halves[3] << 16, halves[4] | halves[5] << 16,
                                 halves[6] | halves[7] << 16};
  }
  squared = sum_across<4>(squared);
  // The other terms are for the float32 step before fp16, and for squares that underflow.
  return {squared, rough_sqrt(sum_across<4>(moved)) * (1.001f + to.chunks * 0x1p-21f) + rough_sqrt(squared) * 0x1p-22f + 1e-14f};
}

// Fills in everything about centres with a grid. pack(center) packs one negated, or zeros for one past
// the end. Without biases, scores are plain products. to.peaks starts at zero.
template <class Pack>
DEVICE void pack_as_centers(const PackedCenters& to, bool biased, Pack pack) {
  float longest = 0, most_moved = 0;
  each_quad(ceil_div(to.count, kTile) * kTile, [&](int64_t center) {
    RowNorms norms = pack(center);
    float length = rough_sqrt(norms.squared) * (1.001f + to.chunks * 0x1p-21f);
    if (lane_in_quad() == 0 && center < to.count) to.bias[center] = !biased ? 0 : length < kLongCenter ? norms.squared / 2 : kNeverWins;
    longest = fmaxf(longest, length), most_moved = fmaxf(most_moved, norms.moved);
  });
  for (int64_t spare = to.count + thread_in_grid(); spare < ceil_div(to.count, kCenterGroup) * kCenterGroup; spare += threads_in_grid())
    to.bias[spare] = kNeverWins;
  raise_peak(&to.peaks->length, __float_as_uint(longest));
  raise_peak(&to.peaks->moved, __float_as_uint(most_moved));
}
