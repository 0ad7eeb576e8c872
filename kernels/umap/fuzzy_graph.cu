// UMAP's fuzzy graph: the directed k-NN graph, weighted, symmetrised and laid out as CSR. Every kernel here has a thread
// for each row or each directed edge, so a hub (a vertex that very many rows chose) costs no more than its edges do.
//
// An edge is one-way if its target did not choose its source. A vertex lists its incoming one-way edges in order of their
// sources, by a bucket sort. It has as many buckets as such edges, which divide the row numbers evenly, so no bucket holds
// more than sqrt(rows), and an edge finds its rank there by counting.
#include "../graph/adjacency.cuh"
#include "../internal/launch/random.cuh"
#include "weights.cuh"

constexpr int kThreads = 256;

// The directed k-NN graph. Each array is rows x k.
struct DirectedEdges {
  const int* to;
  float* weights;
  int* tickets;  // -1, or for a one-way edge its order of arrival in its bucket
  int64_t rows, k;

  DEVICE int from(int64_t edge) const { return unsigned(edge) / unsigned(k); }

  // firsts is the exclusive prefix sum of the one-way edges into each vertex.
  DEVICE int bucket(int64_t edge, const int* firsts) const {
    int first = firsts[to[edge]], buckets = firsts[to[edge] + 1] - first;
    return first + int(uint64_t(from(edge)) * buckets / rows);
  }
};

// A weight over the greatest, which is given as float bits: weights are not negative, so atomicMax orders them.
DEVICE float share_of(float weight, unsigned max_weight) { return weight == 0 ? 0 : weight / __uint_as_float(max_weight); }

// Overwrites the keys with memberships.
KERNEL(umap_memberships, kThreads, 1, Smoothing smoothing, int64_t rows, double* keys) {
  grid_stride(rows, [&](int64_t row) { smoothing.weigh(keys + row * smoothing.k); });
}

// Joins each edge's membership with that of its reverse, and counts the one-way edges into each vertex.
KERNEL(umap_symmetrize, kThreads, 1, DirectedEdges edges, const double* memberships, double mix_ratio, int* one_way_counts, unsigned* max_weight) {
  float greatest = 0;
  grid_stride(edges.rows * edges.k, [&](int64_t edge) {
    int64_t first = edges.to[edge] * edges.k, back = -1;
    int from = edges.from(edge);
    for (int64_t j = first; j < first + edges.k; j++) back = edges.to[j] == from ? j : back;
    edges.tickets[edge] = back < 0 ? 0 : -1;
    if (back < 0) atomicAdd(&one_way_counts[edges.to[edge]], 1);
    edges.weights[edge] = join(float(memberships[edge]), back < 0 ? 0 : float(memberships[back]), mix_ratio);
    greatest = fmaxf(greatest, edges.weights[edge]);
  });
  warp_atomic_max(max_weight, __float_as_uint(greatest));
}

// Supervised UMAP: shrinks the edges whose ends' labels differ or are unknown, and finds each vertex's greatest weight.
KERNEL(umap_apply_labels, kThreads, 1, DirectedEdges edges, const int* labels, double unknown, double different, unsigned* vertex_maxima) {
  grid_stride(edges.rows * edges.k, [&](int64_t edge) {
    int from = edges.from(edge), a = labels[from], b = labels[edges.to[edge]];
    float weight = edges.weights[edge] * float(a < 0 || b < 0 ? unknown : a != b ? different : 1.0);
    edges.weights[edge] = weight;
    atomicMax(&vertex_maxima[from], __float_as_uint(weight));
    atomicMax(&vertex_maxima[edges.to[edge]], __float_as_uint(weight));
  });
}

// Then each end rescales the edge by its greatest weight, and the two results are joined.
KERNEL(umap_renormalize, kThreads, 1, DirectedEdges edges, const unsigned* vertex_maxima, unsigned* max_weight) {
  float greatest = 0;
  grid_stride(edges.rows * edges.k, [&](int64_t edge) {
    edges.weights[edge] = join(share_of(edges.weights[edge], vertex_maxima[edges.from(edge)]),
                               share_of(edges.weights[edge], vertex_maxima[edges.to[edge]]), 1);
    greatest = fmaxf(greatest, edges.weights[edge]);
  });
  warp_atomic_max(max_weight, __float_as_uint(greatest));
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

KERNEL(umap_count_buckets, kThreads, 1, DirectedEdges edges, const int* firsts, int* sizes) {
  grid_stride(edges.rows * edges.k, [&](int64_t edge) {
    if (edges.tickets[edge] >= 0) edges.tickets[edge] = atomicAdd(&sizes[edges.bucket(edge, firsts)], 1);
  });
}

KERNEL(umap_fill_buckets, kThreads, 1, DirectedEdges edges, const int* firsts, const int* starts, int* sources, int64_t* offsets) {
  grid_stride(edges.rows + 1, [&](int64_t v) { offsets[v] = v * edges.k + firsts[v]; });
  grid_stride(edges.rows * edges.k, [&](int64_t edge) {
    if (edges.tickets[edge] >= 0) sources[starts[edges.bucket(edge, firsts)] + edges.tickets[edge]] = edges.from(edge);
  });
}

// Writes the arcs: each edge at its source, and each one-way edge at its target too. Weights under `least` become zero.
KERNEL(umap_write_arcs, kThreads, 1, DirectedEdges edges, const int* firsts, const int* starts, const int* sources, const unsigned* max_weight,
       double least, Arc* arcs) {
  grid_stride(edges.rows * edges.k, [&](int64_t edge) {
    int from = edges.from(edge), to = edges.to[edge];
    float weight = share_of(edges.weights[edge], *max_weight);
    if (weight < float(least)) weight = 0;
    arcs[edge + firsts[from]] = {to, weight};
    if (edges.tickets[edge] < 0) return;
    int bucket = edges.bucket(edge, firsts), place = starts[bucket];
    for (int i = place, end = starts[bucket + 1]; i < end; i++) place += sources[i] < from;
    arcs[(to + 1) * edges.k + place] = {from, weight};
  });
}

// Starts each query of ops.UMAP's Place at the weighted mean of its neighbours' fixed positions, with a thread for each.
KERNEL(umap_place, kThreads, 1, Smoothing smoothing, int64_t queries, const int* rows, double* keys, const float* fixed, int64_t dims,
       Arc* arcs, uint64_t* rng_keys, float* positions) {
  grid_stride(queries, [&](int64_t i) {
    int64_t k = smoothing.k;
    double* own = keys + i * k;
    bool known = own[0] == 0;
    rng_keys[i] = splitmix64(__double_as_longlong(own[0]), rows[i * k]);
    smoothing.weigh(own);
    float max_weight = 0, total = 0;
    for (int64_t j = 0; j < k; j++) max_weight = fmaxf(max_weight, float(own[j]));
    for (int64_t j = 0; j < k; j++) {
      arcs[i * k + j] = {rows[i * k + j], known ? 0 : float(own[j]) / max_weight};
      total += arcs[i * k + j].weight;
    }
    for (int64_t c = 0; c < dims; c++) {
      float sum = 0;
      for (int64_t j = i * k; j < (i + 1) * k; j++) sum += __fmul_rn(arcs[j].weight, fixed[arcs[j].to * dims + c]);
      positions[i * dims + c] = known ? fixed[rows[i * k] * dims + c] : sum / total;
    }
  });
}
