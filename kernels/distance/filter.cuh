// The distance filter's quantised (fp16) copies of rows and centres, and rigorous bounds on the error of their scores.
// "Centres" are the second operand of the GEMM: cluster centres, or the rows of a neighbour index.
//
// A score is |c|^2/2 - x.c for the quantised vectors, so that |x - c|^2 = |x|^2 + 2 score. It has two errors.
// Quantising moves each vector by a residual, whose length is measured then, and the triangle inequality bounds the
// effect of that. And the float32 accumulation has its own round-off.
#pragma once

#include "../internal/launch/device.cuh"

// Storage is tiles of 64 vectors by chunks of 32 columns, 4 KiB each. A unit is the 16 bytes that one thread loads. Units
// serve as tensor-core fragments just as they lie: that permutes the columns, but alike for rows and centres.
constexpr int kTile = 64, kChunkCols = 32, kChunkUnits = kTile * 4;

// The biases are padded to a multiple of this many centres.
constexpr int kCenterGroup = 256;

// Where this thread's unit of a vector lies in a chunk. The order is Hopper's 64-byte swizzle.
DEVICE int unit_in_chunk(int vector) { return vector * 4 + (lane_in_quad() ^ vector / 2 % 4); }

// A centre this long may have saturated fp16, so it gets a score that never wins.
constexpr float kLongCenter = 60000.0f, kNeverWins = 1e30f;

// The argmin epilogue keeps an index in this many low bits of a score.
constexpr int kIndexBits = 8;

struct Quantized {
  uint4* units;           // [tile][chunk][kChunkUnits]
  int64_t count, chunks;  // of vectors, and of chunks in each

  // This thread's unit in a vector's first chunk.
  DEVICE uint4* unit(int64_t vector) const {
    return units + vector / kTile * chunks * kChunkUnits + unit_in_chunk(vector % kTile);
  }
};

struct RowNorms {
  float squared;   // |x|^2 of the quantised row
  float residual;  // a bound on its distance from the true row
};

struct QuantizedRows : Quantized {
  RowNorms* norms;
};

// The greatest length and residual of any centre.
struct CenterMaxima {
  unsigned length, residual;  // as the bits of floats, for atomicMax
};

// Centres are stored negated.
struct QuantizedCenters : Quantized {
  float* bias;  // |c|^2 / 2
  CenterMaxima* maxima;
};

// Lengths fall into bins, four to an octave from 2^-16 on. A table by bin can then say how long the centres up to some
// length really are, which is far less than that where a few are distant from the rest.
constexpr int kLengthBins = 128;

DEVICE int length_bin(float length) { return lesser(greater(int(__float_as_uint(length) >> 21) - 4 * (127 - 16), 0), kLengthBins - 1); }

// Turns a score or a distance into a limit on the scores that can matter to a row. An infinite limit proves nothing.
class ErrorBounds {
 public:
  // longest_by_bin is optional. It bounds the length of the centres in each bin and those below it.
  DEVICE explicit ErrorBounds(const QuantizedCenters& centers, const float* longest_by_bin = nullptr)
      : longest_by_bin(longest_by_bin),
        max_length(__uint_as_float(centers.maxima->length)),
        max_residual(__uint_as_float(centers.maxima->residual)),
        // Tensor cores truncate. This allows a whole unit in the last place for each of the 17 terms
        // of an instruction and for its result, and covers the float32 norms and the index bits.
        roundoff(centers.chunks * 40 * 0x1p-23f + 1.0f / (1 << (23 - kIndexBits)) + 0x1p-20f),
        subnormal(approx_sqrt(float(centers.chunks * kChunkCols)) * 0x1p-24f) {}

  // A centre that scores above the result is truly farther than the one that scored `least`.
  DEVICE float runner_up_limit(RowNorms row, float least) const {
    float length = approx_sqrt(row.squared), squared = fmaxf(row.squared + 2 * least, 0);
    float approx_radius = approx_sqrt((squared + 9 * roundoff * row.squared) * (1 + 4 * roundoff));
    Errors e = errors(row, length, length + approx_radius + 2 * row.residual);
    float radius = approx_sqrt(squared + e.sum + roundoff * row.squared) + e.residual;
    // Moving the row changes the gap between two scores by at most that move times the distance between the two centres.
    return trusted(e, least + kSlack * (e.sum + 2 * (row.residual * fminf(radius, e.center_length) + e.center_residual * radius)));
  }

  // A centre that scores above the result is truly farther from the row than `radius`, in centred and scaled units.
  DEVICE float radius_limit(RowNorms row, float radius) const {
    float length = approx_sqrt(row.squared);
    Errors e = errors(row, length, length + radius + row.residual);
    float widened = radius + kSlack * e.residual;
    return trusted(e, 0.5f * (widened * widened * (1 + 0x1p-18f) - row.squared * (1 - roundoff) + kSlack * e.sum));
  }

 private:
  static constexpr float kSlack = 1.01f;  // for the rounding of the bounds themselves

  struct Errors {
    float center_length;    // a bound on the length of any centre that matters
    float center_residual;  // and on its residual
    float residual;         // of row and centre together
    float sum;              // the round-off in twice a score
  };

  // A centre that matters is near the row, which bounds its length. So a far outlier does not loosen every row's bound.
  DEVICE Errors errors(RowNorms row, float length, float center_length) const {
    center_length = fminf(kSlack * (center_length + 2 * subnormal), max_length);
    if (longest_by_bin) center_length = fminf(center_length, __ldg(longest_by_bin + length_bin(center_length)));
    float center_residual = fminf(kSlack * 0x1p-11f * center_length + subnormal, max_residual);
    return {center_length, center_residual, row.residual + center_residual, roundoff * center_length * (2 * length + center_length)};
  }

  DEVICE float trusted(Errors e, float limit) const {
    return e.center_length < kLongCenter && roundoff < 1.0f / 32 && limit < kNeverWins ? limit : INFINITY;
  }

  const float* longest_by_bin;
  float max_length, max_residual, roundoff, subnormal;
};
