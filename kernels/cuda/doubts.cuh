// What a first pass over the scores keeps for each row, and how it hands on the rows it cannot prove.
#pragma once

#include "packed.cuh"

constexpr uint32_t kIndexMask = (1 << kIndexBits) - 1;

struct LeastTwo {
  float least = INFINITY, second = INFINITY;

  DEVICE void enter(float score) {
    second = fminf(second, fmaxf(least, score));
    least = fminf(least, score);
  }

  // Carrying an index in the score's low bits costs one instruction, where selecting it costs two.
  DEVICE void enter(float score, uint32_t index) { enter(__uint_as_float(merge_bits(__float_as_uint(score), index, kIndexMask))); }

  DEVICE int index() const { return __float_as_uint(least) & kIndexMask; }
};

// A row's two least scores so far, and the centre with the least.
struct Lead {
  LeastTwo scores;
  int center = 0;

  DEVICE void enter(LeastTwo other, int other_center) {
    if (other.least < scores.least) center = other_center;
    scores.enter(other.least);
    scores.second = fminf(scores.second, other.second);
  }
};

struct Doubt {
  int row;
  float limit;  // no centre that scores above it can be the nearest
};

struct Doubts {
  Doubt* list;
  unsigned* count;  // starts at zero

  DEVICE void conclude(int row, const Lead& lead, float limit, int* labels) const {
    labels[row] = lead.center;
    if (!(lead.scores.second > limit)) list[atomicAdd(count, 1u)] = {row, limit};
  }
};
