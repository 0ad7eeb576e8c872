// fp16 numbers, and the tensor-core product in the fragment layout of PTX's mma.m16n8k16.
#include "intrinsics.h"

namespace standin {

float half_values[65536];

static const bool tabulated = [] {
  for (int h = 0; h < 65536; h++) {
    int exponent = h >> 10 & 31, fraction = h & 1023;
    float magnitude = exponent == 0 ? ldexpf(fraction, -24) : ldexpf(1024 + fraction, exponent - 25);
    if (exponent == 31) magnitude = fraction ? NAN : INFINITY;
    half_values[h] = h >> 15 ? -magnitude : magnitude;
  }
  return true;
}();

uint16_t to_half(float v) {
  uint32_t bits = __float_as_uint(v), sign = bits >> 16 & 0x8000;
  if (v != v) return 0x7fff;
  if (fabsf(v) >= 65520) return sign | 0x7c00;
  int exponent = fabsf(v) < 0x1p-14f ? -14 : int(bits >> 23 & 255) - 127;
  // A mantissa that rounds up to 2048 carries into the exponent.
  return sign | (((exponent + 14) << 10) + int(nearbyintf(fabsf(v) * __uint_as_float((127 + 10 - exponent) << 23))));
}

void multiply_fragments(int m_tiles, int n_tiles, void* const* lanes) {
  constexpr int kMaxTiles = 16;
  using Eight = float __attribute__((vector_size(32)));
  static float a[kMaxTiles][16][16];
  static Eight b[kMaxTiles][16];
  auto of = [&](int lane) { return static_cast<Fragments*>(lanes[lane]); };
  for (int lane = 0; lane < 32; lane++) {
    int group = lane / 4, k = lane % 4 * 2;
    for (int i = 0; i < 4 * m_tiles; i++) {
      float* pair = &a[i / 4][group + i % 2 * 8][k + i % 4 / 2 * 8];
      pair[0] = from_half(of(lane)->a[i]), pair[1] = from_half(of(lane)->a[i] >> 16);
    }
    for (int i = 0; i < 2 * n_tiles; i++) {
      b[i / 2][k + i % 2 * 8][group] = from_half(of(lane)->b[i]);
      b[i / 2][k + i % 2 * 8 + 1][group] = from_half(of(lane)->b[i] >> 16);
    }
  }
  for (int m = 0; m < m_tiles; m++) {
    for (int n = 0; n < n_tiles; n++) {
      for (int group = 0; group < 8; group++) {
        Eight upper = {}, lower = {};
#pragma GCC unroll 16
        for (int k = 0; k < 16; k++) upper += a[m][group][k] * b[n][k], lower += a[m][group + 8][k] * b[n][k];
#pragma GCC unroll 4
        for (int t = 0; t < 4; t++) {
          float* c = of(4 * group + t)->c + 4 * (m * n_tiles + n);
          c[0] += upper[2 * t], c[1] += upper[2 * t + 1], c[2] += lower[2 * t], c[3] += lower[2 * t + 1];
        }
      }
    }
  }
}

}  // namespace standin
