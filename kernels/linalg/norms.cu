// The squared length of each row, to the same bits as on the CPU.
#include "../internal/input/lanes.cuh"

// The twin of simd.SquaredDistance from one centre, a quad to a row.
KERNEL(distances_from_center, 256, 3, Rows x, const double* center, Output out) {
  each_quad(x.count, [&](int64_t row) {
    double squared = x.distance(row, center, 0);
    if (row < x.count && lane_in_quad() == 0) out.put(row, squared);
  });
}
