// ops.Walk: products of a graph's random-walk matrix with a block of vectors. They repeat the CPU's arithmetic to the bit, so
// no product may fuse with a sum unless the source says fma.
//
// A thread has 16 bytes of a vertex's row, so the threads of a vertex read a whole row for each arc. To balance the load, a
// vertex of high degree has the whole segments of its arcs summed first, by threads of their own.
#include "adjacency.cuh"

constexpr int kThreads = 256;
constexpr int64_t kSegment = 512;  // simd.SparseSegment

// A thread's part of a row.
template <class T>
struct alignas(16) Pack {
  static constexpr int kSize = 16 / sizeof(T);
  T at[kSize];
};

DEVICE float fused(float a, float b, float c) { return fmaf(a, b, c); }
DEVICE double fused(double a, double b, double c) { return fma(a, b, c); }

// The product W x, for the vertices or the listed segments from first up to end.
struct WalkProduct {
  Adjacency graph;
  const void* x;       // vertices x packs
  void* segment_sums;  // packs for each whole segment, by its first arc over kSegment
  int64_t packs, first, end;

  // Gives each thread one pack of one vertex or segment.
  template <class Visit>
  DEVICE void own_pack(Visit visit) const {
    unsigned thread = thread_in_grid();
    int64_t item = first + thread / unsigned(packs);
    if (item < end) visit(item, int(thread % unsigned(packs)));
  }

  template <class T>
  DEVICE Pack<T> chain(int64_t first_arc, int count, int pack) const {
    constexpr int kAtOnce = 4;  // loads in flight
    const Arc* arcs = graph.arcs + first_arc;
    const Pack<T>* column = static_cast<const Pack<T>*>(x) + pack;
    Pack<T> sum = {};
    for (; count > 0; count -= kAtOnce, arcs += kAtOnce) {
      Arc arc[kAtOnce];
      Pack<T> value[kAtOnce];
#pragma unroll
      for (int j = 0; j < kAtOnce; j++) arc[j] = j < count ? arcs[j] : Arc{};
#pragma unroll
      for (int j = 0; j < kAtOnce; j++) value[j] = j < count ? column[int64_t(arc[j].to) * int(packs)] : Pack<T>{};
#pragma unroll
      for (int j = 0; j < kAtOnce; j++) {
#pragma unroll
        for (int e = 0; e < Pack<T>::kSize; e++) sum.at[e] = fused(T(arc[j].weight), value[j].at[e], sum.at[e]);
      }
    }
    return sum;
  }

  template <class T>
  DEVICE Pack<T>& segment_sum(int64_t first_arc, int pack) const {
    return static_cast<Pack<T>*>(segment_sums)[uint64_t(first_arc) / kSegment * packs + pack];
  }

  template <class T>
  DEVICE void sum_segments(const int64_t* first_arcs) const {
    own_pack([&](int64_t i, int pack) { segment_sum<T>(first_arcs[i], pack) = chain<T>(first_arcs[i], kSegment, pack); });
  }

  template <class T>
  DEVICE Pack<T> row(int64_t v, int pack) const {
    int64_t arc = graph.offsets[v], last = graph.offsets[v + 1];
    int rest = uint64_t(last - arc) % kSegment;
    Pack<T> tail = chain<T>(last - rest, rest, pack), sum = {};
    for (; arc < last - rest; arc += kSegment) add(sum, segment_sum<T>(arc, pack));
    add(sum, tail);
    return sum;
  }

  template <class T>
  DEVICE static void add(Pack<T>& sum, Pack<T> term) {
#pragma unroll
    for (int e = 0; e < Pack<T>::kSize; e++) sum.at[e] += term.at[e];
  }
};

KERNEL(walk_degrees, kThreads, 1, Adjacency graph, double* degrees) {
  grid_stride(graph.vertices, [&](int64_t v) {
    double sum = 0;
#pragma unroll 8
    for (int64_t arc = graph.offsets[v], end = graph.offsets[v + 1]; arc < end; arc++) sum += graph.arcs[arc].weight;
    degrees[v] = sum;
  });
}

// Lists the first arc of each whole segment.
KERNEL(walk_list_segments, kThreads, 1, Adjacency graph, int* count, int64_t* first_arcs) {
  grid_stride(graph.vertices, [&](int64_t v) {
    int whole = (graph.offsets[v + 1] - graph.offsets[v]) / kSegment;
    if (whole == 0) return;
    for (int place = atomicAdd(count, whole), i = 0; i < whole; i++) first_arcs[place + i] = graph.offsets[v] + i * kSegment;
  });
}

KERNEL(walk_segments_float32, kThreads, 4, WalkProduct p, const int64_t* first_arcs) { p.sum_segments<float>(first_arcs); }
KERNEL(walk_segments_float64, kThreads, 4, WalkProduct p, const int64_t* first_arcs) { p.sum_segments<double>(first_arcs); }

KERNEL(walk_step, kThreads, 4, WalkProduct p, const double* degrees, double2* out) {
  p.own_pack([&](int64_t v, int pack) {
    Pack<double> sum = p.row<double>(v, pack);
    double inverse = 1 / degrees[v];
    out[v * p.packs + pack] = {sum.at[0] * inverse, sum.at[1] * inverse};
  });
}

// ops.Polynomial, at one step.
struct Recurrence {
  float *rhs, *z, *previous;  // vertices x width
  float* scales;              // of each vertex
  const float* drives;        // of each column
  double shift;
};

KERNEL(walk_begin_polynomial, kThreads, 1, Recurrence r, const double* from, const double* degrees, double scale, int64_t vertices, int64_t width) {
  grid_stride(vertices, [&](int64_t v) { r.scales[v] = float(scale / degrees[v]); });
  grid_stride(vertices * width, [&](int64_t i) {
    float value = float(from[i]);
    r.rhs[i] = value, r.z[i] = r.drives[i % width] * value, r.previous[i] = 0;
  });
}

// Overwrites the previous term of the recurrence with the next.
KERNEL(walk_chebyshev, kThreads, 4, WalkProduct p, Recurrence r) {
  p.own_pack([&](int64_t v, int pack) {
    auto packed = [](const float* values, int64_t i) { return reinterpret_cast<const Pack<float>*>(values)[i]; };
    int64_t i = v * p.packs + pack;
    Pack<float> z = packed(r.z, i), rhs = packed(r.rhs, i), next = packed(r.previous, i), drives = packed(r.drives, pack);
    float scale = r.scales[v], shift = float(r.shift);
#pragma unroll
    for (int e = 0; e < 4; e++) next.at[e] = __fmul_rn(shift, z.at[e]) + (__fmul_rn(drives.at[e], rhs.at[e]) - next.at[e]);
    Pack<float> sum = p.row<float>(v, pack);
#pragma unroll
    for (int e = 0; e < 4; e++) next.at[e] += __fmul_rn(sum.at[e], scale);
    reinterpret_cast<Pack<float>*>(r.previous)[i] = next;
  });
}

KERNEL(walk_end_polynomial, kThreads, 1, const float* z, int64_t size, double* to) {
  grid_stride(size, [&](int64_t i) { to[i] = z[i]; });
}
