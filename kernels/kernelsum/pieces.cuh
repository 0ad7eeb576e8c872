// The ranges of references that warps sum at the same time: see ops.KernelWeights.
#pragma once

#include "tile.cuh"

struct Piece {
  int64_t group, first, end;
};

// Each piece's sums, as pieces x queries x outputs. Those of an empty piece are never written.
struct Partials {
  double* values;
  const Piece* pieces;
  int64_t count, outputs;
};
