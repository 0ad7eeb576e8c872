// UMAP's layout: stochastic gradient descent with negative sampling, by the scheme of ops.Forces. It repeats the CPU's
// arithmetic to the bit, so no product may fuse with a sum.
//
// A thread walks one vertex's edges. No walk is long, since a hub's is cut short, so the time goes in the latency of
// loads from random addresses. To overlap them, a thread loads several edges at once, and then the positions for a pull
// (attraction) and five pushes (repulsion) at once.
#include "../graph/adjacency.cuh"
#include "../internal/launch/random.cuh"

constexpr int kWalkThreads = 128;  // ops.WindowVertices
constexpr int kCurveShift = 18, kCurveSteps = 1 << (31 - kCurveShift);

// The step sizes of an epoch.
struct Steps {
  float push, pull;
  float hardest;  // the pull that would just reach the other end
};

struct Layout {
  const int64_t* offsets;  // of a CSR adjacency; null if each vertex has k arcs
  const Arc* arcs;
  int64_t vertices, k;
  const uint64_t* rng_keys;  // of each vertex's random stream; null is its number
  const float* others;       // the positions that arcs lead to
  const float* pool;         // the positions that negative samples come from: windows x count x dims
  int64_t windows, count;
  const float* now;       // the vertices' own positions, vertices x dims
  float *next, *scratch;  // likewise; only SpaceWalker<0> needs scratch
  const float* curves;    // ops.Curves: the table of attraction, and then that of repulsion
  int64_t dims, epochs, negatives, max_walked, parts;
  double learning_rate, pulls;  // pulls multiplies each pull: 2 in a fit, where both ends would move
  uint64_t seed;

  DEVICE const float* window() const { return pool + blockIdx.x % unsigned(windows) * count * dims; }

  DEVICE float force(bool push, float squared, Steps steps) const {
    float force = __ldg(curves + push * kCurveSteps + (__float_as_uint(squared) >> kCurveShift) % kCurveSteps);
    return push ? force : fmaxf(force, steps.hardest);
  }
};

// rng.Draw: a number below n, from a linear congruential generator.
DEVICE unsigned draw(uint64_t& state, unsigned n) {
  state = state * 6364136223846793005 + 1442695040888963407;
  return unsigned((state >> 32) * n >> 32);
}

DEVICE float shift(float step, float force, float difference) { return __fmul_rn(step, fminf(fmaxf(force * difference, -4.0f), 4.0f)); }

// Moves a vertex in two dimensions. act applies one edge's pull, and its pushes.
struct PlaneWalker {
  float2 own;
  const float2* window;

  DEVICE PlaneWalker(const Layout& l, int64_t v) : own(reinterpret_cast<const float2*>(l.now)[v]), window(reinterpret_cast<const float2*>(l.window())) {}
  DEVICE void store(const Layout& l, int64_t v) const { reinterpret_cast<float2*>(l.next)[v] = own; }

  DEVICE void move(const Layout& l, float2 from, float2 other, bool push, Steps steps) {
    float dx = from.x - other.x, dy = from.y - other.y, step = push ? steps.push : steps.pull;
    float force = l.force(push, __fmul_rn(dx, dx) + __fmul_rn(dy, dy), steps);
    own.x += shift(step, force, dx), own.y += shift(step, force, dy);
  }

  DEVICE void act(const Layout& l, int to, uint64_t& random, Steps steps) {
    constexpr int kAtOnce = 5;
    auto negative = [&] { return __ldg(window + draw(random, unsigned(l.count))); };
    float2 target = __ldg(reinterpret_cast<const float2*>(l.others) + to), drawn[kAtOnce];
    int left = int(l.negatives);
    if (left >= kAtOnce) {
#pragma unroll
      for (int j = 0; j < kAtOnce; j++) drawn[j] = negative();
    }
    move(l, own, target, false, steps);
    float2 from = own;
    if (left >= kAtOnce) {
#pragma unroll
      for (int j = 0; j < kAtOnce; j++) move(l, from, drawn[j], true, steps);
      left -= kAtOnce;
    }
    for (; left > 0; left--) move(l, from, negative(), true, steps);
  }
};

// The same for up to Most dimensions in registers, or with a Most of zero for any number, in memory.
template <int Most>
struct SpaceWalker {
  float registers[2][Most ? Most : 1];
  float* memory[2];
  const float* window;
  int dims;

  DEVICE float& own(int c) { return Most ? registers[0][c] : memory[0][c]; }
  DEVICE float& from(int c) { return Most ? registers[1][c] : memory[1][c]; }

  template <class Visit>
  DEVICE void each_dim(Visit visit) {
    if constexpr (Most == 0) {
      for (int c = 0; c < dims; c++) visit(c);
    } else {
#pragma unroll
      for (int c = 0; c < Most; c++)
        if (c < dims) visit(c);
    }
  }

