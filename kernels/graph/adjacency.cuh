// An undirected, weighted graph in compressed sparse row (CSR) form.
#pragma once

#include "../internal/launch/device.cuh"

// ops.Arc: an edge as one of its ends lists it. An arc of weight zero connects nothing.
struct alignas(8) Arc {
  int to;
  float weight;
};

// The arcs of vertex v are those from offsets[v] up to offsets[v + 1]. Both ends list each edge.
struct Adjacency {
  const int64_t* offsets;
  const Arc* arcs;
  int64_t vertices;
  // Optional, or zero: a promise that each edge is among the first this many arcs of one of its ends, as in a symmetrised
  // k-NN graph. A pass that needs each edge only once then skips the rest, and so the long lists of hubs.
  int64_t scan_limit;

  // Visits arcs of v. Over all the vertices, that covers each edge at least once.
  template <class Visit>
  DEVICE void each_edge(int64_t v, Visit visit) const {
    int64_t first = offsets[v], degree = offsets[v + 1] - first, count = scan_limit ? lesser(degree, scan_limit) : degree;
    for (int64_t j = 0; j < count; j++) visit(arcs[first + j]);
  }
};
