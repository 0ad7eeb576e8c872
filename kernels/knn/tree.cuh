// Packet traversal of the kd-tree of package kdtree: a warp walks it for a packet of up to 32 queries at once.
//
// Those come from one leaf, so they lie close together and want nearly the same nodes. The warp enters any node that one of
// them wants, which leaves it with one stack, no divergence, and loads that all its lanes share.
#pragma once

#include "reach.cuh"

constexpr int kMaxCols = 16, kLeafRows = 32, kMaxDepth = 13, kWalkWarps = 4, kWalkThreads = 32 * kWalkWarps;

// kdtree.Tree. A row's place is its position among the leaves. Rows that the cosine can give no direction come after those.
struct Tree {
  double *points, *boxes;
  int *rows, *least_rows;
  int64_t count, undirected, depth;
  int64_t cols, width;  // width is even, and a column past cols is zero
  double scale;         // of the keys: a half under the cosine, and otherwise one
  int64_t packet;  // as queries: how many of them a warp takes, a power of two up to 32

  int *place_components, *node_components;  // optional: component ids, by place and by node
  double* node_core_keys;                   // optional: the least core key under each node

  // The place of the first row that has no direction.
  DEVICE int64_t past_leaves() const { return ceil_div(count, kLeafRows) * kLeafRows; }
  // The place of this lane's query. Lanes past the packet's end repeat the others.
  DEVICE int64_t own_place(int64_t number) const { return number * packet + (lane_in_warp() & (packet - 1)); }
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

  // A depth-first search that takes the nearer children first.
  template <class Task, class State>
  DEVICE void run(const Task& task, State& s) const {
    __shared__ int stacks[kWalkWarps][3 * kMaxDepth + 1];
    int* stack = stacks[warp_in_block()];
    auto wants = [&](int node, double key) -> bool {
      return s.covers(key, tree.least_rows[node]) & (!tree.node_components || s.admits(tree.node_components[node])) &
             (!tree.node_core_keys || task.allows(s, tree.node_core_keys[node]));
    };
    for (int node = 0, top = 0, first_leaf = Tree::first_at(tree.depth);; node = stack[--top]) {
      if (node >= first_leaf) {
        if (__any_sync(kFullMask, wants(node, bound(node)))) measure(task, s, node - first_leaf);
      } else {
        Terms<4> keys = child_bounds(node);
        unsigned lanes[4];  // that want each child
#pragma unroll
        for (int i = 0; i < 4; i++) lanes[i] = __ballot_sync(kFullMask, wants(4 * node + 1 + i, keys.v[i]));
        __syncwarp();
        // The first lane that wants any sets the order. Ties go from the left, where copies of a row have their lowest numbers.
        if (lane_in_warp() == __ffsll(lanes[0] | lanes[1] | lanes[2] | lanes[3]) - 1) {
#pragma unroll
          for (int i = 0; i < 4; i++) {
            int later = 0;
#pragma unroll
            for (int j = 0; j < 4; j++)
              if (j != i) later += lanes[j] && (i < j) == (task.exits_early() || keys.v[lesser(i, j)] <= keys.v[greater(i, j)]);
            if (lanes[i]) stack[top + later] = 4 * node + 1 + i;
          }
        }
        __syncwarp();
#pragma unroll
        for (int i = 0; i < 4; i++) top += lanes[i] != 0;
      }
      if (top == 0) return;
    }
  }

  // The least key that any point in a node's box can have.
  DEVICE double bound(int node) const {
    const double* box = tree.box(node);
    return __dmul_rn(tree.scale, pairwise<0, kMaxCols>(width, [&](int col) { return gap_term(col, __ldg(box + 8 * col), __ldg(box + 8 * col + 4)); }));
  }

 private:
  DEVICE static double term(double difference) { return Absolute ? fabs(difference) : __dmul_rn(difference, difference); }

  // The term for the gap between the query and one side of a box. Signs are tested as integers, which spares the float64 units.
  DEVICE double gap_term(int col, double low, double high) const {
    double below = low - query[col], above = query[col] - high;
    return term(__double_as_longlong(below) >= 0 ? below : __double_as_longlong(above) >= 0 ? above : 0);
  }

  DEVICE Terms<4> child_bounds(int node) const {
    const double2* boxes = reinterpret_cast<const double2*>(tree.box(4 * node + 1));
    Terms<4> keys = pairwise<0, kMaxCols>(width, [&](int col) {
      Terms<4> terms;
#pragma unroll
      for (int pair = 0; pair < 2; pair++) {
        double2 low = __ldg(boxes + 4 * col + pair), high = __ldg(boxes + 4 * col + 2 + pair);
        terms.v[2 * pair] = gap_term(col, low.x, high.x), terms.v[2 * pair + 1] = gap_term(col, low.y, high.y);
      }
      return terms;
    });
#pragma unroll
    for (int i = 0; i < 4; i++) keys.v[i] = __dmul_rn(keys.v[i], tree.scale);
    return keys;
  }

