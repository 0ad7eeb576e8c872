// The steps of Boruvka's algorithm between its searches, with a thread for each row. They are the twins of those in
// fallback/density/boruvka.go, which explains the shortcuts.
#include "task.cuh"

// Each row's k nearest others, sorted.
struct NeighborLists {
  const int* rows;
  const double* keys;
  int64_t k;
};

// What the host reads after each round.
struct Tally {
  u64 found;      // edges of the tree
  u64 largest;    // the size of the largest component in the high half, and its id in the low
  u64 fragments;  // that have a number
};

// ops.TreeEdge.
struct TreeEdge {
  double weight;
  int from, to;
};

// An edge out of a row, with all that its place in the total order depends on.
struct KeyedEdge {
  double weight, key;
  int from, to;

  DEVICE KeyedEdge(int row, const Edge& e) : weight(e.weight), key(e.key), from(row), to(e.to) {}

  // Both rows as one number, where there are `count` rows.
  DEVICE u64 ends(u64 count = 1u << 31) const { return lesser(from, to) * count + greater(from, to); }
  DEVICE bool before(const KeyedEdge& e) const { return weight != e.weight ? weight < e.weight : key != e.key ? key < e.key : ends() < e.ends(); }
};

// The state of the algorithm. A component's id is the number of its root.
struct Forest {
  int64_t count;
  NeighborLists knn;
  double* core_keys;  // scaled

  // By row.
  int* components;
  int* fragments;   // as in ops.SpanningTree
  Edge* edges;      // its lightest outgoing edge; if that is not known, the weight is a lower bound
  bool* exhausted;  // whether all its nearest neighbours are in its own component
  bool* active;

  // By component.
  u64* bounds;
  int* lightest_rows;  // the row that has its lightest outgoing edge
  int* sizes;
  int* parents;  // a union-find

  void* tree;  // KeyedEdge, in no set order
  Tally* tally;

  DEVICE int skipped() const { return int(tally->largest); }
  DEVICE double bound(int component) const { return __longlong_as_double(latest(bounds + component)); }
  DEVICE void lower_bound(int component, double weight) const {
    if (weight < bound(component)) atomicMin(bounds + component, u64(__double_as_longlong(weight)));
  }
  DEVICE void forget_lightest(int component) const { bounds[component] = __double_as_longlong(INFINITY), lightest_rows[component] = kNoEdge; }
};

// Copies one column of a batch's sorted keys.
KERNEL(take_core_keys, 256, 1, NeighborLists lists, int64_t count, int64_t column, double* core_keys) {
  grid_stride(count, [&](int64_t row) { core_keys[row] = lists.keys[row * lists.k + column]; });
}

KERNEL(boruvka_start, 256, 1, Forest f, const double* core_keys, double scale) {
  if (thread_in_grid() == 0) *f.tally = {0, unsigned(kNoComponent), 0};
  grid_stride(f.count, [&](int64_t row) {
    f.core_keys[row] = __dmul_rn(core_keys[row], scale);
    f.components[row] = f.parents[row] = row, f.sizes[row] = 1;
    f.edges[row] = {f.core_keys[row], 0, kNoEdge}, f.exhausted[row] = f.knn.k == 0;
    f.forget_lightest(row);
  });
}

// Finds what it can of each row's lightest outgoing edge without a search: from the last round, or from its neighbours.
KERNEL(boruvka_update_edges, 256, 1, Forest f) {
  grid_stride(f.count, [&](int64_t row) {
    int own = f.components[row];
    Edge& edge = f.edges[row];
    if (edge.to != kNoEdge && f.components[edge.to] != own) return f.lower_bound(own, edge.weight);
    if (edge.to != kNoEdge) edge.to = kNoEdge;
    if (f.exhausted[row]) return;

    const double* keys = f.knn.keys + row * f.knn.k;
    Edge best{INFINITY, 0, kNoEdge};
    // Neighbours come in order of key and row, so among equal weights the first is the least.
    for (int i = 0; i < f.knn.k && greater(keys[i], f.core_keys[row]) < best.weight; i++) {
      int to = f.knn.rows[row * f.knn.k + i];
      if (f.components[to] == own) continue;
      if (double weight = greater(keys[i], greater(f.core_keys[row], f.core_keys[to])); weight < best.weight) best = {weight, keys[i], to};
    }
    f.lower_bound(own, best.weight);
    if (double last = keys[f.knn.k - 1]; best.weight <= last)
      edge = best;
    else
      edge.weight = greater(edge.weight, last), f.exhausted[row] = best.to == kNoEdge;
  });
}

