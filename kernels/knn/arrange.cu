// Orders the rows of an index that has several cells, or copies of rows. Sorting by a hash of the values both shuffles the
// rows and brings copies together, in increasing order. A stable sort by cell follows, which leaves out all but the first copy.
#include "../internal/launch/random.cuh"
#include "search.cuh"
#include "shuffle.cuh"

constexpr int kNoCell = 255;  // robust.MaxCells

KERNEL(inverse_row_norms, 256, 2, Rows rows, double* inverse_norms) {
  each_quad(rows.count, [&](int64_t row) {
    double inverse = inverse_norm(AnyVector(rows, row, row < rows.count));
    if (row < rows.count && lane_in_quad() == 0) inverse_norms[row] = inverse;
  });
}

KERNEL(shuffle_rows, 256, 4, int64_t count, int* order) {
  grid_stride(count, [&](int64_t i) { order[i] = shuffled(i, count); });
}

// Also checks the values, since quantising will see only first copies.
KERNEL(hash_rows, 256, 4, Index index, u64* hashes, int* order, double limit, unsigned* unusable) {
  each_quad(index.rows.count, [&](int64_t row) {
    AnyVector x(index.rows, row, row < index.rows.count);
    double factor = x.cols > 0 ? index.factor_of(row) : 0;
    u64 hash = 0;
#pragma unroll 4
    for (int64_t col = 4 * lane_in_quad(); col < x.cols; col += 16) {
      double values[4];
      x.load(values, col);
#pragma unroll
      for (int i = 0; i < 4; i++) {
        if (!(fabs(values[i]) <= limit)) *unusable = 1;
        hash += splitmix64(__double_as_longlong(__dmul_rn(values[i], factor) + 0.0), col + i);  // adding zero turns -0 into 0
      }
    }
    hash = warp_sum<4>(hash);
    if (x.cols > 0 && lane_in_quad() == 0) hashes[row] = factor == 0 ? splitmix64(0, row) : hash, order[row] = row;
  });
}

// Rows with no direction are not copies: under the cosine they are as far from each other as from any row.
DEVICE bool are_copies(const Index& index, int a, int b) {
  double of_a = index.factor_of(a), of_b = index.factor_of(b);
  bool equal = of_a != 0 && of_b != 0 && a < b;
  for (int64_t col = 0; equal && col < index.rows.cols; col += 4) {
    double x[4], y[4];
    AnyVector(index.rows, a).load(x, col), AnyVector(index.rows, b).load(y, col);
#pragma unroll
    for (int i = 0; i < 4; i++) equal &= __dmul_rn(x[i], of_a) == __dmul_rn(y[i], of_b);
  }
  return equal;
}

// Links each row to the next in the order if that is a copy, which then gets no cell. A collision of hashes can only cut a chain.
KERNEL(link_copies, 256, 4, Index index, const int* order, u64* cells) {
  grid_stride(index.rows.count, [&](int64_t i) {
    bool linked = i + 1 < index.rows.count && are_copies(index, order[i], order[i + 1]);
    index.next_copies[order[i]] = linked ? order[i + 1] : -1;
    if (linked) cells[i + 1] = kNoCell;
  });
}
