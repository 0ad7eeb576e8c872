// Nearest neighbours in few dimensions; tree.cuh explains the walk.
#include "tree.cuh"

// Each query's k nearest rows are a max-heap, in the arrays where they are to end up, and a heapsort finishes them.
struct NearestTask {
  int* rows;
  double* keys;
  int64_t k, own;  // own is whether the queries are the tree's rows, which are then left out of their own results

  struct Heap : Reach {
    int* rows;
    double* keys;
  };

  DEVICE bool is_active(int) const { return true; }
  DEVICE bool exits_early() const { return false; }
  DEVICE int component_of(int row) const { return row; }
  DEVICE bool allows(const Heap&, double) const { return true; }
  DEVICE void refresh(Heap&) const {}

  DEVICE void start(Heap& s, int row) const {
    s.limit = INFINITY, s.tie_row = kNoRow, s.component = own ? row : kNoComponent, s.rows = rows + row * k, s.keys = keys + row * k;
    for (int i = 0; i < k; i++) s.rows[i] = kNoRow, s.keys[i] = INFINITY;
  }

  DEVICE void offer(Heap& s, int row, double key) const { replace_first(s, k, row, key); }

  DEVICE void finish(Heap& s, bool) const {
    for (int last = k - 1; last > 0; last--) {
      int row = s.rows[last];
      double key = s.keys[last];
      s.rows[last] = s.tie_row, s.keys[last] = s.limit;
      replace_first(s, last, row, key);
    }
  }

 private:
  // Replaces the root and sifts down. The reach follows the new root.
  DEVICE static void replace_first(Heap& s, unsigned size, int row, double key) {
    unsigned hole = 0;
    s.limit = key, s.tie_row = row;
    for (unsigned child = 1; child < size; hole = child, child = 2 * child + 1) {
      unsigned sibling = lesser(child + 1, size - 1);
      Reach farther{s.keys[child], s.rows[child], 0}, other{s.keys[sibling], s.rows[sibling], 0};
      if (other.covers(farther.limit, farther.tie_row)) farther = other, child = sibling;
      if (!farther.covers(key, row)) break;
      s.keys[hole] = farther.limit, s.rows[hole] = farther.tie_row;
      if (hole == 0) s.limit = farther.limit, s.tie_row = farther.tie_row;
    }
    s.keys[hole] = key, s.rows[hole] = row;
  }
};

#define WALK_KERNEL(name, absolute)                                             \
  KERNEL(name, 32 * kWalkWarps, 4, Tree tree, Tree queries, NearestTask task) { \
    walk_for_leaf<absolute, NearestTask::Heap>(tree, queries, task);            \
  }
WALK_KERNEL(walk_nearest_squared, false)
WALK_KERNEL(walk_nearest_absolute, true)
