// What UMAP's kernels share. They repeat package fallback's arithmetic to the bit, so no product may
// fuse with a sum unless the source says fma.
#pragma once

#include "device.cuh"

namespace umap {

#ifdef GPUACCEL_STANDIN
DEVICE float times(float a, float b) { return a * b; }
DEVICE bool replace_if(int* p, int expected, int value) { return *p == expected && (*p = value, true); }
#else
DEVICE float times(float a, float b) { return __fmul_rn(a, b); }
DEVICE bool replace_if(int* p, int expected, int value) { return atomicCAS(p, expected, value) == expected; }
#endif

constexpr int kThreads = 256;
constexpr uint64_t kGolden = 0x9e3779b97f4a7c15;

struct alignas(8) Arc {
  int to;
  float weight;
};

// seam.Adjacency, in which each vertex chose its first k edges.
struct Graph {
  const int64_t* offsets;
  const Arc* arcs;
  int64_t vertices, k;
};

template <class Visit>
DEVICE void each_item(int64_t end, Visit visit) {
  for (int64_t i = thread_in_grid(); i < end; i += threads_in_grid()) visit(i);
}

// seam.Mix.
DEVICE uint64_t mix(uint64_t key, uint64_t counter) {
  uint64_t z = key + (counter + 1) * kGolden;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  z = (z ^ z >> 27) * 0x94d049bb133111eb;
  return z ^ z >> 31;
}

}  // namespace umap
