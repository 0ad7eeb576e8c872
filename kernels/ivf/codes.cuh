// Vectors as small integers: the twin of package sq, and how they are stored for the tensor cores.
#pragma once

#include "../internal/launch/device.cuh"

constexpr int kChunkCodes = 64;  // a quad loads this many of one vector's codes at a time
constexpr int kTileSlots = 32;   // each list is padded to a multiple of this many members

// Codes lie as [vector / 8][chunk][vector % 8][64 codes], so that a warp's load of a fragment is contiguous.
// In 4 bits, a word holds four codes in the low halves of its bytes, and the next four in the high halves.
struct Codes {
  uint8_t* bytes;
  int64_t chunks, bits;

  DEVICE int chunk_bytes() const { return kChunkCodes / 8 * bits; }
  DEVICE uint8_t* at(int64_t vector, int64_t chunk) const { return bytes + ((vector / 8 * chunks + chunk) * 8 + vector % 8) * chunk_bytes(); }
};

// The lists of an inverted file: its rows around their centres, or those centres around their groups'.
struct Level {
  Codes codes;
  const float* centers;    // [list][dim], embedded
  const int* first_tiles;  // of each list, and then the total
  const int* members;      // in each slot; -1 for padding
  float2* terms;           // each slot's step and bias
  int64_t lists, is_inner_product;
};

// A warp quantises v - center, where a null center is zero, and returns the step and the bias.
DEVICE float2 quantize(const Codes& out, int64_t vector, const float* v, const float* center) {
  int fours = out.chunks * kChunkCodes / 4;
  auto residual = [&](int i) {
    float4 a = reinterpret_cast<const float4*>(v)[i], b = center ? reinterpret_cast<const float4*>(center)[i] : float4{};
    return float4{a.x - b.x, a.y - b.y, a.z - b.z, a.w - b.w};
  };
  float greatest = 0;
#pragma unroll 3
  for (int i = lane_in_warp(); i < fours; i += 32) {
    float4 r = residual(i);
    greatest = fmaxf(fmaxf(greatest, fmaxf(fabsf(r.x), fabsf(r.y))), fmaxf(fabsf(r.z), fabsf(r.w)));
  }
  greatest = warp_reduce<32>(greatest, [](float a, float b) { return fmaxf(a, b); });
  float levels = out.bits == 8 ? 127 : 7, step = 0, inverse = 0;
  if (greatest >= 0x1p-60f) step = greatest / levels, inverse = levels / greatest;

  int squares = 0;
  for (int first = 0; first < fours; first += 32) {
    int i = first + lane_in_warp();
    float4 r = i < fours ? residual(i) : float4{};
    float values[4] = {r.x, r.y, r.z, r.w};
    unsigned word = 0;
#pragma unroll
    for (int j = 0; j < 4; j++) {
      int code = int(__float_as_uint(__fmul_rn(values[j], inverse) + 0x1.8p23f)) - 0x4b400000;  // the sum rounds it to an integer
      squares += code * code, word |= unsigned(code & 0xff) << 8 * j;
    }
    unsigned* chunk = reinterpret_cast<unsigned*>(out.at(vector, i / 16));
    if (out.bits == 8) {
      if (i < fours) chunk[i % 16] = word;
    } else {
      unsigned next = __shfl_xor_sync(kFullMask, word, 1);
      if (i < fours && i % 2 == 0) chunk[i % 16 / 2] = (word & 0x0f0f0f0f) | (next << 4 & 0xf0f0f0f0);
    }
  }
  return {step, __fmul_rn(__fmul_rn(step, step), float(warp_sum<32>(squares)))};
}
