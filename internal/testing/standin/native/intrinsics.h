// Host twins of what kernels/internal/launch/device.cuh lets a kernel use. Threads are fibers that run one at
// a time, so atomics are plain operations and a block's shared memory is static.
#pragma once

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <tuple>

#include "threads.h"

#define DEVICE inline __attribute__((always_inline))
#define DEVICE_CALL inline
#define __shared__ static

#define KERNEL(name, threads, blocks, ...)                                         \
  static void name(__VA_ARGS__);                                                   \
  static const bool name##_registered = standin::enrol<name>(#name, threads, name); \
  static void name(__VA_ARGS__)

namespace standin {

// These are static because two sources may each have their own type of one name.
template <class T>
static T take_parameter(const char*& cursor) {
  static_assert(sizeof(T) % 8 == 0 && alignof(T) == 8, "kernel parameters are made of 8-byte words");
  alignas(T) char value[sizeof(T)];
  memcpy(value, cursor, sizeof(T));
  cursor += sizeof(T);
  return *reinterpret_cast<T*>(value);
}

template <auto Function, class... Parameters>
static bool enrol(const char* name, int max_threads, void (*)(Parameters...)) {
  auto call = [](const char* cursor) { std::apply(Function, std::tuple<Parameters...>{take_parameter<Parameters>(cursor)...}); };
  enrol({name, max_threads, (sizeof(Parameters) + ...), call});
  return true;
}

template <class To, class From>
To bits_as(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// Gives each lane the value of the lane that it names.
template <class T>
T shuffle(T value, int source) {
  struct Exchange {
    T given, taken;
    int source;
  } own{value, value, source};
  meet_warp(&own, [](void* const* lanes) {
    auto lane = [&](int i) { return static_cast<Exchange*>(lanes[i]); };
    for (int i = 0; i < 32; i++) lane(i)->taken = lane(lane(i)->source)->given;
  });
  return own.taken;
}

// The tensor-core product of the Fragments of the 32 lanes.
void multiply_fragments(int m_tiles, int n_tiles, void* const* lanes);

struct Fragments {
  float* c;
  const uint32_t *a, *b;
};

uint16_t to_half(float v);
extern float half_values[65536];

}  // namespace standin

using standin::blockDim;
using standin::blockIdx;
using standin::gridDim;
using standin::threadIdx;
using standin::to_half;

// Aligned as on the device, where a misaligned access is a fault. Here the alignment sanitizer traps it.
struct alignas(8) float2 { float x, y; };
struct alignas(16) float4 { float x, y, z, w; };
struct alignas(16) double2 { double x, y; };
struct alignas(16) int4 { int x, y, z, w; };
struct alignas(16) uint4 { unsigned x, y, z, w; };

inline void __syncwarp() { standin::meet_warp(nullptr, [](void* const*) {}); }
inline void __syncthreads() { standin::meet_block(); }

inline bool __syncthreads_or(bool vote) {
  static bool any;  // one block runs at a time
  __syncthreads(), any = false;
  __syncthreads(), any |= vote;
  __syncthreads();
  return any;
}

template <class T>
T __shfl_xor_sync(unsigned, T v, int distance) { return standin::shuffle(v, threadIdx.x % 32 ^ distance); }

template <class T>
T __shfl_sync(unsigned, T v, int lane) { return standin::shuffle(v, lane % 32); }

template <class T>
T __shfl_up_sync(unsigned, T v, int distance) {
  int lane = threadIdx.x % 32;
  return standin::shuffle(v, lane >= distance ? lane - distance : lane);
}

// The hardware takes a vote as an int, which would drop the high half of a 64-bit mask.
inline unsigned __ballot_sync(unsigned, int vote) {
  const bool own = vote != 0;
  unsigned votes = own;
  standin::meet_warp(&votes, [](void* const* lanes) {
    unsigned all = 0;
    for (int i = 0; i < 32; i++) all |= *static_cast<unsigned*>(lanes[i]) << i;
    for (int i = 0; i < 32; i++) *static_cast<unsigned*>(lanes[i]) = all;
  });
  return votes;
}

inline unsigned __reduce_max_sync(unsigned, unsigned own) {
  standin::meet_warp(&own, [](void* const* lanes) {
    unsigned most = 0;
    for (int i = 0; i < 32; i++) most = *static_cast<unsigned*>(lanes[i]) > most ? *static_cast<unsigned*>(lanes[i]) : most;
    for (int i = 0; i < 32; i++) *static_cast<unsigned*>(lanes[i]) = most;
  });
  return own;
}

inline bool __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }

