// What the portable and Hopper kernels of the fp16 multinomial loss share: the layout of their operands, and the epilogue of the scores.
#pragma once

#include "mma_f64.cuh"

constexpr int kSide = 64, kChunkCols = 32, kChunkUnits = kSide * 4;

// Values of at most 2 are stored times this, which keeps small ones clear of fp16's underflow.
constexpr float kLog2Gain = 14, kGain = 16384;

// The score of a class that is left out of a sum. Scores are in bits: logits times log2(e).
constexpr float kAbsent = -1e30f;

// An fp16 matrix in tiles of 64 rows by chunks of 32 columns. A unit is the eight values of a row that one thread loads.
// Their order is Hopper's 64-byte swizzle, which also spares the portable kernels bank conflicts.
struct Halves {
  uint4* units;    // [tile][chunk][kChunkUnits]
  int64_t chunks;  // an even number

  DEVICE uint4* at(int64_t tile, int64_t chunk, int row, int unit) const {
    return units + (tile * chunks + chunk) * kChunkUnits + row * 4 + (unit ^ row / 2 % 4);
  }
};

DEVICE uint4 pack_halves(const float (&v)[8]) {
  auto pair = [&](int i) { return to_half(v[i]) | uint32_t(to_half(v[i + 1])) << 16; };
  return {pair(0), pair(2), pair(4), pair(6)};
}

// A model in fp16. The second half of a class's chunks has its rounded coefficients, and the first what rounding left over.
// Within a tile the classes are permuted, so that a thread's accumulators in softmax_scores are whole units of them.
struct HalfModel : Halves {
  float2* affine;  // for each class, the factor and the term that turn a product into a score
  int64_t tiles;
};

// What the kernels pass on for a block of rows. A row's own class is kept out of the sums, since near certainty p - 1 would cancel.
struct SoftmaxBlock {
  int64_t rows, row_tiles, class_tiles;
  const int* labels;
  Halves terms;    // a column for each class: exponentials and then derivatives. The curvatures follow
  float2* tiles;   // [class tile][row]: the peak score, and the sum of exponentials against it
  float* own;      // each row's score for its own class
  float4* totals;  // each row's log-sum-exp, weight, and probabilities of its own class and of the others

  DEVICE int label(int64_t row) const { return row < rows ? labels[row] : 0; }
  DEVICE float2& tile(int64_t class_tile, int64_t row) const { return tiles[class_tile * row_tiles * kSide + row]; }
};

// Turns a thread's accumulators for one row and one tile of classes, product(0) to product(15), into exponentials, with its quad.
template <class Product>
DEVICE void exponentiate(const SoftmaxBlock& block, const HalfModel& model, int64_t row_tile, int row_in_tile, int class_tile, int label, Product product) {
  int64_t row = row_tile * kSide + row_in_tile;
  int first_class = class_tile * kSide + 8 * lane_in_quad();
  const float4* affine = reinterpret_cast<const float4*>(model.affine + first_class);
  float z[2][8], own = 0, peak = kAbsent, sum = 0;
  label -= first_class;
#pragma unroll
  for (int i = 0; i < 16; i++) {
    float4 pair = __ldg(affine + i / 8 * 16 + i % 8 / 2);
    float score = i % 2 ? fmaf(product(i), pair.z, pair.w) : fmaf(product(i), pair.x, pair.y);
    if (label == i / 8 * 32 + i % 8) own = score, score = kAbsent;
    z[i / 8][i % 8] = score, peak = fmaxf(peak, score);
  }
  if ((label & ~(32 + 7)) == 0) block.own[row] = own;
  peak = warp_reduce<4>(peak, [](float p, float q) { return fmaxf(p, q); });
#pragma unroll
  for (int i = 0; i < 16; i++) sum += z[i / 8][i % 8] = exp2f(z[i / 8][i % 8] - peak) * kGain;
  sum = warp_sum<4>(sum);
  if (lane_in_quad() == 0) block.tile(class_tile, row) = {peak, sum / kGain};
#pragma unroll
  for (int half = 0; half < 2; half++) *block.terms.at(row_tile, 2 * class_tile + half, row_in_tile, lane_in_quad()) = pack_halves(z[half]);
}

// The partial results of terms' x: [slice][64 term_tiles][64 col_tiles].
struct SlicedProduct {
  float* values;
  int64_t slices, term_tiles, col_tiles;

  DEVICE float* at(int64_t slice, int64_t term, int64_t col) const { return values + (slice * term_tiles * kSide + term) * col_tiles * kSide + col; }
};
