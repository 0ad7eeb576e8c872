// Small kernels with known answers, which show that a device runs our code.
#include "internal/launch/device.cuh"

// A tensor-core product. With every element of A equal to a and of B equal to b, every element of A B is 16 a b.
KERNEL(probe, 32, 1, double a, double b, float* out) {
  uint32_t twice_a = to_half(a) * 0x10001u, twice_b = to_half(b) * 0x10001u;
  uint32_t left[1][4] = {{twice_a, twice_a, twice_a, twice_a}}, right[1][2] = {{twice_b, twice_b}};
  float product[1][1][4] = {};
  mma_tiles(product, left, right);
  out[threadIdx.x] = product[0][0][threadIdx.x % 4];
}

// Dynamic shared memory on a 2-D grid. The block at (x, y) stores i + 1000 x + 1000000 y in each word i below `stored`,
// and adds the words below `summed` to sums[x][y]. A word is read by another thread than the one that stored it.
KERNEL(probe_shared, 64, 1, int64_t stored, int64_t summed, u64* sums) {
  uint32_t* words = dynamic_shared<uint32_t>();
  for (int64_t i = threadIdx.x; i < stored; i += blockDim.x) words[i] = i + 1000 * blockIdx.x + 1000000 * blockIdx.y;
  __syncthreads();
  u64 sum = 0;
  for (int64_t i = blockDim.x - 1 - threadIdx.x; i < summed; i += blockDim.x) sum += words[i];
  atomicAdd(&sums[blockIdx.x * gridDim.y + blockIdx.y], sum);
}
