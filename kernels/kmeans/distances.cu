// Exact float64 distances, a quad to a row, for the steps that need the number itself and not only the argmin.
#include "../internal/input/rows.cuh"
#include "exact.cuh"
#include "prefetch.cuh"

// Prefetches the rows that this warp takes in the next turn of each_quad, if they are too short to keep the memory busy.
DEVICE void prefetch_next_turn(const Rows& rows, const int* labels, int64_t row) {
  int64_t later = row - quad_in_warp() + threads_in_grid() / 4, bytes = rows.cols * (rows.is_float32 ? 4 : 8);
  if (bytes > 512 || later + 8 > rows.count) return;
  warp_prefetch(static_cast<const char*>(rows.values) + later * bytes, 8 * bytes);
  if (labels) warp_prefetch(labels + later, 8 * sizeof(int));
}

// Each row's squared distance to its own centre, or to the first if labels is null. Rows of no weight get zero.
KERNEL(own_distances, 256, 4, Rows rows, Weights weights, const double* centers, const int* labels, double* out) {
  each_quad(rows.count, [&](int64_t row) {
    prefetch_next_turn(rows, labels, row);
    double distance = rows.distance(row, centers, labels && row < rows.count ? labels[row] : 0);
    if (row < rows.count && lane_in_quad() == 0) out[row] = weights.at(row) > 0 ? distance : 0;
  });
}

// The greatest of each group of `size` distances, with a warp for each.
KERNEL(group_maxima, 256, 1, const double* distances, int64_t count, int64_t size, double* maxima) {
  int64_t group = thread_in_grid() / 32;
  double own = 0;
  for (int64_t row = group * size + lane_in_warp(); row < lesser(count, (group + 1) * size); row += 32) own = greater(own, distances[row]);
  own = warp_reduce<32>(own, [](double a, double b) { return greater(a, b); });
  if (lane_in_warp() == 0 && group * size < count) maxima[group] = own;
}

// ops.Ranked.
struct Ranked {
  int64_t row;
  double key;
  int64_t label;
};

// Copies out the rows of the listed groups. Those past the end get a key of zero.
KERNEL(take_groups, 256, 1, const double* distances, const int* labels, int64_t count, int64_t size, const Ranked* groups, int64_t listed,
       Ranked* out) {
  grid_stride(listed * size, [&](int64_t i) {
    int64_t row = groups[i / size].row * size + i % size;
    out[i] = row < count ? Ranked{row, distances[row], labels[row]} : Ranked{};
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
    prefetch_next_turn(rows, labels, row);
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
