// Sets of pairs of a query and a cell that is to be searched for it.
#pragma once

#include "../internal/launch/device.cuh"

// Pairs are numbered within each cell as they are added, which is the first half of a counting sort.
struct PairSet {
  int* ranks;        // [query][cell]; -1 for a pair that is not in the set
  unsigned* counts;  // [cell]
  int64_t cells;

  DEVICE void add(int64_t query, int cell) const { ranks[query * cells + cell] = atomicAdd(&counts[cell], 1u); }
};

// Some consecutive pairs of a set that is sorted by cell: as many as there is scratch memory for.
struct PairChunk {
  PairSet set;
  const int* starts;  // [cell]: the pairs in the cells before it
  int64_t first, count;

  // A pair's position in the chunk, or -1.
  DEVICE int position(int64_t query, int cell) const {
    int rank = set.ranks[query * set.cells + cell], at = starts[cell] + rank - first;
    return rank >= 0 && at >= 0 && at < count ? at : -1;
  }

  // A query's least position after the given one, or -1. The whole warp calls it.
  DEVICE int next_position(int64_t query, int after) const {
    unsigned least = ~0u;
    for (int cell = lane_in_warp(); cell < set.cells; cell += 32)
      if (int at = position(query, cell); at > after) least = lesser<unsigned>(least, at);
    return warp_reduce<32>(least, [](unsigned a, unsigned b) { return lesser(a, b); });
  }
};