  DEVICE SpaceWalker(const Layout& l, int64_t v)
      : memory{l.next + v * l.dims, Most ? nullptr : l.scratch + v * l.dims}, window(l.window()), dims(int(l.dims)) {
    each_dim([&](int c) { own(c) = l.now[v * dims + c]; });
  }
  DEVICE void store(const Layout& l, int64_t v) {
    each_dim([&](int c) { l.next[v * dims + c] = own(c); });
  }

  DEVICE void act(const Layout& l, int to, uint64_t& random, Steps steps) {
    for (int turn = 0; turn <= int(l.negatives); turn++) {
      if (turn < 2) each_dim([&](int c) { from(c) = own(c); });
      const float* other = (turn ? window : l.others) + int64_t(turn ? draw(random, unsigned(l.count)) : to) * dims;
      float squared = 0;
      each_dim([&](int c) { squared += __fmul_rn(from(c) - __ldg(other + c), from(c) - __ldg(other + c)); });
      float force = l.force(turn > 0, squared, steps);
      each_dim([&](int c) { own(c) += shift(turn ? steps.push : steps.pull, force, from(c) - __ldg(other + c)); });
    }
  }
};

// In each epoch, takes the edges part, part + parts, and so on, counted from a random first edge.
template <class Walker>
DEVICE void walk(const Layout& l, int first_epoch, int end_epoch, int part) {
  constexpr int kAtOnce = 8;
  int64_t v = thread_in_grid();
  if (v >= l.vertices) return;
  int64_t offset = l.offsets ? l.offsets[v] : v * l.k;
  unsigned degree = unsigned(l.offsets ? l.offsets[v + 1] - offset : l.k);
  unsigned walked = unsigned(lesser<int64_t>(degree, l.max_walked)), parts = unsigned(l.parts);
  const Arc* arcs = l.arcs + offset;
  Walker walker(l, v);
  for (int epoch = first_epoch; epoch < end_epoch; epoch++) {
    float step = float(l.learning_rate * (1 - double(epoch) / double(l.epochs))), pull = float(l.pulls) * step;
    Steps steps{step, pull, -1 / pull};
    uint64_t random = splitmix64(splitmix64(l.seed, epoch), l.rng_keys ? l.rng_keys[v] : v);
    unsigned first = draw(random, degree);
    random += part * kGolden;
    auto arc = [&](unsigned i) { return arcs + (first + i < degree ? first + i : first + i - degree); };
    for (unsigned i = part; i < walked; i += kAtOnce * parts) {
      float weight[kAtOnce];
      unsigned due = 0;
#pragma unroll
      for (int j = 0; j < kAtOnce; j++) weight[j] = i + j * parts < walked ? arc(i + j * parts)->weight : 0;
#pragma unroll
      for (int j = 0; j < kAtOnce; j++) {
        unsigned rate = unsigned(weight[j] * 65536);  // as isSampled does on the CPU
        due |= unsigned(((epoch + 1u) * rate & 0xffff) < rate) << j;
      }
      for (; due; due &= due - 1) walker.act(l, arc(i + (__ffsll(due) - 1) * parts)->to, random, steps);
    }
  }
  walker.store(l, v);
}

#define LAYOUT_KERNEL(name, Walker, blocks)                                                            \
  KERNEL(name, kWalkThreads, blocks, Layout l, int64_t first_epoch, int64_t end_epoch, int64_t part) { \
    walk<Walker>(l, int(first_epoch), int(end_epoch), int(part));                                      \
  }

LAYOUT_KERNEL(umap_layout_2, PlaneWalker, 8)
LAYOUT_KERNEL(umap_layout_4, SpaceWalker<4>, 8)
LAYOUT_KERNEL(umap_layout_16, SpaceWalker<16>, 4)
LAYOUT_KERNEL(umap_layout_64, SpaceWalker<64>, 2)
LAYOUT_KERNEL(umap_layout_any, SpaceWalker<0>, 8)

// Fills the pool of negative samples with the positions of random vertices.
KERNEL(umap_fill_pool, 256, 1, const float* positions, int64_t vertices, int64_t dims, uint64_t key, int64_t slots, float* pool) {
  grid_stride(slots * dims, [&](int64_t i) {
    uint64_t random = splitmix64(key, i / dims);
    pool[i] = positions[draw(random, unsigned(vertices)) * dims + i % dims];
  });
}

// ops.ByRow.
KERNEL(umap_order_by_row, 256, 1, const float* positions, const int* numbers, int64_t rows, int64_t dims, float* out) {
  grid_stride(rows * dims, [&](int64_t i) { out[i] = positions[numbers[i / dims] * dims + i % dims]; });
}
