// The weights of UMAP's fuzzy graph, which package graph symmetrises, and the start of a Transform.
#include "../graph/adjacency.cuh"
#include "../graph/directed.cuh"
#include "../internal/launch/random.cuh"
#include "weights.cuh"

constexpr int kThreads = 256;

// A weight over the greatest, which is given as float bits: weights are not negative, so atomicMax orders them.
DEVICE float share_of(float weight, unsigned max_weight) { return weight == 0 ? 0 : weight / __uint_as_float(max_weight); }

// Overwrites the keys with memberships.
KERNEL(umap_memberships, kThreads, 1, Smoothing smoothing, int64_t rows, double* keys) {
  grid_stride(rows, [&](int64_t row) { smoothing.weigh(keys + row * smoothing.k); });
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
KERNEL(umap_renormalize, kThreads, 1, DirectedEdges edges, const unsigned* vertex_maxima) {
  grid_stride(edges.rows * edges.k, [&](int64_t edge) {
    edges.weights[edge] = join(share_of(edges.weights[edge], vertex_maxima[edges.from(edge)]),
                               share_of(edges.weights[edge], vertex_maxima[edges.to[edge]]), 1);
  });
}

KERNEL(umap_max_weight, kThreads, 1, DirectedEdges edges, unsigned* max_weight) {
  float greatest = 0;
  grid_stride(edges.rows * edges.k, [&](int64_t edge) { greatest = fmaxf(greatest, edges.weights[edge]); });
  warp_atomic_max(max_weight, __float_as_uint(greatest));
}

// Divides the weights by the greatest. Those then under `least` become zero.
KERNEL(umap_rescale, kThreads, 1, DirectedEdges edges, const unsigned* max_weight, double least) {
  grid_stride(edges.rows * edges.k, [&](int64_t edge) {
    float weight = share_of(edges.weights[edge], *max_weight);
    edges.weights[edge] = weight < float(least) ? 0 : weight;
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
