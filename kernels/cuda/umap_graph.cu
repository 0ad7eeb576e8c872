// UMAP's fuzzy graph. A link is an edge as a row chose it. Every kernel here has a thread for each row
// or each link, so a hub costs no more than its links do.
//
// A vertex's lone links, from rows that it did not choose, must end in order of their sources. It has a
// bucket for each, by the source's place among all the rows, so no bucket holds more than sqrt(rows), and
// a link finds its rank there by counting.
#include "umap_weights.cuh"

namespace umap {

struct Links {
  const int* to;
  float* weights;
  int* tickets;  // -1, or for a lone link its turn in its bucket
  int64_t rows, k;

  DEVICE int from(int64_t link) const { return unsigned(link) / unsigned(k); }

  // firsts is the running count of lone links to each vertex.
  DEVICE int bucket(int64_t link, const int* firsts) const {
    int first = firsts[to[link]], buckets = firsts[to[link] + 1] - first;
    return first + int(uint64_t(from(link)) * buckets / rows);
  }
};

// Weights are not negative, so they order as their bits do.
DEVICE float share_of(float weight, unsigned peak) { return weight == 0 ? 0 : weight / __uint_as_float(peak); }

KERNEL(umap_weigh, kThreads, 1, Smoothing smoothing, int64_t rows, double* keys) {
  each_item(rows, [&](int64_t row) { smoothing.weigh(keys + row * smoothing.k); });
}

KERNEL(umap_join, kThreads, 1, Links l, const double* memberships, double mix_ratio, int* chosen, unsigned* peak) {
  float greatest = 0;
  each_item(l.rows * l.k, [&](int64_t link) {
    int64_t first = l.to[link] * l.k, back = -1;
    int from = l.from(link);
    for (int64_t j = first; j < first + l.k; j++) back = l.to[j] == from ? j : back;
    l.tickets[link] = back < 0 ? 0 : -1;
    if (back < 0) atomicAdd(&chosen[l.to[link]], 1);
    l.weights[link] = join(float(memberships[link]), back < 0 ? 0 : float(memberships[back]), mix_ratio);
    greatest = fmaxf(greatest, l.weights[link]);
  });
  raise_peak(peak, __float_as_uint(greatest));
}

KERNEL(umap_weaken, kThreads, 1, Links l, const int* labels, double unknown, double different, unsigned* peaks) {
  each_item(l.rows * l.k, [&](int64_t link) {
    int from = l.from(link), a = labels[from], b = labels[l.to[link]];
    float weight = l.weights[link] * float(a < 0 || b < 0 ? unknown : a != b ? different : 1.0);
    l.weights[link] = weight;
    atomicMax(&peaks[from], __float_as_uint(weight));
    atomicMax(&peaks[l.to[link]], __float_as_uint(weight));
  });
}

KERNEL(umap_rejoin, kThreads, 1, Links l, const unsigned* peaks, unsigned* peak) {
  float greatest = 0;
  each_item(l.rows * l.k, [&](int64_t link) {
    l.weights[link] = join(share_of(l.weights[link], peaks[l.from(link)]), share_of(l.weights[link], peaks[l.to[link]]), 1);
    greatest = fmaxf(greatest, l.weights[link]);
  });
  raise_peak(peak, __float_as_uint(greatest));
}

// Returns the sum of v over the block's lower threads, and sets the sum over all.
DEVICE int sum_before_in_block(int v, int& total) {
  __shared__ int totals[kThreads / 32];
  int before = sum_before(v);
  __syncthreads();
  if (lane_in_warp() == 31) totals[warp_in_block()] = before + v;
  __syncthreads();
  total = 0;
  for (int warp = 0; warp < kThreads / 32; warp++) total += totals[warp], before += warp < warp_in_block() ? totals[warp] : 0;
  return before;
}

// These two turn counts into the sums of those before. Each of at most kThreads blocks has a span of them.
KERNEL(umap_span_totals, kThreads, 1, const int* counts, int64_t size, int64_t span, int* totals) {
  int sum = 0, total;
  for (int64_t i = blockIdx.x * span + threadIdx.x; i < lesser(size, (blockIdx.x + 1) * span); i += kThreads) sum += counts[i];
  sum_before_in_block(sum, total);
  if (threadIdx.x == 0) totals[blockIdx.x] = total;
}

KERNEL(umap_running_sums, kThreads, 1, int* counts, int64_t size, int64_t span, const int* totals) {
  int carried, total;
  sum_before_in_block(threadIdx.x < blockIdx.x ? totals[threadIdx.x] : 0, carried);
  for (int64_t first = blockIdx.x * span, end = lesser(size, first + span); first < end; first += kThreads, carried += total) {
    int64_t i = first + threadIdx.x;
    int before = sum_before_in_block(i < end ? counts[i] : 0, total);
    if (i < end) counts[i] = carried + before;
  }
}

KERNEL(umap_count_buckets, kThreads, 1, Links l, const int* firsts, int* sizes) {
  each_item(l.rows * l.k, [&](int64_t link) {
    if (l.tickets[link] >= 0) l.tickets[link] = atomicAdd(&sizes[l.bucket(link, firsts)], 1);
  });
}

KERNEL(umap_fill_buckets, kThreads, 1, Links l, const int* firsts, const int* starts, int* sources, int64_t* offsets) {
  each_item(l.rows + 1, [&](int64_t v) { offsets[v] = v * l.k + firsts[v]; });
  each_item(l.rows * l.k, [&](int64_t link) {
    if (l.tickets[link] >= 0) sources[starts[l.bucket(link, firsts)] + l.tickets[link]] = l.from(link);
  });
}

KERNEL(umap_arrange, kThreads, 1, Links l, const int* firsts, const int* starts, const int* sources, const unsigned* peak,
       double least, Arc* arcs) {
  each_item(l.rows * l.k, [&](int64_t link) {
    int from = l.from(link), to = l.to[link];
    float weight = share_of(l.weights[link], *peak);
    if (weight < float(least)) weight = 0;
    arcs[link + firsts[from]] = {to, weight};
    if (l.tickets[link] < 0) return;
    int bucket = l.bucket(link, firsts), place = starts[bucket];
    for (int i = place, end = starts[bucket + 1]; i < end; i++) place += sources[i] < from;
    arcs[(to + 1) * l.k + place] = {from, weight};
  });
}

// Components, as in fallback/umap_components.go. Parents only ever fall, so a stale one is still right.
DEVICE int root_of(volatile int* parents, int v) {
  for (;;) {
    int parent = parents[v], above = parents[parent];
    if (above == parent) return parent;
    parents[v] = above, v = above;
  }
}

// Starting from the least neighbour leaves most unions nothing to contend for.
KERNEL(umap_first_parents, kThreads, 1, Graph g, int* parents) {
  each_item(g.vertices, [&](int64_t v) {
    int least = int(v);
    for (int64_t j = 0; j < g.k; j++) {
      Arc arc = g.arcs[g.offsets[v] + j];
      if (arc.weight > 0) least = lesser(least, arc.to);
    }
    parents[v] = least;
  });
}

KERNEL(umap_unite, kThreads, 1, Graph g, int* parents) {
  each_item(g.vertices, [&](int64_t v) {
    int a = int(v);
    for (int64_t j = 0; j < g.k; j++) {
      Arc arc = g.arcs[g.offsets[v] + j];
      for (int b = arc.to; arc.weight > 0;) {
        a = root_of(parents, a), b = root_of(parents, b);
        if (a == b || replace_if(&parents[greater(a, b)], greater(a, b), lesser(a, b))) break;
      }
    }
  });
}

KERNEL(umap_roots, kThreads, 1, int64_t vertices, int* parents, int* roots, int* last_root) {
  int last = 0;
  each_item(vertices, [&](int64_t v) { last = greater(last, roots[v] = root_of(parents, int(v))); });
  raise_peak(last_root, last);
}

// Mapper.Place, for a query a thread.
KERNEL(umap_place, kThreads, 1, Smoothing smoothing, int64_t queries, const int* rows, double* keys, const float* fixed, int64_t dims,
       Arc* arcs, uint64_t* names, float* positions) {
  each_item(queries, [&](int64_t i) {
    int64_t k = smoothing.k;
    double* own = keys + i * k;
    bool known = own[0] == 0;
    names[i] = mix(__double_as_longlong(own[0]), rows[i * k]);
    smoothing.weigh(own);
    float peak = 0, total = 0;
    for (int64_t j = 0; j < k; j++) peak = fmaxf(peak, float(own[j]));
    for (int64_t j = 0; j < k; j++) {
      arcs[i * k + j] = {rows[i * k + j], known ? 0 : float(own[j]) / peak};
      total += arcs[i * k + j].weight;
    }
    for (int64_t c = 0; c < dims; c++) {
      float sum = 0;
      for (int64_t j = i * k; j < (i + 1) * k; j++) sum += times(arcs[j].weight, fixed[arcs[j].to * dims + c]);
      positions[i * dims + c] = known ? fixed[rows[i * k] * dims + c] : sum / total;
    }
  });
}

}  // namespace umap
