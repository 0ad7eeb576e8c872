// Packet traversal of the kd-tree of package kdtree: a warp walks it for the 32 queries of one leaf at once.
//
// Those lie close together, so they want nearly the same nodes. The warp enters any node that one of them wants, which
// leaves it with no stack, no divergence, and loads that all its lanes share.
#pragma once

#include "reach.cuh"

constexpr int kMaxCols = 16, kLeafRows = 32, kWalkWarps = 4, kWalkThreads = 32 * kWalkWarps;

// kdtree.Tree. A row's place is its position among the leaves. Rows that the cosine can give no direction come after those.
struct Tree {
  double *points, *boxes;
  int *rows, *least_rows;
  int64_t count, undirected, width, depth;
  double scale;

  int *place_components, *node_components;  // optional: component ids, by place and by node
  double* node_core_keys;                   // optional: the least core key under each node

  // The place of the first row that has no direction.
  DEVICE int64_t past_leaves() const { return ceil_div(count, kLeafRows) * kLeafRows; }
  // The number of the first node at a level: (4^level - 1) / 3.
  DEVICE static int first_at(int level) { return 0x55555555u & ((1u << 2 * level) - 1); }
  // Each four places are stored column after column.
  DEVICE int64_t point_offset(int64_t place, int col) const { return (place / 4 * width + col) * 4 + place % 4; }
  // A node's bounding box: column c has its least value at index 8 c, and its greatest at 8 c + 4. Siblings are interleaved.
  DEVICE double* box(int node) const { return boxes + int64_t((node - 1) / 4) * (8 * int(width)) + (node - 1) % 4; }
};

template <class T>
DEVICE T warp_min(T v) {
  return warp_reduce<32>(v, [](T a, T b) { return lesser(a, b); });
}

template <int N>
struct Terms {
  double v[N];

  DEVICE Terms& operator+=(const Terms& other) {
#pragma unroll
    for (int i = 0; i < N; i++) v[i] += other.v[i];
    return *this;
  }
};

// Adds term(col) pairwise, in the order of simd.Short, leaving out the halves that lie past the width.
template <int First, int Count, class Term>
DEVICE auto pairwise(int width, Term term) {
  if constexpr (Count == 1) {
    return term(First);
  } else {
    auto sum = pairwise<First, Count / 2>(width, term);
    if (Count == 2 || width > First + Count / 2) sum += pairwise<First + Count / 2, Count / 2>(width, term);
    return sum;
  }
}

// Absolute selects the Manhattan distance, in place of the squared Euclidean one.
template <bool Absolute>
class Walk {
 public:
  // The lane's query is the point at a place of another tree, or of the same.
  DEVICE Walk(const Tree& tree, const Tree& queries, int64_t place) : tree(tree), width(tree.width) {
#pragma unroll
    for (int col = 0; col < kMaxCols; col++) query[col] = col < width ? queries.points[queries.point_offset(place, col)] : 0;
  }

  // Returns the leaf that is nearest to the first lane's query, or near it.
  DEVICE unsigned home() const {
    int node = 0;
    for (int level = 0; level < tree.depth; level++) {
      int best = 4 * node + 1;
      double least = INFINITY;
#pragma unroll 1
      for (int child = 4 * node + 1; child <= 4 * node + 4; child++)
        if (double key = bound(child); key < least) best = child, least = key;
      node = __shfl_sync(kFullMask, best, 0);
    }
    return node - Tree::first_at(tree.depth);
  }

  // Takes the home leaf first, then its siblings, then those of its parent, and so on outwards.
  template <class Task, class State>
  DEVICE void run(const Task& task, State& s, unsigned home) const {
    int depth = tree.depth, height = depth - 1;
    for (unsigned passed = 0; passed < 1u << 2 * depth;) {
      int node = Tree::first_at(depth - height) + ((home ^ passed) >> 2 * height);
      bool wanted = s.open() && (!tree.node_components || s.admits(tree.node_components[node])) &&
                    (!tree.node_core_keys || task.allows(s, tree.node_core_keys[node]));
      if (__any_sync(kFullMask, wanted && s.covers(bound(node), tree.least_rows[node]))) {
        if (height > 0) {
          height--;
          continue;
        }
        measure(task, s, home ^ passed);
      }
      passed += 1u << 2 * height;
      height = (__ffsll(passed) - 1) / 2;
      // Away from home, leaves are taken from the left, where copies of a row have their lowest numbers.
      home = home >> 2 * height << 2 * height;
    }
  }

