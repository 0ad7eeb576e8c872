// Connected components by union-find, with a thread for each vertex.
#include "adjacency.cuh"
#include "union_find.cuh"

// Starting each vertex under its least neighbour leaves most unions nothing to contend for.
KERNEL(components_start, 256, 1, Adjacency graph, int* parents) {
  grid_stride(graph.vertices, [&](int64_t v) {
    int least = int(v);
    graph.each_edge(v, [&](Arc arc) {
      if (arc.weight > 0) least = lesser(least, arc.to);
    });
    parents[v] = least;
  });
}

KERNEL(components_unite, 256, 1, Adjacency graph, UnionFind sets) {
  grid_stride(graph.vertices, [&](int64_t v) {
    int root = int(v);
    graph.each_edge(v, [&](Arc arc) {
      if (arc.weight > 0) root = sets.unite(root, arc.to);
    });
  });
}

// *last_root starts at zero, and stays there if the graph is connected.
KERNEL(components_roots, 256, 1, int64_t vertices, UnionFind sets, int* roots, int* last_root) {
  int last = 0;
  grid_stride(vertices, [&](int64_t v) { last = greater(last, roots[v] = sets.find(int(v))); });
  warp_atomic_max(last_root, last);
}
