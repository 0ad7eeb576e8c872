// What kernels may use beyond plain C++. The stand-in driver compiles the same sources for the host, with its own
// twin of each intrinsic. docs/kernels.md explains how a kernel is declared and launched.
//
// Every kernel parameter is 8 bytes wide, or a struct of such fields, so that Go and C++ lay them out alike.
// Blocks are one-dimensional, and every thread of a warp takes part in each shuffle.
#pragma once

#include <stdint.h>

#ifdef GPUACCEL_STANDIN
#include "intrinsics.h"
#else

// Declares a kernel. threads and blocks are its launch bounds: the most threads in a block, and how many such blocks
// must fit on a multiprocessor at once.
#define KERNEL(name, threads, blocks, ...) \
  extern "C" __global__ void __launch_bounds__(threads, blocks) name(__VA_ARGS__)
#define DEVICE __device__ __forceinline__
#define DEVICE_CALL __device__ __noinline__

// The block's dynamic shared memory: the SharedBytes of the launch's cuda.Grid, aligned to 16 bytes and uninitialised.
template <class T>
DEVICE T* dynamic_shared() {
  extern __shared__ uint4 dynamic_shared_memory[];
  return reinterpret_cast<T*>(dynamic_shared_memory);
}

DEVICE uint16_t to_half(float v) {
  uint16_t h;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(h) : "f"(v));
  return h;
}

DEVICE float from_half(uint16_t h) {
  float v;
  asm("cvt.f32.f16 %0, %1;" : "=f"(v) : "h"(h));
  return v;
}

// A fast square root, with a relative error of at most 2^-22. Subnormal input gives zero.
DEVICE float approx_sqrt(float v) {
  asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(v));
  return v;
}

// (a & ~mask) | (b & mask) in one instruction, where the compiler would spend two.
DEVICE uint32_t merge_bits(uint32_t a, uint32_t b, uint32_t mask) {
  asm("lop3.b32 %0, %0, %1, %2, 0xd8;" : "+r"(a) : "r"(b), "r"(mask));
  return a;
}

// c[m][n] += a[m] b[n] on the tensor cores, for fp16 fragments of shape m16n8k16 and float32 accumulators.
template <int M, int N>
DEVICE void mma_tiles(float (&c)[M][N][4], const uint32_t (&a)[M][4], const uint32_t (&b)[N][2]) {
#pragma unroll
  for (int n = 0; n < N; n++) {
#pragma unroll
    for (int m = 0; m < M; m++) {
      float(&d)[4] = c[m][n];
#if __CUDA_ARCH__ >= 800
      asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
          : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
          : "r"(a[m][0]), "r"(a[m][1]), "r"(a[m][2]), "r"(a[m][3]), "r"(b[n][0]), "r"(b[n][1]));
#else
#pragma unroll
      for (int half = 0; half < 2; half++)
        asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
            : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
            : "r"(a[m][2 * half]), "r"(a[m][2 * half + 1]), "r"(b[n][half]));
#endif
    }
  }
}

#endif

using u64 = unsigned long long;  // the type that 64-bit atomics take

constexpr unsigned kFullMask = 0xffffffffu;

// A quad is four consecutive threads, which share a row of a tensor-core fragment. It is the unit that works on one row
// of the data. Positions "in grid" count along x alone.
DEVICE int lane_in_warp() { return threadIdx.x % 32; }
DEVICE int lane_in_quad() { return threadIdx.x % 4; }
DEVICE int quad_in_warp() { return lane_in_warp() / 4; }
DEVICE int warp_in_block() { return threadIdx.x / 32; }
DEVICE int64_t thread_in_grid() { return int64_t(blockIdx.x) * blockDim.x + threadIdx.x; }
DEVICE int64_t threads_in_grid() { return int64_t(gridDim.x) * blockDim.x; }

template <class T>
DEVICE T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
DEVICE T greater(T a, T b) {
  return a < b ? b : a;
}

DEVICE int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }

// A butterfly all-reduce: combines v over each group of Width lanes, and gives all of them the result.
template <int Width, class T, class Combine>
DEVICE T warp_reduce(T v, Combine combine) {
#pragma unroll
  for (int distance = 1; distance < Width; distance *= 2) v = combine(v, __shfl_xor_sync(kFullMask, v, distance));
  return v;
}

template <int Width, class T>
DEVICE T warp_sum(T v) {
  return warp_reduce<Width>(v, [](T a, T b) { return a + b; });
}

// An exclusive prefix sum: the sum of v over the lower lanes of the warp.
template <class T>
DEVICE T warp_exclusive_sum(T v) {
  T through = v;
#pragma unroll
  for (int distance = 1; distance < 32; distance *= 2) {
    T lower = __shfl_up_sync(kFullMask, through, distance);
    if (lane_in_warp() >= distance) through += lower;
  }
  return through - v;
}

// Raises *result to the warp's greatest v, with one atomic. Pass a non-negative float as its bits, which order as it does.
template <class Bits>
DEVICE void warp_atomic_max(Bits* result, Bits v) {
  v = warp_reduce<32>(v, [](Bits a, Bits b) { return greater(a, b); });
  if (lane_in_warp() == 0) atomicMax(result, v);
}

// A grid-stride loop: gives each thread its share of [0, end).
template <class Visit>
DEVICE void grid_stride(int64_t end, Visit visit) {
  for (int64_t i = thread_in_grid(); i < end; i += threads_in_grid()) visit(i);
}

// A grid-stride loop with a quad for each index. Warps stay whole, for their shuffles, so the last quads may get an
// index past the end.
template <class Visit>
DEVICE void each_quad(int64_t end, Visit visit) {
  for (int64_t first = thread_in_grid() / 32 * 8; first < end; first += threads_in_grid() / 4)
    visit(first + quad_in_warp());
}
