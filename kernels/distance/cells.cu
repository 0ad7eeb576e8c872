// Distances from rows to the origins of the cells that robust.Survey chose, in float64.
#include "../internal/input/rows.cuh"

constexpr int kOriginGroup = 8;

struct CellOrigins {
  const double* scaled;  // [group][col][kOriginGroup]: the origins times scale, and then copies of the first
  int64_t count;
  double scale;

  // The squared, scaled distances from a row, times its factor if there are any, to one group of origins.
  DEVICE void measure(double (&sums)[kOriginGroup], const Rows& rows, int64_t row, const double* factors, int group) const {
    const double2* origins = reinterpret_cast<const double2*>(scaled + group * rows.cols * kOriginGroup);
    double factor = factors ? factors[row] : 1;
#pragma unroll
    for (double& sum : sums) sum = 0;
    rows.typed([&](auto* values) {
      bool aligned = rows_aligned(values, rows.cols);
      for (int64_t first = 0; first < rows.cols; first += 4) {
        decltype(*values + 0) four[4];
        load_four(four, values + row * rows.cols + first, rows.cols - first, aligned);
#pragma unroll
        for (int i = 0; i < 4; i++) {
          if (first + i >= rows.cols) break;
          double x = __dmul_rn(__dmul_rn(four[i], factor), scale);
#pragma unroll
          for (int j = 0; j < kOriginGroup; j += 2) {
            double2 two = __ldg(origins++);
            sums[j] = fma(x - two.x, x - two.x, sums[j]), sums[j + 1] = fma(x - two.y, x - two.y, sums[j + 1]);
          }
        }
      }
    });
  }
};

// Sets cells[i] to the nearest origin to row i, or to row list[i] if there is a list.
KERNEL(nearest_origins, 256, 4, Rows rows, const int* list, const double* factors, CellOrigins origins, u64* cells) {
  grid_stride(rows.count, [&](int64_t i) {
    double least = INFINITY, sums[kOriginGroup];
    int nearest = 0;
    for (int first = 0; first < origins.count; first += kOriginGroup) {
      origins.measure(sums, rows, list ? list[i] : i, factors, first / kOriginGroup);
#pragma unroll
      for (int j = 0; j < kOriginGroup; j++)
        if (sums[j] < least) least = sums[j], nearest = first + j;
    }
    cells[i] = nearest;
  });
}

// Writes the scaled distances, [row][origin], capped so that they stay finite. The grid's y is the group of origins.
KERNEL(origin_distances, 256, 4, Rows rows, const double* factors, CellOrigins origins, float* distances) {
  grid_stride(rows.count, [&](int64_t row) {
    double sums[kOriginGroup];
    origins.measure(sums, rows, row, factors, blockIdx.y);
#pragma unroll
    for (int j = 0; j < kOriginGroup; j++)
      if (int cell = blockIdx.y * kOriginGroup + j; cell < origins.count) distances[row * origins.count + cell] = lesser(1e37, sqrt(sums[j]));
  });
}
