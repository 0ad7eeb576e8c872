// A directed k-NN graph, symmetrised and laid out as CSR. Every kernel here has a thread for each row or each directed
// edge, so a hub (a vertex that very many rows chose) costs no more than its edges do.
//
// A vertex lists its incoming one-way edges in order of their sources, by a bucket sort. It has as many buckets as such edges,
// which divide the row numbers evenly, so no bucket holds more than sqrt(rows), and an edge finds its rank there by counting.
#include "adjacency.cuh"
#include "directed.cuh"

constexpr int kThreads = 256;

// Joins the weight of each edge from first up to end with that of its reverse, and counts the one-way edges into each vertex.
// Null weights are all one.
KERNEL(symmetrize_join, kThreads, 1, DirectedEdges edges, int64_t first, int64_t end, const double* weights, double mix_ratio, int* one_way_counts) {
  auto weight = [&](int64_t edge) { return weights ? float(weights[edge]) : 1.0f; };
  grid_stride(end - first, [&](int64_t i) {
    int64_t edge = first + i, others = edges.to[edge] * edges.k, back = -1;
    int from = edges.from(edge);
    for (int64_t j = others; j < others + edges.k; j++) back = edges.to[j] == from ? j : back;
    edges.tickets[edge] = back < 0 ? 0 : -1;
    if (back < 0) atomicAdd(&one_way_counts[edges.to[edge]], 1);
    edges.weights[edge] = join(weight(edge), back < 0 ? 0 : weight(back), mix_ratio);
  });
}

// Returns the sum of v over the block's lower threads, and sets the sum over all.
DEVICE int block_exclusive_sum(int v, int& total) {
  __shared__ int totals[kThreads / 32];
  int before = warp_exclusive_sum(v);
  __syncthreads();
  if (lane_in_warp() == 31) totals[warp_in_block()] = before + v;
  __syncthreads();
  total = 0;
  for (int warp = 0; warp < kThreads / 32; warp++) total += totals[warp], before += warp < warp_in_block() ? totals[warp] : 0;
  return before;
}

// These two make an exclusive prefix sum, by reduce-then-scan. Each of at most kThreads blocks has `range` of the counts.
KERNEL(prefix_sum_reduce, kThreads, 1, const int* counts, int64_t size, int64_t range, int* totals) {
  int sum = 0, total;
  for (int64_t i = blockIdx.x * range + threadIdx.x; i < lesser(size, (blockIdx.x + 1) * range); i += kThreads) sum += counts[i];
  block_exclusive_sum(sum, total);
  if (threadIdx.x == 0) totals[blockIdx.x] = total;
}

KERNEL(prefix_sum_scan, kThreads, 1, int* counts, int64_t size, int64_t range, const int* totals) {
  int carried, total;
  block_exclusive_sum(threadIdx.x < blockIdx.x ? totals[threadIdx.x] : 0, carried);
  for (int64_t first = blockIdx.x * range, end = lesser(size, first + range); first < end; first += kThreads, carried += total) {
    int64_t i = first + threadIdx.x;
    int before = block_exclusive_sum(i < end ? counts[i] : 0, total);
    if (i < end) counts[i] = carried + before;
  }
}

KERNEL(symmetrize_count_buckets, kThreads, 1, DirectedEdges edges, const int* firsts, int* sizes) {
  grid_stride(edges.rows * edges.k, [&](int64_t edge) {
    if (edges.tickets[edge] >= 0) edges.tickets[edge] = atomicAdd(&sizes[edges.bucket(edge, firsts)], 1);
  });
}

KERNEL(symmetrize_fill_buckets, kThreads, 1, DirectedEdges edges, const int* firsts, const int* starts, int* sources, int64_t* offsets) {
  grid_stride(edges.rows + 1, [&](int64_t v) { offsets[v] = v * edges.k + firsts[v]; });
  grid_stride(edges.rows * edges.k, [&](int64_t edge) {
    if (edges.tickets[edge] >= 0) sources[starts[edges.bucket(edge, firsts)] + edges.tickets[edge]] = edges.from(edge);
  });
}

// Writes the arcs: each edge at its source, and each one-way edge at its target too.
KERNEL(symmetrize_write_arcs, kThreads, 1, DirectedEdges edges, const int* firsts, const int* starts, const int* sources, Arc* arcs) {
  grid_stride(edges.rows * edges.k, [&](int64_t edge) {
    int from = edges.from(edge), to = edges.to[edge];
    float weight = edges.weights[edge];
    arcs[edge + firsts[from]] = {to, weight};
    if (edges.tickets[edge] < 0) return;
    int bucket = edges.bucket(edge, firsts), place = starts[bucket];
    for (int i = place, end = starts[bucket + 1]; i < end; i++) place += sources[i] < from;
    arcs[(to + 1) * edges.k + place] = {from, weight};
  });
}
