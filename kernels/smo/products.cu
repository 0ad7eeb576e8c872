// The kernel values that SMO needs, for every job of a batch at once.
#include "../kernelsum/tile.cuh"
#include "smo.cuh"

// Writes the kernel values of job blockIdx.y's working set. A block takes 64 x 64 of them.
KERNEL(smo_blocks, 64, 1, Batch batch, int64_t round, KernelFunction k, KernelRows sets) {
  const Job& job = batch.jobs[blockIdx.y];
  const int across = batch.stride / kTileReferences, slots = job.buckets * kBucketSlots;
  const int first_row = blockIdx.x / across * kTileReferences + warp_in_block() * kTileQueries, first_col = blockIdx.x % across * kTileReferences;
  if (round >= job.rounds || (round > 0 && job.is_whole()) || first_row >= slots || first_col >= slots) return;
  const int64_t place = blockIdx.y * batch.stride;
  Tile c;
  kernel_tile(c, k, sets, place + first_row, sets, place + first_col);
#pragma unroll
  for (int m = 0; m < 4; m++) {
    double* row = batch.blocks + (place + first_row + tile_query(m)) * batch.stride + first_col;
    each_reference([&](int n, int e) { row[tile_reference(n, e)] = c[m][n][e]; });
  }
}

// Sums each run of 64 changes times their kernel values with each variable, into sums, which is runs x variables. A block takes one run
// for the 64 variables of a panel, and neighbouring blocks share the panel.
KERNEL(smo_products, 64, 4, Batch batch, KernelFunction k, KernelRows variables, KernelRows changed, int64_t first_panel, double* sums) {
  const unsigned runs = batch.stride / kTileReferences, run = blockIdx.x % runs;
  const int64_t panel = first_panel + blockIdx.x / runs, job = batch.job_of_panel[panel];
  const int count = batch.jobs[job].changed - run * kTileReferences;
  if (count <= 0) return;
  const int64_t first = panel * kTileReferences + warp_in_block() * kTileQueries, place = job * batch.stride + run * kTileReferences;
  Tile c;
  kernel_tile(c, k, variables, first, changed, place);
  double weighted[4][1][2];
  weigh_tile(weighted, c, [&](int reference, int) { return reference < count ? __ldg(batch.changes + place + reference) : 0; });
#pragma unroll
  for (int m = 0; m < 4; m++)
    if (lane_in_quad() == 0) sums[run * variables.count + first + tile_query(m)] = weighted[m][0][0];
}

KERNEL(smo_subtract, 256, 1, Batch batch, int64_t variables, const double* sums) {
  grid_stride(variables, [&](int64_t i) {
    const int runs = ceil_div(batch.jobs[batch.job_of_panel[i / kTileReferences]].changed, kTileReferences);
    double residual = batch.residual[i];
    for (int run = 0; run < runs; run++) residual -= sums[run * variables + i];
    batch.residual[i] = residual;
  });
}
