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

// The two least of 64 scores. Laid out as a square, they differ in row or in column, so the minima of
// those suffice: 2.75 instructions a score rather than 4.
template <class Score>
DEVICE LeastTwo least_two_of_64(Score score) {
  LeastTwo rows, columns;
#pragma unroll
  for (int line = 0; line < 8; line++) {
    float along = score(8 * line), down = score(line);
#pragma unroll
    for (int i = 1; i < 8; i++) along = fminf(along, score(8 * line + i)), down = fminf(down, score(8 * i + line));
    rows.enter(along, 8 * line), columns.enter(down, line);
  }
  return {__uint_as_float(__float_as_uint(rows.least) | columns.index()), fminf(rows.second, columns.second)};
}

// A row's two leading centres so far. No other has a score under rest.
struct Lead {
  float least = INFINITY, second = INFINITY, rest = INFINITY;
  int center = 0, rival = 0;

  DEVICE void enter(float score, int its_center, float others) {
    rest = fminf(fminf(rest, others), fmaxf(second, score));
    if (score < second) second = score, rival = its_center;
    if (score < least) second = least, rival = center, least = score, center = its_center;
  }

  DEVICE void enter(LeastTwo found, int its_center) { enter(found.least, its_center, found.second); }

  DEVICE void enter(const Lead& other) {
    enter(other.least, other.center, other.rest);
    enter(other.second, other.rival, INFINITY);
  }
};

struct Doubt {
  int row;
  union {
    float limit;  // no centre that scores above it can be the nearest
    int rival;    // of a duel: the only centre that may be nearer than the row's label
  };
};

// Open doubts fill the list from its start, and duels from its end.
struct Doubts {
  Doubt* list;
  int64_t room;
  unsigned* counts;  // of each, starting at zero

  DEVICE Doubt& duel(int64_t number) const { return list[room - 1 - number]; }

  DEVICE void add_open(int row, float limit) const { list[atomicAdd(&counts[0], 1u)] = {row, {limit}}; }

  DEVICE void add_duel(int row, int rival) const {
    Doubt doubt{row, {}};
    doubt.rival = rival;
    duel(atomicAdd(&counts[1], 1u)) = doubt;
  }

  DEVICE void conclude(int row, const Lead& lead, float limit, int* labels) const {
    labels[row] = lead.center;
    if (!(lead.rest > limit))
      add_open(row, limit);
    else if (!(lead.second > limit))
      add_duel(row, lead.rival);
  }
};
