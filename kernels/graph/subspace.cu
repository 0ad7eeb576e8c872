// ops.Subspace: the steps of Chebyshev-filtered subspace iteration, for the leading eigenvectors of a graph's random-walk
// matrix. They repeat the CPU's arithmetic to the bit, so no product may fuse with a sum unless the source says fma.
//
// The sparse product has a thread for each element, so the eight threads of a vertex read one 32-byte sector for each arc.
// To balance the load, a vertex of high degree has the whole pieces of its arcs summed first, by threads of their own.
#include "../internal/launch/random.cuh"
#include "adjacency.cuh"

constexpr int kThreads = 256;
constexpr int64_t kSumPiece = 128;  // ops.SumPiece

struct Subspace {
  Adjacency graph;
  const int* groups;           // of each vertex, or -1; null is one group of all
  int64_t width;               // the number of vectors
  float *x, *other, *degrees;  // x and other are vertices x width
  float* piece_sums;           // width for each piece

  // Visits each element, with its vertex, its column and its group.
  template <class Visit>
  DEVICE void each_element(Visit visit) const {
    for (int64_t col = threadIdx.x % 8; col < width; col += 8) {
      for (int64_t v = thread_in_grid() / 8; v < graph.vertices; v += threads_in_grid() / 8) {
        int group = groups ? groups[v] : 0;
        if (group >= 0) visit(v * width + col, v, col, group);
      }
    }
  }

  // Adds weight times x over a range of arcs to sum.
  DEVICE float accumulate(float sum, int64_t first, int64_t end, int64_t col) const {
    constexpr int kAtOnce = 8;  // loads in flight
    const Arc* arcs = graph.arcs + first;
    for (int left = int(end - first); left > 0; left -= kAtOnce, arcs += kAtOnce) {
      Arc arc[kAtOnce];
      float value[kAtOnce];
#pragma unroll
      for (int j = 0; j < kAtOnce; j++) arc[j] = j < left ? arcs[j] : Arc{};
#pragma unroll
      for (int j = 0; j < kAtOnce; j++) value[j] = j < left ? x[int64_t(arc[j].to) * int(width) + col] : 0;
#pragma unroll
      for (int j = 0; j < kAtOnce; j++) sum += __fmul_rn(arc[j].weight, value[j]);
    }
    return sum;
  }

  // An element of W x.
  DEVICE float weighted_sum(int64_t v, int64_t col) const {
    int64_t first = graph.offsets[v], end = graph.offsets[v + 1], piece = ceil_div(first, kSumPiece), pieces_end = end / kSumPiece;
    float sum = 0;
    if (piece < pieces_end) {
      sum = accumulate(sum, first, piece * kSumPiece, col);
#pragma unroll 8
      for (; piece < pieces_end; piece++) sum += piece_sums[piece * width + col];
      first = pieces_end * kSumPiece;
    }
    return accumulate(sum, first, end, col);
  }
};

// ops.Chebyshev.
struct Chebyshev {
  float centre, gain;
  int degree;
};

// Lists the pieces of the arc list that belong to one vertex alone.
KERNEL(subspace_list_pieces, kThreads, 1, Adjacency graph, int* count, int* pieces) {
  grid_stride(graph.vertices, [&](int64_t v) {
    int first = int(ceil_div(graph.offsets[v], kSumPiece)), whole = int(graph.offsets[v + 1] / kSumPiece) - first;
    if (whole <= 0) return;
    for (int place = atomicAdd(count, whole), i = 0; i < whole; i++) pieces[place + i] = first + i;
  });
}

KERNEL(subspace_sum_pieces, kThreads, 1, Subspace s, const int* pieces, int64_t count) {
  grid_stride(count * s.width, [&](int64_t i) {
    int64_t piece = pieces[i / s.width], col = i % s.width;
    s.piece_sums[piece * s.width + col] = s.accumulate(0, piece * kSumPiece, (piece + 1) * kSumPiece, col);
  });
}

// The starting vectors: all ones, and then rng.Uniform.
KERNEL(subspace_start, kThreads, 1, Subspace s, uint64_t seed) {
  s.each_element([&](int64_t i, int64_t, int64_t col, int) { s.x[i] = col == 0 ? 1 : float(int(splitmix64(seed, i) >> 40) - (1 << 23)) * 0x1p-23f; });
}

// Writes W x to other. While the first vector is all ones, that gives the degrees.
KERNEL(subspace_multiply, kThreads, 4, Subspace s, int64_t keep_degrees) {
  s.each_element([&](int64_t i, int64_t v, int64_t col, int) {
    s.other[i] = s.weighted_sum(v, col);
    if (keep_degrees && col == 0) s.degrees[v] = s.other[i];
  });
}

// The Rayleigh-Ritz products x' D x and x' W x over each run of vertices. A thread has one entry of both.
KERNEL(subspace_products, kThreads, 1, Subspace s, const int* members, const int* run_ends, int64_t runs, double* products) {
  int64_t square = s.width * s.width;
  grid_stride(runs * square, [&](int64_t i) {
    int64_t run = i / square, a = i % square / s.width, b = i % s.width;
    double gram = 0, walk = 0;
    int end = a <= b ? run_ends[run] : 0;
#pragma unroll 8
    for (int place = run > 0 ? run_ends[run - 1] : 0; place < end; place++) {
      int64_t v = members ? members[place] : place;
      double value = s.x[v * s.width + a];
      gram = fma(__dmul_rn(value, s.degrees[v]), double(s.x[v * s.width + b]), gram);
      walk = fma(value, double(s.other[v * s.width + b]), walk);
    }
    products[i + run * square] = gram, products[i + (run + 1) * square] = walk;
  });
}

// Writes x times its group's width x width rotation to other.
KERNEL(subspace_rotate, kThreads, 1, Subspace s, const float* rotations) {
  s.each_element([&](int64_t i, int64_t v, int64_t col, int group) {
    float sum = 0;
    for (int64_t a = 0; a < s.width; a++) sum += __fmul_rn(s.x[v * s.width + a], rotations[(group * s.width + a) * s.width + col]);
    s.other[i] = sum;
  });
}

// Overwrites the previous term of Chebyshev's recurrence with the next.
KERNEL(subspace_chebyshev, kThreads, 4, Subspace s, const Chebyshev* filters, int64_t step) {
  s.each_element([&](int64_t i, int64_t v, int64_t col, int group) {
    Chebyshev f = filters[group];
    float term = s.x[i], previous = s.other[i], per_degree = 1 / s.degrees[v];
    if (step < f.degree) {
      term = __fmul_rn(f.gain, __fmul_rn(s.weighted_sum(v, col), per_degree) - __fmul_rn(f.centre, term));
      if (step > 0) term = term + term - previous;
    }
    s.other[i] = term;
  });
}

// The Vectors of ops.Subspace.
KERNEL(subspace_vectors, kThreads, 1, Subspace s, int64_t count, int64_t dims, float* out) {
  grid_stride(s.graph.vertices * dims, [&](int64_t i) {
    int64_t v = i / dims, col = i % dims;
    out[i] = col < count ? s.x[v * s.width + 1 + col] * sqrtf(s.degrees[v]) : 0;
  });
}
