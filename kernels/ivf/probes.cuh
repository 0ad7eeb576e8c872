// A batch of queries on its way through one level.
#pragma once

#include "codes.cuh"

// One list that a query probes.
struct alignas(16) Probe {
  int list, rank;  // the rank numbers the list's probes in any order, which is the first half of a counting sort
  int first_tile;  // where its scores start among the query's
  float bias;      // of the query, under the inner product
};

struct Probes {
  void* probes;      // [query][max_probes] of Probe
  int* counts;       // [query][2]: its probes, and their tiles
  unsigned* totals;  // [list]: its probes; zero between uses
  int64_t max_probes, max_tiles;

  float* scores;  // [query][max_tiles][slot in tile]; infinite for padding and for rows that are not allowed
  u64* minima;    // [query][max_tiles]: each tile's least score, as a key with the tile's number

  DEVICE Probe& of(int64_t query, int i) const { return static_cast<Probe*>(probes)[query * max_probes + i]; }
};

// A key orders by score, and then by number. No score is -0.
DEVICE u64 score_key(float score, unsigned number) {
  unsigned bits = __float_as_uint(score);
  return u64(bits ^ (unsigned(int(bits) >> 31) | 1u << 31)) << 32 | number;
}

constexpr u64 kNoKey = 0xff800000ull << 32;  // an infinite score's keys start here
