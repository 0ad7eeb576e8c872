// UMAP's layout, by the scheme of seam.Forces. A thread walks one vertex. No walk is long, since a hub's is
// cut short, so the time goes in waiting for positions at random addresses: a thread asks for all its
// edges at once, and then for a pull's and five pushes' positions at once.
#include "umap.cuh"

namespace umap {

constexpr int kWalkThreads = 128;
constexpr int kCurveShift = 18, kCurveSteps = 1 << (31 - kCurveShift);

struct Steps {
  float push, pull;
  float hardest;  // the pull that reaches the other end
};

struct Layout {
  Graph graph;            // with no offsets, each vertex has k edges
  const uint64_t* names;  // null names vertices by their numbers
  const float* others;
  int64_t count;  // of the others
  const float* now;
  float *next, *scratch;
  const float* curves;  // pull and then push
  int64_t dims, epochs, negatives, most_walked, parts;
  double learning_rate, pulls;
  uint64_t seed;

  DEVICE float force(bool push, float squared, Steps steps) const {
    float force = __ldg(curves + push * kCurveSteps + (__float_as_uint(squared) >> kCurveShift) % kCurveSteps);
    return push ? force : fmaxf(force, steps.hardest);
  }
};

// seam.Draw.
DEVICE unsigned draw(uint64_t& state, unsigned n) {
  state = state * 6364136223846793005 + 1442695040888963407;
  return unsigned((state >> 32) * n >> 32);
}

DEVICE float shift(float step, float force, float difference) { return times(step, fminf(fmaxf(force * difference, -4.0f), 4.0f)); }

struct PlaneWalker {
  float2 own;

  DEVICE PlaneWalker(const Layout& l, int64_t v) : own(reinterpret_cast<const float2*>(l.now)[v]) {}
  DEVICE void store(const Layout& l, int64_t v) const { reinterpret_cast<float2*>(l.next)[v] = own; }

  DEVICE void move(const Layout& l, float2 from, float2 other, bool push, Steps steps) {
    float dx = from.x - other.x, dy = from.y - other.y, step = push ? steps.push : steps.pull;
    float force = l.force(push, times(dx, dx) + times(dy, dy), steps);
    own.x += shift(step, force, dx), own.y += shift(step, force, dy);
  }

  DEVICE void act(const Layout& l, int to, uint64_t& random, Steps steps) {
    constexpr int kAtOnce = 5;
    auto at = [&](unsigned v) { return __ldg(reinterpret_cast<const float2*>(l.others) + v); };
    float2 target = at(to), drawn[kAtOnce];
    int left = int(l.negatives);
    if (left >= kAtOnce) {
#pragma unroll
      for (int j = 0; j < kAtOnce; j++) drawn[j] = at(draw(random, unsigned(l.count)));
    }
    move(l, own, target, false, steps);
    float2 from = own;
    if (left >= kAtOnce) {
#pragma unroll
      for (int j = 0; j < kAtOnce; j++) move(l, from, drawn[j], true, steps);
      left -= kAtOnce;
    }
    for (; left > 0; left--) move(l, from, at(draw(random, unsigned(l.count))), true, steps);
  }
};

// Up to Most dimensions in registers, or with a Most of zero any number, in memory.
template <int Most>
struct SpaceWalker {
  float registers[2][Most ? Most : 1];
  float* memory[2];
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

  DEVICE SpaceWalker(const Layout& l, int64_t v) : memory{l.next + v * l.dims, Most ? nullptr : l.scratch + v * l.dims}, dims(int(l.dims)) {
    each_dim([&](int c) { own(c) = l.now[v * dims + c]; });
  }
  DEVICE void store(const Layout& l, int64_t v) {
    each_dim([&](int c) { l.next[v * dims + c] = own(c); });
  }

  DEVICE void act(const Layout& l, int to, uint64_t& random, Steps steps) {
    for (int turn = 0; turn <= int(l.negatives); turn++) {
      if (turn < 2) each_dim([&](int c) { from(c) = own(c); });
      const float* other = l.others + int64_t(turn ? draw(random, unsigned(l.count)) : to) * dims;
      float squared = 0;
      each_dim([&](int c) { squared += times(from(c) - __ldg(other + c), from(c) - __ldg(other + c)); });
      float force = l.force(turn > 0, squared, steps);
      each_dim([&](int c) { own(c) += shift(turn ? steps.push : steps.pull, force, from(c) - __ldg(other + c)); });
    }
  }
};

template <class Walker>
DEVICE void walk(const Layout& l, int first_epoch, int end_epoch, int part) {
  constexpr int kAtOnce = 8;
  int64_t v = thread_in_grid();
  if (v >= l.graph.vertices) return;
  int64_t offset = l.graph.offsets ? l.graph.offsets[v] : v * l.graph.k;
  unsigned degree = unsigned(l.graph.offsets ? l.graph.offsets[v + 1] - offset : l.graph.k);
  unsigned walked = unsigned(lesser<int64_t>(degree, l.most_walked)), parts = unsigned(l.parts);
  const Arc* arcs = l.graph.arcs + offset;
  Walker walker(l, v);
  for (int epoch = first_epoch; epoch < end_epoch; epoch++) {
    float step = float(l.learning_rate * (1 - double(epoch) / double(l.epochs))), pull = float(l.pulls) * step;
    Steps steps{step, pull, -1 / pull};
    uint64_t random = mix(mix(l.seed, epoch), l.names ? l.names[v] : v);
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
        unsigned rate = unsigned(weight[j] * 65536);  // seam.Due
        due |= unsigned(((epoch + 1u) * rate & 0xffff) < rate) << j;
      }
      for (; due; due &= due - 1) walker.act(l, arc(i + (__ffsll(due) - 1) * parts)->to, random, steps);
    }
  }
  walker.store(l, v);
}

#define WALK(name, Walker, blocks)                                                                      \
  KERNEL(name, kWalkThreads, blocks, Layout l, int64_t first_epoch, int64_t end_epoch, int64_t part) { \
    walk<Walker>(l, int(first_epoch), int(end_epoch), int(part));                                       \
  }

WALK(umap_walk_2, PlaneWalker, 8)
WALK(umap_walk_4, SpaceWalker<4>, 8)
WALK(umap_walk_16, SpaceWalker<16>, 4)
WALK(umap_walk_64, SpaceWalker<64>, 2)
WALK(umap_walk_any, SpaceWalker<0>, 8)

}  // namespace umap
