// Summaries of the rows under each node of a kd-tree, which let a walk skip whole subtrees: the twin of kdtree.Marks.
// A kernel has a warp for each leaf, and one more for the zero rows, which the cosine leaves out of the tree. Later launches go up a level at a time.
#include "../knn/tree.cuh"

// A node gets the component id that its rows share, ignoring kNoComponent.
struct SharedComponent {
  static constexpr int kNone = kNoComponent, kMixed = kNoComponent - 1;
  DEVICE int operator()(int a, int b) const { return a == b || b == kNone ? a : a == kNone ? b : kMixed; }
};

struct LeastKey {
  static constexpr double kNone = INFINITY;
  DEVICE double operator()(double a, double b) const { return lesser(a, b); }
};

// Writes the summaries of the nodes at a level. At the leaves, it also lays out the values by place, if asked.
template <class Join, class T>
DEVICE void mark_level(const Tree& tree, int level, const T* by_row, T* by_place, T* by_node) {
  Join join;
  if (level < tree.depth) {
    return grid_stride(1 << 2 * level, [&](int64_t i) {
      int node = Tree::first_at(level) + i;
      const T* children = by_node + 4 * node + 1;
      by_node[node] = join(join(children[0], children[1]), join(children[2], children[3]));
    });
  }
  int64_t place = thread_in_grid(), leaf = place / kLeafRows, leaves = 1 << 2 * level;
  if (leaf > leaves) return;
  T summary = Join::kNone;
  if (place < tree.count) summary = by_row[tree.rows[place]];
  if (by_place && place < tree.past_leaves()) by_place[place] = summary;
  if (leaf == leaves)
    for (int64_t i = lane_in_warp(); i < tree.undirected; i += 32) summary = join(summary, by_row[tree.rows[tree.past_leaves() + i]]);
  summary = warp_reduce<32>(summary, join);
  if (lane_in_warp() == 0) by_node[Tree::first_at(level) + leaf] = summary;
}

KERNEL(mark_components, 256, 1, Tree tree, int64_t level, const void* values) {
  mark_level<SharedComponent>(tree, level, static_cast<const int*>(values), tree.place_components, tree.node_components);
}

KERNEL(mark_core_keys, 256, 1, Tree tree, int64_t level, const void* values) {
  mark_level<LeastKey, double>(tree, level, static_cast<const double*>(values), nullptr, tree.node_core_keys);
}
