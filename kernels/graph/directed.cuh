// A directed k-NN graph, on its way to being symmetrised.
#pragma once

#include "../internal/launch/device.cuh"

// Each array is rows x k. An edge is one-way if its target did not choose its source.
struct DirectedEdges {
  const int* to;
  float* weights;
  int* tickets;  // -1, or for a one-way edge its order of arrival in its bucket
  int64_t rows, k;

  DEVICE int from(int64_t edge) const { return unsigned(edge) / unsigned(k); }

  // firsts is the exclusive prefix sum of the one-way edges into each vertex.
  DEVICE int bucket(int64_t edge, const int* firsts) const {
    int first = firsts[to[edge]], buckets = firsts[to[edge] + 1] - first;
    return first + int(uint64_t(from(edge)) * buckets / rows);
  }
};

// ops.Join: blends the fuzzy union of two weights, a + b - ab, with their intersection, ab.
DEVICE float join(float a, float b, double mix_ratio) {
  double both = __dmul_rn(a, b);
  return float(fma(mix_ratio, (double(a) + double(b) - both) - both, both));
}
