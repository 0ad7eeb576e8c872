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
  DEVICE uint8_t* at(unsigned vector) const { return bytes + (vector / 8 * chunks * 8 + vector % 8) * chunk_bytes(); }  // its first chunk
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
DEVICE float2 quantize(const Codes& out, unsigned vector, const float* v, const float* center) {
  int fours = out.chunks * kChunkCodes / 4;
  auto residual = [&](int i) {
    if (i >= fours) return float4{};
    float4 a = reinterpret_cast<const float4*>(v)[i], b = center ? reinterpret_cast<const float4*>(center)[i] : float4{};
    return float4{a.x - b.x, a.y - b.y, a.z - b.z, a.w - b.w};
  };
  // Both passes find the first residuals in registers, and read any others twice.
  constexpr int kHeld = 6;
  float4 held[kHeld];
#pragma unroll
  for (int j = 0; j < kHeld; j++) held[j] = residual(32 * j + lane_in_warp());
  auto each = [&](auto visit) {
#pragma unroll
    for (int j = 0; j < kHeld; j++)
      if (32 * j < fours) visit(32 * j + lane_in_warp(), held[j]);
    for (int first = 32 * kHeld; first < fours; first += 32) visit(first + lane_in_warp(), residual(first + lane_in_warp()));
  };
  float greatest = 0;
  each([&](int, float4 r) { greatest = fmaxf(fmaxf(greatest, fmaxf(fabsf(r.x), fabsf(r.y))), fmaxf(fabsf(r.z), fabsf(r.w))); });
  greatest = warp_reduce<32>(greatest, [](float a, float b) { return fmaxf(a, b); });
  float levels = out.bits == 8 ? 127 : 7, step = 0, inverse = 0;
  if (greatest >= 0x1p-60f) step = greatest / levels, inverse = levels / greatest;

  int squares = 0;
  uint8_t* first_chunk = out.at(vector);
  each([&](int i, float4 r) {
    // The sum rounds a value to an integer, which is left in its low byte.
    auto code = [&](float value) { return __float_as_uint(__fmul_rn(value, inverse) + 0x1.8p23f); };
    unsigned word = __byte_perm(__byte_perm(code(r.x), code(r.y), 0x40), __byte_perm(code(r.z), code(r.w), 0x40), 0x5410);
    squares = __dp4a(int(word), int(word), squares);
    unsigned* chunk = reinterpret_cast<unsigned*>(first_chunk + i / 16 * 8 * out.chunk_bytes());
    if (out.bits == 8) {
      if (i < fours) chunk[i % 16] = word;
    } else {
      unsigned next = __shfl_xor_sync(kFullMask, word, 1);
      if (i < fours && i % 2 == 0) chunk[i % 16 / 2] = (word & 0x0f0f0f0f) | (next << 4 & 0xf0f0f0f0);
    }
  });
  return {step, __fmul_rn(__fmul_rn(step, step), float(warp_sum<32>(squares)))};
}
