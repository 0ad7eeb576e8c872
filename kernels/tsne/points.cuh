// What the kernels of ops.Descent share. They give the bits of their twins in fallback/tsne, so a product that
// feeds a sum goes through times(), which the compiler may not fuse with it.
#pragma once

#include "../internal/launch/device.cuh"

DEVICE float times(float a, float b) { return __fmul_rn(a, b); }

template <int Width>
struct alignas(Width == 2 ? 8 : 4) Point {
  float at[Width];
};

// Adds the warp's values to a fixed-point total, with one atomic.
DEVICE void add_to_total(u64* total, int64_t value) {
  value = warp_sum<32>(value);
  if (lane_in_warp() == 0) atomicAdd(total, u64(value));
}
