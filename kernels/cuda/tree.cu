// Searches in few dimensions; tree.cuh explains the walk.
#include "tree.cuh"

#include "seekers.cuh"

// Each query's nearest rows are a heap, farthest first, in the place where they are to end up.
struct NearestTask {
  int* rows;
  double* keys;
  int64_t k, own;

  struct Heap : Reach {
    int* rows;
    double* keys;
  };

  DEVICE bool asks(int) const { return true; }
  DEVICE bool hasty() const { return false; }
  DEVICE int tag_of(int row) const { return row; }
  DEVICE bool allows(const Heap&, double) const { return true; }
  DEVICE void refresh(Heap&) const {}

  DEVICE void start(Heap& s, int row) const {
    s.limit = INFINITY, s.tie = kNoRow, s.tag = own ? row : kUntagged, s.rows = rows + row * k, s.keys = keys + row * k;
    for (int i = 0; i < k; i++) s.rows[i] = kNoRow, s.keys[i] = INFINITY;
  }

  DEVICE void offer(Heap& s, int row, double key) const { replace_first(s, k, row, key); }

  DEVICE void finish(Heap& s, bool) const {
    for (int last = k - 1; last > 0; last--) {
      int row = s.rows[last];
      double key = s.keys[last];
      s.rows[last] = s.tie, s.keys[last] = s.limit;
      replace_first(s, last, row, key);
    }
  }

 private:
  // It leaves the new first in the reach.
  DEVICE static void replace_first(Heap& s, unsigned size, int row, double key) {
    unsigned hole = 0;
    s.limit = key, s.tie = row;
    for (unsigned child = 1; child < size; hole = child, child = 2 * child + 1) {
      unsigned sibling = lesser(child + 1, size - 1);
      Reach farther{s.keys[child], s.rows[child], 0}, other{s.keys[sibling], s.rows[sibling], 0};
      if (other.covers(farther.limit, farther.tie)) farther = other, child = sibling;
      if (!farther.covers(key, row)) break;
      s.keys[hole] = farther.limit, s.rows[hole] = farther.tie;
      if (hole == 0) s.limit = farther.limit, s.tie = farther.tie;
    }
    s.keys[hole] = key, s.rows[hole] = row;
  }
};

// Offers rising rows, or with no list the first ones, at the key of a row that has no direction.
template <class State, class Job>
DEVICE void offer_at_right_angles(const Job& task, State& s, const int* list, int count) {
#pragma unroll 1
  for (int i = 0; i < count; i++) {
    int row = list ? list[i] : i;
    if (!s.covers(1, row)) return;
    if (s.admits(task.tag_of(row))) task.offer(s, row, 1);
  }
}

template <bool Absolute, class State, class Job>
DEVICE void walk_for_leaf(const Tree& tree, const Tree& queries, const Job& task) {
  int64_t place = thread_in_grid();
  bool directed = place < queries.past_leaves();  // alike for a whole warp
  bool asked = place < (directed ? queries.count : queries.past_leaves() + queries.undirected) && task.asks(queries.rows[place]);
  if (!__any_sync(kWholeWarp, asked)) return;
  State s = {};
  s.close();
  if (asked) task.start(s, queries.rows[place]);
  if (directed) {
    Walk<Absolute> walk(tree, queries, place);
    walk.run(task, s, task.hasty() ? 0 : walk.home());
  }
  if (!directed || !tree.node_tags || s.admits(tree.node_tags[Tree::first_at(tree.depth + 1)]))
    offer_at_right_angles(task, s, directed ? tree.rows + tree.past_leaves() : nullptr, tree.undirected + (directed ? 0 : tree.count));
  if (asked) task.finish(s, true);
}

#define WALK_KERNELS(metric, absolute)                                                                   \
  KERNEL(walk_nearest_##metric, 32 * kWalkWarps, 4, Tree tree, Tree queries, NearestTask task) {         \
    walk_for_leaf<absolute, NearestTask::Heap>(tree, queries, task);                                     \
  }                                                                                                      \
  KERNEL(walk_density_##metric, 32 * kWalkWarps, 4, Tree tree, Task task) {                              \
    walk_for_leaf<absolute, Seeker>(tree, tree, task);                                                   \
  }
WALK_KERNELS(squared, false)
WALK_KERNELS(absolute, true)
