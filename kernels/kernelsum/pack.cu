// Copies rows into the panels of tile.cuh.
#include "../sparse/csr.cuh"
#include "tile.cuh"

// A block takes a group of 16 rows. They are dense if x has no offsets. A value above greatest in magnitude, or NaN, sets *unusable if
// that is not null.
KERNEL(kernelsum_pack, 256, 1, Csr x, const int* list, const double* origin, int64_t with_norms, double greatest, unsigned* unusable,
       KernelRows out) {
  int64_t row = int64_t(blockIdx.x) * 16 + threadIdx.x / 16, from = row >= out.count ? -1 : list ? list[row] : row;
  int first_col = threadIdx.x % 16;
  auto put = [&](int64_t col, double v) {
    if (!(fabs(v) <= greatest) && unusable) *unusable = 1;
    out.at(row, col) = origin ? v - origin[col] : v;
  };
#pragma unroll 4
  for (int64_t col = first_col; col < 4 * out.steps(); col += 16) {
    if (from < 0 || col >= x.cols)
      out.at(row, col) = 0;
    else
      put(col, x.offsets ? 0 : x.value(from * x.cols + col));
  }
  __syncthreads();
  if (x.offsets && from >= 0)
    for (int64_t at = x.offsets[from] + first_col; at < x.offsets[from + 1]; at += 16) put(x.indices[at], x.value(at));
  __syncthreads();
  if (!with_norms || threadIdx.x >= 16) return;
  row = int64_t(blockIdx.x) * 16 + threadIdx.x;
  const double* step = &out.at(row, 0);
  double norm = 0;
#pragma unroll 8
  for (int64_t left = out.steps(); left > 0; left--, step += kStepValues)
    for (int t = 0; t < 4; t++) norm = fma(step[2 * t], step[2 * t], norm);
  out.norms[row] = norm;
}
