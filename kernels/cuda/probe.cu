// A small tensor-core product with a known answer, which shows that a device runs our code.
#include "device.cuh"

// With every element of A equal to a and of B equal to b, every element of the product is 16 a b.
KERNEL(probe, 32, 1, double a, double b, float* out) {
  uint32_t twice_a = to_half(a) * 0x10001u, twice_b = to_half(b) * 0x10001u;
  uint32_t left[1][4] = {{twice_a, twice_a, twice_a, twice_a}}, right[1][2] = {{twice_b, twice_b}};
  float product[1][1][4] = {};
  mma_tiles(product, left, right);
  out[threadIdx.x] = product[0][0][threadIdx.x % 4];
}