template <int M, int N>
void mma_doubles(double (&c)[M][N][2], const double (&a)[M], const double (&b)[N]) {
  struct Operands {
    double (*c)[N][2];
    const double *a, *b;
  } own{c, a, b};
  standin::meet_warp(&own, [](void* const* lanes) {
    auto of = [&](int lane) { return static_cast<Operands*>(lanes[lane]); };
    for (int lane = 0; lane < 32; lane++) {
      for (int t = 0; t < 4; t++) {
        const double *left = of(lane / 4 * 4 + t)->a, *even = of(lane % 4 * 8 + t)->b, *odd = of(lane % 4 * 8 + 4 + t)->b;
        for (int m = 0; m < M; m++) {
          for (int n = 0; n < N; n++) {
            double* sums = of(lane)->c[m][n];
            sums[0] = fma(left[m], even[n], sums[0]), sums[1] = fma(left[m], odd[n], sums[1]);
          }
        }
      }
    }
  });
}

template <int M, int N>
void mma_tiles(float (&c)[M][N][4], const uint32_t (&a)[M][4], const uint32_t (&b)[N][2]) {
  standin::Fragments own{&c[0][0][0], &a[0][0], &b[0][0]};
  standin::meet_warp(&own, [](void* const* lanes) { standin::multiply_fragments(M, N, lanes); });
}

template <int N>
void mma_int8(int (&c)[N][4], uint4 upper, uint4 lower, const uint4 (&b)[N]) {
  struct Operands {
    int (*c)[4];
    uint4 a[2];
    const uint4* b;
  } own{c, {upper, lower}, b};
  standin::meet_warp(&own, [](void* const* lanes) {
    int8_t left[16][64], right[8 * N][64];
    for (int lane = 0; lane < 32; lane++) {
      auto* of = static_cast<Operands*>(lanes[lane]);
      for (int half = 0; half < 2; half++) memcpy(&left[8 * half + lane / 4][lane % 4 * 16], of->a + half, 16);
      for (int n = 0; n < N; n++) memcpy(&right[8 * n + lane / 4][lane % 4 * 16], of->b + n, 16);
    }
    for (int lane = 0; lane < 32; lane++) {
      for (int i = 0; i < 4 * N; i++) {
        const int8_t *x = left[i % 4 / 2 * 8 + lane / 4], *y = right[i / 4 * 8 + lane % 4 * 2 + i % 2];
        int sum = 0;
        for (int k = 0; k < 64; k++) sum += x[k] * y[k];
        static_cast<Operands*>(lanes[lane])->c[i / 4][i % 4] += sum;
      }
    }
  });
}

template <class T>
T atomicAdd(T* p, T v) { return (*p += v) - v; }

template <class T>
void atomicMax(T* p, T v) { *p = *p < v ? v : *p; }

template <class T>
void atomicMin(T* p, T v) { *p = v < *p ? v : *p; }

template <class T>
T atomicCAS(T* p, T expected, T v) { return *p == expected ? (*p = v, expected) : *p; }

template <class T>
T* dynamic_shared() { return reinterpret_cast<T*>(standin::dynamic_shared_memory); }

template <class T>
T __ldg(const T* p) { return *p; }

inline float from_half(uint16_t h) { return standin::half_values[h]; }
inline float approx_sqrt(float v) { return v < 0x1p-126f && v >= 0 ? 0 : sqrtf(v) * (1 - 0x1p-22f); }  // as low as hardware may give
inline uint32_t __byte_perm(uint32_t low, uint32_t high, uint32_t selector) {
  uint32_t picked = 0;
  for (int i = 0; i < 4; i++) picked |= uint32_t((uint64_t(high) << 32 | low) >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
  return picked;
}
inline uint32_t merge_bits(uint32_t a, uint32_t b, uint32_t mask) { return (a & ~mask) | (b & mask); }
inline float __fmul_rn(float a, float b) { return a * b; }
inline double __dmul_rn(double a, double b) { return a * b; }
inline unsigned __funnelshift_l(unsigned low, unsigned high, int by) { return (uint64_t(high) << 32 | low) << by >> 32; }
inline int __clz(unsigned v) { return v ? __builtin_clz(v) : 32; }
inline int __ffsll(long long v) { return __builtin_ffsll(v); }
inline int __clzll(long long v) { return v ? __builtin_clzll(v) : 64; }
inline int __dp4a(int a, int b, int sum) {
  for (int i = 0; i < 32; i += 8) sum += int8_t(a >> i) * int8_t(b >> i);
  return sum;
}
inline int __popc(unsigned v) { return __builtin_popcount(v); }
inline int __popcll(unsigned long long v) { return __builtin_popcountll(v); }
inline unsigned __float_as_uint(float v) { return standin::bits_as<unsigned>(v); }
inline float __uint_as_float(unsigned v) { return standin::bits_as<float>(v); }
inline long long __double_as_longlong(double v) { return standin::bits_as<long long>(v); }
inline double __longlong_as_double(long long v) { return standin::bits_as<double>(v); }

// The C library's fminf and fmaxf are calls, which would be most of an epilogue's time.
#define fminf(a, b) standin_min(a, b)
#define fmaxf(a, b) standin_max(a, b)
DEVICE float standin_min(float a, float b) { return b < a || a != a ? b : a; }
DEVICE float standin_max(float a, float b) { return b > a || a != a ? b : a; }
