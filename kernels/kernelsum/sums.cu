// Kernel values, and their weighted sums in the order of ops.KernelWeights.
#include "tile.cuh"

KERNEL(kernelsum_values, 256, 1, KernelFunction k, KernelRows a, KernelRows b, double* out, int64_t stride) {
  TileTask task(a.count, ceil_div(b.count, kTileReferences));
  if (!task.in_range) return;
  int64_t first = task.part * kTileReferences;
  Tile c;
  kernel_tile(c, k, a, task.first_query, b, first);
#pragma unroll
  for (int m = 0; m < 4; m++) {
    int64_t query = task.first_query + tile_query(m);
    each_reference([&](int n, int e) {
      int64_t reference = first + tile_reference(n, e);
      if (query < a.count && reference < b.count) out[query * stride + reference] = c[m][n][e];
    });
  }
}

struct Piece {
  int64_t group, first, end;
};

// Each piece's sums for each query, in the order of the threads that hold them: pieces x strips of queries x octets of outputs x 4 x
// 8 quads x lanes x 2. Only the lanes of a quad that have outputs take room.
struct Partials {
  double* values;
  const Piece* pieces;
  int64_t count, outputs, lanes;

  DEVICE int octets() const { return (outputs + 7) / 8; }
  DEVICE double* strip(int64_t piece, int64_t query, int64_t queries) const {
    return values + (piece * ceil_div(queries, kTileQueries) + query / kTileQueries) * octets() * 64 * lanes;
  }
};

// Copies references x outputs weights into tiles x octets x 64 x 8, padded with zeros.
KERNEL(kernelsum_tile_weights, 256, 1, const double* weights, int64_t references, int64_t outputs, double* out) {
  int64_t octets = ceil_div(outputs, 8);
  grid_stride(ceil_div(references, kTileReferences) * octets * 512, [&](int64_t i) {
    int64_t reference = i / 512 / octets * kTileReferences + i % 512 / 8, output = i / 512 % octets * 8 + i % 8;
    out[i] = reference < references && output < outputs ? weights[reference * outputs + output] : 0;
  });
}

// Zeroes the values that leave(query, reference) names, by their places in the tile.
template <class Leave>
DEVICE void leave_out(Tile& c, Leave leave) {
#pragma unroll
  for (int m = 0; m < 4; m++)
    each_reference([&](int n, int e) {
      if (leave(tile_query(m), tile_reference(n, e))) c[m][n][e] = 0;
    });
}

// A warp sums a run of pieces for its queries, and for the share of the octets that blockIdx.y gives it. The running sums stay in
// memory, so that there can be any number. If diagonal is not negative, query i leaves out the reference diagonal + i.
KERNEL(kernelsum_pieces, 256, 1, KernelFunction k, KernelRows a, KernelRows b, const double* tiled_weights, int64_t run, int64_t share,
       int64_t diagonal, Partials partials) {
  TileTask task(a.count, ceil_div(partials.count, run));
  if (!task.in_range) return;
  const int octets = partials.octets(), lanes = partials.lanes;
  for (int piece = task.part * run; piece < lesser((task.part + 1) * run, partials.count); piece++) {
    const int start = partials.pieces[piece].first, end = partials.pieces[piece].end;
    for (int first = start < end ? start / kTileReferences * kTileReferences : end; first < end; first += kTileReferences) {
      Tile c;
      kernel_tile(c, k, a, task.first_query, b, first);
      int offset = diagonal < 0 ? kTileReferences : lesser<int64_t>(diagonal + task.first_query - first, kTileReferences);
      if (first < start || first + kTileReferences > end || (offset > -kTileQueries && offset < kTileReferences))
        leave_out(c, [&](int query, int reference) { return first + reference < start || first + reference >= end || offset + query == reference; });
      int octet = blockIdx.y * share;
      const double* weights = tiled_weights + (int64_t(first / kTileReferences) * octets + octet) * 512;
      double2* running = reinterpret_cast<double2*>(partials.strip(piece, task.first_query, a.count)) + (octet * 32 + quad_in_warp()) * lanes + lane_in_quad();
#pragma unroll 1
      for (int left = lesser<int>(octets - octet, share); left > 0; left--, weights += 512, running += 32 * lanes) {
        double2 before[4] = {};
        double sums[4][1][2];
#pragma unroll
        for (int m = 0; m < 4; m++)
          if (lane_in_quad() < lanes && first > start) before[m] = running[8 * m * lanes];
        weigh_tile(sums, c, [&](int reference, int output) { return __ldg(weights + 8 * reference + output); });
#pragma unroll
        for (int m = 0; m < 4; m++)
          if (lane_in_quad() < lanes) running[8 * m * lanes] = {before[m].x + sums[m][0][0], before[m].y + sums[m][0][1]};
      }
    }
  }
}

// Adds the pieces of each group, which are those from starts[group] up to starts[group + 1]. The result is queries x groups x outputs.
KERNEL(kernelsum_totals, 256, 1, Partials partials, const int64_t* starts, int64_t queries, int64_t groups, Output out) {
  const int64_t stride = partials.strip(1, 0, queries) - partials.values;
  grid_stride(queries * groups * partials.outputs, [&](int64_t i) {
    int64_t output = i % partials.outputs, group = i / partials.outputs % groups, query = i / partials.outputs / groups;
    int64_t quad = output / 8 * 32 + query % kTileQueries / 8 * 8 + place_of_row(query % 8), piece = starts[group];
    const double* own = partials.strip(0, query, queries) + 2 * quad * partials.lanes + output % 8;
    double total = 0;
    if (partials.pieces[piece].first < partials.pieces[piece].end) {  // an empty piece is its group's only one, and is never written
#pragma unroll 8
      for (int64_t end = starts[group + 1]; piece < end; piece++) total += own[piece * stride];
    }
    out.put(i, total);
  });
}
