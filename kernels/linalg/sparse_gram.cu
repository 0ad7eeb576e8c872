// The Gram matrix of sparse rows, by Gustavson's row-by-row product (1978) of X' and X: each column adds up the rows that store it.
#include "../sparse/csr.cuh"
#include "mma_f64.cuh"

// A panel, and those of its rows that are summed.
struct GramRows {
  Csr x, columns;       // the panel and its transpose
  const double* shift;  // what is subtracted from the stored values of each column, or null
  int64_t first, end;
  Weights weights;
  const double *targets, *target_origin;
  int64_t sides;  // one more than the targets

  DEVICE double shifted(const Csr& from, int64_t position, int64_t col) const { return from.value(position) - (shift ? shift[col] : 0); }

  // The position of a column's first value at or after a row.
  DEVICE int64_t lower_bound(int64_t col, int64_t row) const {
    int64_t low = columns.offsets[col], high = columns.offsets[col + 1];
    while (low < high) {
      int64_t middle = (low + high) / 2;
      if (columns.indices[middle] < row)
        low = middle + 1;
      else
        high = middle;
    }
    return low;
  }
};

// Adds to partials, which has for each slice the raw sums that sparsegram.Centre takes. A warp takes a slice of one column's
// values, and a tile of its sums, which are in shared memory. It adds one row at a time, whose columns are distinct, so no two lanes add to one address.
KERNEL(sparse_column_products, 128, 6, GramRows g, int64_t slices, int64_t tile, double* partials) {
  constexpr int kAhead = 4;  // rows that are loaded together
  int64_t col = warp_in_grid() / slices, slice = warp_in_grid() % slices, low = blockIdx.y * tile, high = lesser(low + tile, col + 1);
  if (col >= g.x.cols || low > col) return;
  int64_t first = g.lower_bound(col, g.first), last = g.lower_bound(col, g.end), share = ceil_div(last - first, 32 * slices) * 32;
  int64_t begin = first + slice * share, end = lesser(begin + share, last);
  if (begin >= end) return;
  double *sums = dynamic_shared<double>() + warp_in_block() * tile, *out = partials + (slice * g.x.cols + col) * (g.sides + g.x.cols);
  for (int i = lane_in_warp(); i < high - low; i += 32) sums[i] = 0;
  __syncwarp();
  for (int64_t p = begin + lane_in_warp(); p - lane_in_warp() < end; p += 32) {
    bool counts = p < end;
    int64_t row = counts ? g.columns.indices[p] : 0;
    double factor = counts ? g.weights.at(row) * g.shifted(g.columns, p, col) : 0;
    int start = counts ? g.x.offsets[row] - g.x.first : 0, stop = counts ? g.x.offsets[row + 1] - g.x.first : 0;
    for (int t = 0; low == 0 && t < g.sides; t++) {
      double sum = warp_sum<32>(counts && t > 0 ? factor * (g.targets[row * (g.sides - 1) + t - 1] - g.target_origin[t - 1]) : factor);
      if (lane_in_warp() == 0) out[t] += sum;
    }
    // Reads this lane's entry of a row, from a position on. Its column is high if there is none in the lower triangle.
    auto read = [&](int64_t from, int64_t to, double& value) {
      int64_t other = from + lane_in_warp() < to ? lesser<int64_t>(g.x.indices[g.x.first + from + lane_in_warp()], high) : high;
      value = other >= low && other < high ? g.shifted(g.x, g.x.first + from + lane_in_warp(), other) : 0;
      return int(other);
    };
    for (int lane = 0; lane < 32 && p - lane_in_warp() + lane < end; lane += kAhead) {
      int starts[kAhead], stops[kAhead], others[kAhead];
      double values[kAhead];
#pragma unroll
      for (int i = 0; i < kAhead; i++) {
        starts[i] = __shfl_sync(kFullMask, start, lane + i), stops[i] = __shfl_sync(kFullMask, stop, lane + i);
        others[i] = read(starts[i], stops[i], values[i]);
      }
#pragma unroll
      for (int i = 0; i < kAhead; i++) {
        double own = __shfl_sync(kFullMask, factor, lane + i);
        for (int64_t next = int64_t(starts[i]) + 32;; next += 32) {
          if (others[i] >= low && others[i] < high) sums[others[i] - low] = fma(own, values[i], sums[others[i] - low]);
          if (next >= stops[i] || __any_sync(kFullMask, others[i] == high)) break;
          others[i] = read(next, stops[i], values[i]);
        }
        __syncwarp();
      }
    }
  }
  for (int i = lane_in_warp(); i < high - low; i += 32) out[g.sides + low + i] += sums[i];
}
