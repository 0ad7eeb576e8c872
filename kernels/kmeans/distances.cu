// Exact float64 distances, a quad to a row, for the steps that need the number itself and not only the argmin.
#include "../internal/input/rows.cuh"
#include "exact.cuh"

// Each row's squared distance to its own centre, or to the first if labels is null. Rows of no weight get zero.
KERNEL(own_distances, 256, 4, Rows rows, Weights weights, const double* centers, const int* labels, double* out) {
  each_quad(rows.count, [&](int64_t row) {
    double distance = rows.distance(row, centers, labels && row < rows.count ? labels[row] : 0);
    if (row < rows.count && lane_in_quad() == 0) out[row] = weights.at(row) > 0 ? distance : 0;
  });
}

// Adds each row's weight times its squared distance to its centre into the limbs of an exact sum.
KERNEL(inertia, 256, 4, Rows rows, Weights weights, const double* centers, const int* labels, Window window, u64* limbs) {
  __shared__ u64 block_limbs[256];  // more than any window has, since a streamed NaN gets here before it is noticed
  block_limbs[threadIdx.x] = 0;
  __syncthreads();
  ExactSum sum{block_limbs, 1, window};
  Pair own;
  each_quad(rows.count, [&](int64_t row) {
    double distance = rows.distance(row, centers, row < rows.count ? labels[row] : 0);
    if (row < rows.count && lane_in_quad() == 0) sum.add(own, __dmul_rn(weights.at(row), distance));
  });
  sum.drain(own);
  __syncthreads();
  if (threadIdx.x < window.limbs && block_limbs[threadIdx.x] != 0) atomicAdd(&limbs[threadIdx.x], block_limbs[threadIdx.x]);
}

// Writes the rows x count matrix of Euclidean distances, in the rows' precision. A warp takes 8 rows by 32 centres, so
// that the rows stay in the L1 cache and its quads share each centre.
KERNEL(all_distances, 256, 4, Rows rows, const double* centers, int64_t count, void* out) {
  int64_t strips = ceil_div(count, 32);
  for (int64_t task = thread_in_grid() / 32; task < ceil_div(rows.count, 8) * strips; task += threads_in_grid() / 32) {
    int64_t row = task / strips * 8 + quad_in_warp(), begin = task % strips * 32;
    for (int64_t first = begin; first < lesser(begin + 32, count); first += 4) {
      double own = 0;
      for (int i = 0; i < 4 && first + i < count; i++) {
        double distance = rows.distance(row, centers, first + i);
        if (i == lane_in_quad()) own = distance;
      }
      int64_t center = first + lane_in_quad();
      if (row >= rows.count || center >= count) continue;
      if (rows.is_float32)
        static_cast<float*>(out)[row * count + center] = sqrt(own);
      else
        static_cast<double*>(out)[row * count + center] = sqrt(own);
    }
  }
}

// Cuts labels down to one or two bytes each, to shorten their download. Both arrays are padded to a multiple of four.
KERNEL(narrow_labels, 256, 1, const int4* labels, int64_t count, int64_t bytes, uint32_t* out) {
  for (int64_t four = thread_in_grid(); 4 * four < count; four += threads_in_grid()) {
    int4 wide = labels[four];
    uint32_t a = wide.x, b = wide.y, c = wide.z, d = wide.w;
    if (bytes == 1)
      out[four] = a | b << 8 | c << 16 | d << 24;
    else
      out[2 * four] = a | b << 16, out[2 * four + 1] = c | d << 16;
  }
}
