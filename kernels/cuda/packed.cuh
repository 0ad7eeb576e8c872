// The filter's fp16 copies of rows and centres, and what can be proven from their scores.
//
// A score is |c|^2/2 - x.c for the rounded vectors, so that |x - c|^2 = |x|^2 + 2 score. Two things
// part it from the truth. Rounding moved each vector, by a length that is measured when it is packed,
// and the triangle inequality bounds the effect of that. And the sum has its own round-off.
#pragma once

#include "device.cuh"

// Storage is tiles of 64 vectors by chunks of 32 columns, 4 KiB each. A thread's 16 bytes are used
// as tensor-core fragments just as they lie: that permutes the columns, alike for rows and centres.
constexpr int kTile = 64, kChunkCols = 32, kChunkUnits = kTile * 4;

// Biases run on to a multiple of this many centres.
constexpr int kCenterGroup = 256;

// Where this thread's 16 bytes of a vector lie in a chunk: in Hopper's 64-byte swizzle.
DEVICE int unit_in_chunk(int vector) { return vector * 4 + (lane_in_quad() ^ vector / 2 % 4); }

// Centres this long may have saturated fp16. They get a score that never wins.
constexpr float kLongCenter = 60000.0f, kNeverWins = 1e30f;

// The nearest-centre sweep keeps an index in this many low bits of a score.
constexpr int kIndexBits = 8;

struct Packed {
  uint4* units;
  int64_t count, chunks;

  // This thread's part of a vector's first chunk.
  DEVICE uint4* unit(int64_t vector) const {
    return units + vector / kTile * chunks * kChunkUnits + unit_in_chunk(vector % kTile);
  }
};

struct RowNorms {
  float squared;  // of the rounded row
  float moved;    // how far rounding moved it, at most
};

struct PackedRows : Packed {
  RowNorms* norms;
};

struct CenterPeaks {
  unsigned length, moved;  // the bits of floats
};

// Centres are stored negated.
struct PackedCenters : Packed {
  float* bias;  // |c|^2 / 2
  CenterPeaks* peaks;
};

class Bounds {
 public:
  DEVICE explicit Bounds(const PackedCenters& centers)
      : longest(__uint_as_float(centers.peaks->length)),
        most_moved(__uint_as_float(centers.peaks->moved)),
        // Tensor cores truncate. This allows a whole unit in the last place for each of the 17 terms
        // of an instruction and for its result, and covers the float32 norms and the index bits.
        roundoff(centers.chunks * 40 * 0x1p-23f + 1.0f / (1 << (23 - kIndexBits)) + 0x1p-20f),
        subnormal(rough_sqrt(float(centers.chunks * kChunkCols)) * 0x1p-24f) {}

  // No centre with a score above this can be as near as the one that scored least.
  DEVICE float rival_limit(RowNorms row, float least) const {
    float length = rough_sqrt(row.squared), squared = fmaxf(row.squared + 2 * least, 0);
    float rough_radius = rough_sqrt((squared + 9 * roundoff * row.squared) * (1 + 4 * roundoff));
    Errors e = errors(row, length, length + rough_radius + 2 * row.moved);
    float radius = rough_sqrt(squared + e.sum + roundoff * row.squared);
    return trusted(e, least + kSlack * (e.sum + 2 * e.moved * (radius + e.moved)));
  }

  // No centre with a score above this can be within a true distance of the row.
  DEVICE float radius_limit(RowNorms row, float radius) const {
    float length = rough_sqrt(row.squared);
    Errors e = errors(row, length, length + radius + row.moved);
    float widened = radius + kSlack * e.moved;
    return trusted(e, 0.5f * (widened * widened * (1 + 0x1p-18f) - row.squared * (1 - roundoff) + kSlack * e.sum));
  }

 private:
  static constexpr float kSlack = 1.01f;  // for the rounding of the bounds themselves

  struct Errors {
    float reach;  // the length of any centre that matters, at most
    float moved;  // by rounding, row and centre together
    float sum;    // the round-off in twice a score
  };

  // Bounding a centre by its distance from the row keeps far outliers from loosening every bound.
  DEVICE Errors errors(RowNorms row, float length, float reach) const {
    reach = fminf(kSlack * (reach + 2 * subnormal), longest);
    return {reach, row.moved + fminf(kSlack * 0x1p-11f * reach + subnormal, most_moved),
            roundoff * reach * (2 * length + reach)};
  }

  DEVICE float trusted(Errors e, float limit) const {
    return e.reach < kLongCenter && roundoff < 1.0f / 32 && limit < kNeverWins ? limit : INFINITY;
  }

  float longest, most_moved, roundoff, subnormal;
};
