// Embeds rows and queries, and quantises the members of lists.
#include "../knn/search.cuh"
#include "codes.cuh"
#include "picked.cuh"

KERNEL(ivf_inverse_norms, 256, 2, Picked x, double* factors) {
  each_quad(x.count, [&](int64_t i) {
    double factor = inverse_norm(AnyVector(x.rows, i < x.count ? x.row(i) : 0, i < x.count));
    if (i < x.count && lane_in_quad() == 0) factors[i] = factor;
  });
}

struct Embedding {
  const double *factors, *origin;  // either may be null
  double scale, limit;
  int64_t dim;
};

// The twin of sq.Embed, with a warp for each row and a lane for each of the 32 columns that a value mixes. gridDim.y
// warps share a row. Sets *unusable if a value is NaN or past the limit.
KERNEL(ivf_embed, 256, 4, Picked x, Embedding e, float* out, unsigned* unusable) {
  int64_t i = thread_in_grid() / 32;
  if (i >= x.count) return;
  int stride = e.dim / 32, lane = lane_in_warp();
  double factor = e.factors ? e.factors[i] : 1;
  int64_t first = x.row(i) * x.rows.cols;
  for (int step = 2 * blockIdx.y; step < stride; step += 2 * gridDim.y) {
#pragma unroll
    for (int half = 0; half < 2; half++) {
      unsigned col = lane * stride + step + half;
      double wide = 0;
      if (col < x.rows.cols) {
        wide = x.rows.at(first + col);
        if (!(fabs(wide) <= e.limit)) *unusable = 1;
        wide = __dmul_rn(wide, factor) - (e.origin ? e.origin[col] : 0);
      }
      float v = fminf(fmaxf(float(__dmul_rn(wide, e.scale)), -0x1p40f), 0x1p40f);
      if (int(col * col * 0x9e3779b1) < 0) v = -v;
#pragma unroll
      for (int distance = 1; distance < 32; distance *= 2) {
        float other = __shfl_xor_sync(kFullMask, v, distance);
        v = lane & distance ? other - v : v + other;
      }
      out[i * e.dim + 32 * (step + half) + lane] = v;
    }
  }
}

// Writes each member's slot.
KERNEL(ivf_find_slots, 256, 1, Level level, int* slots) {
  grid_stride(int64_t(level.first_tiles[level.lists]) * kTileSlots, [&](int64_t slot) {
    if (level.members[slot] >= 0) slots[level.members[slot]] = slot;
  });
}

// A warp quantises each of count embedded members into its slot.
KERNEL(ivf_encode, 256, 4, Level level, const float* embedded, int64_t count, const int* lists, const int* slots) {
  int64_t i = thread_in_grid() / 32, dim = level.codes.chunks * kChunkCodes;
  if (i >= count) return;
  float2 terms = quantize(level.codes, slots[i], embedded + i * dim, level.centers + lists[i] * dim);
  if (lane_in_warp() == 0) level.terms[slots[i]] = {terms.x, level.is_inner_product ? 0 : terms.y};
}
