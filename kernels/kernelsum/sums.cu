// Kernel values, and their weighted sums in the order of ops.KernelWeights.
#include "pieces.cuh"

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

// A warp sums one piece for its queries, and for the share of the outputs that blockIdx.y gives it. The running sums stay in memory,
// so that there can be any number. If diagonal is not negative, query i leaves out the reference diagonal + i.
KERNEL(kernelsum_pieces, 256, 1, KernelFunction k, KernelRows a, KernelRows b, const double* weights, int64_t share, int64_t diagonal,
       Partials partials) {
  TileTask task(a.count, partials.count);
  if (!task.in_range) return;
  const int start = partials.pieces[task.part].first, end = partials.pieces[task.part].end;
  const int outputs = partials.outputs, last_output = lesser<int>(outputs, (blockIdx.y + 1) * share);
  double* running = partials.values + (task.part * a.count + task.first_query) * outputs;
  for (int first = start < end ? start / kTileReferences * kTileReferences : end; first < end; first += kTileReferences) {
    Tile c;
    kernel_tile(c, k, a, task.first_query, b, first);
    if (int64_t offset = diagonal + task.first_query - first; diagonal >= 0 && offset > -kTileQueries && offset < kTileReferences) {
#pragma unroll
      for (int m = 0; m < 4; m++)
        each_reference([&](int n, int e) {
          if (int(offset) + tile_query(m) == tile_reference(n, e)) c[m][n][e] = 0;
        });
    }
#pragma unroll 1
    for (int output = blockIdx.y * share; output < last_output; output += 8) {
      auto each_sum = [&](auto visit) {
#pragma unroll
        for (int i = 0; i < 8; i++) {
          int query = tile_query(i / 2), own = output + 2 * lane_in_quad() + i % 2;
          visit(i / 2, i % 2, running + int64_t(query) * outputs + own, task.first_query + query < a.count && own < outputs);
        }
      };
      double before[4][2], sums[4][1][2];
      each_sum([&](int m, int e, double* at, bool exists) { before[m][e] = exists && first > start ? *at : 0; });
      const double* own = weights + int64_t(first) * outputs + output;
      weigh_tile(sums, c, [&](int reference, int j) {
        unsigned length = output + j < outputs ? end - start : 0;
        return unsigned(first - start + reference) < length ? __ldg(own + unsigned(reference * outputs + j)) : 0;
      });
      each_sum([&](int m, int e, double* at, bool exists) {
        if (exists) *at = before[m][e] + sums[m][0][e];
      });
    }
  }
}

// Adds the pieces of each group, which are those from starts[group] up to starts[group + 1]. The result is queries x groups x outputs.
KERNEL(kernelsum_totals, 256, 1, Partials partials, const int64_t* starts, int64_t queries, int64_t groups, int64_t add, Output out) {
  grid_stride(queries * groups * partials.outputs, [&](int64_t i) {
    int64_t output = i % partials.outputs, group = i / partials.outputs % groups, query = i / partials.outputs / groups;
    int64_t piece = starts[group], end = partials.pieces[piece].first < partials.pieces[piece].end ? starts[group + 1] : piece;
    double total = 0;
#pragma unroll 8
    for (; piece < end; piece++) total += partials.values[(piece * queries + query) * partials.outputs + output];
    out.put(i, add ? static_cast<double*>(out.values)[i] + total : total);
  });
}