  // Offers the task those of a leaf's rows that are within reach.
  template <class Task, class State>
  DEVICE void measure(const Task& task, State& s, int64_t leaf) const {
    __shared__ int all_rows[kWalkWarps][kLeafRows], all_components[kWalkWarps][kLeafRows];
    int *rows = all_rows[warp_in_block()], *components = all_components[warp_in_block()], lane = lane_in_warp();
    __syncwarp();
    rows[lane] = tree.rows[leaf * kLeafRows + lane];
    components[lane] = (tree.place_components ? tree.place_components : tree.rows)[leaf * kLeafRows + lane];
    task.refresh(s);
    unsigned near = filter(leaf, s.limit);
    if (tree.place_components) {
#pragma unroll
      for (int i = 0; i < kLeafRows; i++) near &= ~(unsigned(!s.admits(components[i])) << i);
    }
    const double* points = tree.points + tree.point_offset(leaf * kLeafRows, 0);
#pragma unroll 1
    for (; near != 0 && s.open(); near &= near - 1) {
      unsigned i = __ffsll(near) - 1;
      const double* point = points + (i / 4 * 4 * width + i % 4);
      double key = __dmul_rn(tree.scale, pairwise<0, kMaxCols>(width, [&](int col) { return term(query[col] - __ldg(point + 4 * col)); }));
      if (s.admits(components[i]) && s.covers(key, rows[i])) task.offer(s, rows[i], key);
    }
  }

  // Measures a leaf's rows in float32, and returns a bit for each whose exact key may be within the limit.
  //
  // The query q and the rows are taken relative to a corner of the leaf's box. Rounding them then adds at most
  // 2^-24 (2 |q| + d) to a distance d, and (a + b)^2 <= (1 + t) a^2 + (1 + 1 / t) b^2, with t = 2^-10, bounds its square.
  // The margins also cover the sums' round-off and underflow. Near overflow, every row passes.
  DEVICE unsigned filter(int64_t leaf, double limit) const {
    __shared__ float4 all_offsets[kWalkWarps][kMaxCols][kLeafRows / 4];
    auto offsets = all_offsets[warp_in_block()];
    const double* corner = tree.box(Tree::first_at(tree.depth) + leaf);
    const double* point = tree.points + tree.point_offset(leaf * kLeafRows + lane_in_warp(), 0);
#pragma unroll
    for (int pair = 0; pair < kMaxCols; pair += 2) {
      if (pair >= width) break;
#pragma unroll
      for (int col = pair; col < pair + 2; col++) reinterpret_cast<float*>(offsets[col])[lane_in_warp()] = __ldg(point + 4 * col) - __ldg(corner + 8 * col);
    }
    __syncwarp();

    auto add = [](float& sum, float difference) { sum = Absolute ? sum + fabsf(difference) : fmaf(difference, difference, sum); };
    float keys[kLeafRows] = {}, own_key = 0;
#pragma unroll
    for (int col = 0; col < kMaxCols; col++) {
      if (col > 0 && col >= int(tree.cols)) break;
      float own = query[col] - __ldg(corner + 8 * col);
      add(own_key, own);
#pragma unroll
      for (int i = 0; i < kLeafRows; i += 4) {
        float4 four = offsets[col][i / 4];
        add(keys[i], own - four.x), add(keys[i + 1], own - four.y), add(keys[i + 2], own - four.z), add(keys[i + 3], own - four.w);
      }
    }
    float unscaled = tree.scale < 1 ? 2 * limit : limit;
    if (!(unscaled + own_key < 0x1p126f)) return kFullMask;
    float threshold = unscaled * (1 + 0x1p-9f) + own_key * (Absolute ? 0x1p-22f : 0x1p-35f) + 0x1p-120f;
    unsigned near = 0;
#pragma unroll
    for (int i = 0; i < kLeafRows; i++)
      if (keys[i] <= threshold) near |= 1u << i;
    return near;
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

// Runs a task's search for one packet of queries, which are at consecutive places.
template <bool Absolute, class State, class Job>
DEVICE void walk_packet(const Tree& tree, const Tree& queries, const Job& task, int64_t packet) {
  int64_t place = queries.own_place(packet);
  bool directed = place < queries.past_leaves();  // alike for a whole warp
  bool active = lane_in_warp() < queries.packet && place < (directed ? queries.count : queries.past_leaves() + queries.undirected) &&
                task.is_active(queries.rows[place]);
  if (!__any_sync(kFullMask, active)) return;
  State s = {};
  s.close();
  if (active) task.start(s, queries.rows[place]);
  do {
    if (directed) Walk<Absolute>(tree, queries, place).run(task, s);
    if (!directed || !tree.node_components || s.admits(tree.node_components[Tree::first_at(tree.depth + 1)]))
      offer_at_right_angles(task, s, directed ? tree.rows + tree.past_leaves() : nullptr, tree.undirected + (directed ? 0 : tree.count));
  } while (__any_sync(kFullMask, active && search_again(task, s)));
  if (active) task.finish(s, true);
}
