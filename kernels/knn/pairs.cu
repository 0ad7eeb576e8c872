// Chooses the cells to search for each query. Its home cell, whose origin is nearest, comes first. What is found there
// usually rules out the others, as in an IVF index, but by a proof.
#include "pairs.cuh"
#include "search.cuh"
#include "top_k.cuh"

// Adds each query's home cell to the set, or else those of its other cells that may hold a result. distances is
// [query][cell], from the origins.
KERNEL(choose_cells, 256, 4, Index index, int64_t queries, const float* distances, int64_t home_only, TopK top_k, PairSet set) {
  each_warp(queries, [&](int64_t query) {
    const float* own = distances + query * set.cells;
    u64 nearest = ~0ull;  // the distance's bits, and then the cell
    for (int cell = lane_in_warp(); cell < set.cells; cell += 32)
      if (index.cells[cell].count > 0) nearest = lesser(nearest, u64(__float_as_uint(own[cell])) << 32 | cell);
    int home = uint32_t(warp_reduce<32>(nearest, [](u64 a, u64 b) { return lesser(a, b); }));
    double key = top_k.threshold(query).key;
    for (int cell = lane_in_warp(); cell < set.cells; cell += 32) {
      Cell c = index.cells[cell];
      if (home_only ? cell == home : cell != home && c.count > 0 && !index.is_beyond(key, __uint_as_float(c.radius), own[cell], own[home]))
        set.add(query, cell);
    }
  });
}

// Writes the query at each position of a chunk.
KERNEL(list_pairs, 256, 4, PairChunk chunk, int64_t queries, int* list) {
  grid_stride(queries * chunk.set.cells, [&](int64_t pair) {
    uint32_t query = uint32_t(pair) / uint32_t(chunk.set.cells);
    if (int position = chunk.position(query, pair - query * chunk.set.cells); position >= 0) list[position] = query;
  });
}