  // The least key that any point in a node's box can have.
  DEVICE double bound(int node) const {
    const double* box = tree.box(node);
    return __dmul_rn(tree.scale, pairwise<0, kMaxCols>(width, [&](int col) {
                       double below = __ldg(box + 8 * col) - query[col], above = query[col] - __ldg(box + 8 * col + 4);
                       return term(below > 0 ? below : above > 0 ? above : 0);
                     }));
  }

 private:
  DEVICE static double term(double difference) { return Absolute ? fabs(difference) : __dmul_rn(difference, difference); }

  // Offers the task those of a leaf's rows that are within reach.
  template <class Task, class State>
  DEVICE void measure(const Task& task, State& s, int64_t leaf) const {
    __shared__ double2 all_points[kWalkWarps][kLeafRows * kMaxCols / 2];
    __shared__ int all_rows[kWalkWarps][kLeafRows], all_components[kWalkWarps][kLeafRows];
    double2* points = all_points[warp_in_block()];
    int *rows = all_rows[warp_in_block()], *components = all_components[warp_in_block()], lane = lane_in_warp();

    const double2* from = reinterpret_cast<const double2*>(tree.points) + leaf * (kLeafRows / 2) * width;
    __syncwarp();
#pragma unroll
    for (int pair = 0; pair < kMaxCols / 2; pair++)
      if (2 * pair < width) points[32 * pair + lane] = __ldg(from + 32 * pair + lane);
    rows[lane] = tree.rows[leaf * kLeafRows + lane];
    components[lane] = (tree.place_components ? tree.place_components : tree.rows)[leaf * kLeafRows + lane];
    task.refresh(s);
    __syncwarp();

#pragma unroll 1
    for (int first = 0; first < kLeafRows; first += 4, points += 2 * width) {
      Terms<4> keys = pairwise<0, kMaxCols>(width, [&](int col) {
        double2 low = points[2 * col], high = points[2 * col + 1];
        return Terms<4>{term(query[col] - low.x), term(query[col] - low.y), term(query[col] - high.x), term(query[col] - high.y)};
      });
      unsigned near = 0;
#pragma unroll
      for (int i = 0; i < 4; i++) near |= unsigned((keys.v[i] = __dmul_rn(keys.v[i], tree.scale)) <= s.limit) << i;
#pragma unroll 1
      for (; near != 0; near &= near - 1) {
        int i = __ffsll(near) - 1;
        double key = i == 0 ? keys.v[0] : i == 1 ? keys.v[1] : i == 2 ? keys.v[2] : keys.v[3];
        if (s.admits(components[first + i]) && s.covers(key, rows[first + i])) task.offer(s, rows[first + i], key);
      }
    }
  }

  const Tree& tree;
  int width;
  double query[kMaxCols];
};

// Under the cosine, a row with no direction has the key 1 to every other. This offers rows at that key: those of an
// increasing list, or with no list the first `count`.
template <class State, class Job>
DEVICE void offer_at_right_angles(const Job& task, State& s, const int* list, int count) {
#pragma unroll 1
  for (int i = 0; i < count; i++) {
    int row = list ? list[i] : i;
    if (!s.covers(1, row)) return;
    if (s.admits(task.component_of(row))) task.offer(s, row, 1);
  }
}

// Ends a pass over the tree, and reports whether the search needs another. A task that may overloads this.
template <class Job, class State>
DEVICE bool search_again(const Job&, State&) {
  return false;
}

// Runs a task's search for the query at a place. A warp's places are those of one leaf.
template <bool Absolute, class State, class Job>
DEVICE void walk_for_leaf(const Tree& tree, const Tree& queries, const Job& task, int64_t place) {
  bool directed = place < queries.past_leaves();  // alike for a whole warp
  bool active = place < (directed ? queries.count : queries.past_leaves() + queries.undirected) && task.is_active(queries.rows[place]);
  if (!__any_sync(kFullMask, active)) return;
  State s = {};
  s.close();
  if (active) task.start(s, queries.rows[place]);
  do {
    if (directed) {
      Walk<Absolute> walk(tree, queries, place);
      walk.run(task, s, task.exits_early() ? 0 : walk.home());
    }
    if (!directed || !tree.node_components || s.admits(tree.node_components[Tree::first_at(tree.depth + 1)]))
      offer_at_right_angles(task, s, directed ? tree.rows + tree.past_leaves() : nullptr, tree.undirected + (directed ? 0 : tree.count));
  } while (__any_sync(kFullMask, active && search_again(task, s)));
  if (active) task.finish(s, true);
}