// Marks the rows whose edge is unknown and could still be their component's lightest.
KERNEL(boruvka_activate, 256, 1, Forest f) {
  grid_stride(f.count, [&](int64_t row) {
    int own = f.components[row];
    f.active[row] = f.edges[row].to == kNoEdge && own != f.skipped() && f.edges[row].weight <= f.bound(own);
  });
}

// An atomic argmin over each component's rows.
KERNEL(boruvka_choose_edges, 256, 1, Forest f) {
  grid_stride(f.count, [&](int64_t row) {
    int own = f.components[row];
    if (f.edges[row].to == kNoEdge || own == f.skipped() || f.edges[row].weight > f.bound(own)) return;
    KeyedEdge edge(row, f.edges[row]);
    for (int seen = latest(f.lightest_rows + own); seen == kNoEdge || edge.before(KeyedEdge(seen, f.edges[seen]));) {
      int expected = seen;
      if ((seen = atomicCAS(f.lightest_rows + own, expected, int(row))) == expected) return;
    }
  });
}

// Hangs each component under the one at the far end of its lightest edge, and adds that edge to the tree. If two chose the
// same edge, the lesser stays a root; the total order rules out any other cycle.
KERNEL(boruvka_merge, 256, 1, Forest f) {
  grid_stride(f.count, [&](int64_t own) {
    if (f.components[own] != own || f.lightest_rows[own] == kNoEdge) return;
    int row = f.lightest_rows[own], to = f.edges[row].to, other = f.components[to];
    if (own < other && f.lightest_rows[other] == to && f.edges[to].to == row) return;
    f.parents[own] = other;
    static_cast<KeyedEdge*>(f.tree)[atomicAdd(&f.tally->found, u64(1))] = KeyedEdge(row, f.edges[row]);
  });
}

// Gives each row its new component id, and adds up the sizes.
KERNEL(boruvka_relabel, 256, 1, Forest f) {
  u64 largest = 0;
  grid_stride(f.count, [&](int64_t row) {
    int old = f.components[row], root = f.components[row] = UnionFind{f.parents}.find(old);
    if (old != row) return;
    if (root == row) return f.forget_lightest(root);
    largest = greater(largest, u64(atomicAdd(f.sizes + root, f.sizes[row]) + f.sizes[row]) << 32 | root);
  });
  warp_atomic_max(&f.tally->largest, largest);
}

// After the first round, these number the roots and then give the other rows their root's number.
KERNEL(boruvka_number_fragments, 256, 1, Forest f) {
  grid_stride(f.count, [&](int64_t row) {
    if (f.components[row] == row) f.fragments[row] = atomicAdd(&f.tally->fragments, u64(1));
  });
}

KERNEL(boruvka_label_fragments, 256, 1, Forest f) {
  grid_stride(f.count, [&](int64_t row) {
    if (f.components[row] != row) f.fragments[row] = f.fragments[f.components[row]];
  });
}

// The fields of the total order, least significant first, as a radix sort takes them.
enum EdgeField : int64_t { kEnds, kKey, kWeight };

// Loads one field of the edges as sort keys, in the order so far. The first field starts that order.
KERNEL(edge_sort_keys, 256, 1, Forest f, EdgeField field, int* order, u64* keys) {
  grid_stride(f.count - 1, [&](int64_t i) {
    if (field == kEnds) order[i] = i;
    const KeyedEdge& e = static_cast<const KeyedEdge*>(f.tree)[order[i]];
    keys[i] = field == kEnds ? e.ends(f.count) : __double_as_longlong(field == kKey ? e.key : e.weight);
  });
}

KERNEL(gather_tree_edges, 256, 1, Forest f, const int* order, TreeEdge* sorted) {
  grid_stride(f.count - 1, [&](int64_t i) {
    const KeyedEdge& e = static_cast<const KeyedEdge*>(f.tree)[order[i]];
    int from = f.fragments[e.from], to = f.fragments[e.to];
    sorted[i] = {e.weight, from == to ? e.from : ~from, to};
  });
}
