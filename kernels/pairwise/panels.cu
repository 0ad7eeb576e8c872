// Packing rows into panels, and the keys of listed pairs.
#include "panels.cuh"

// Packs a block of rows that starts at row first. Row i goes to places[i], or to i if that is null. It raises *greatest
// to the bits of the greatest magnitude, where NaN is above all others.
KERNEL(pack_panels, 256, 1, Rows block, int64_t first, const int32_t* places, Panels panels, u64* greatest) {
  u64 most = 0;
  each_quad(block.count, [&](int64_t row) {
    block.typed([&](auto* values) {
      Vector x(values, block.cols, row, row < block.count);
      double scale = panels.inverse_norms ? inverse_norm(x) : 1;
      if (row >= block.count) return;
      int64_t place = places ? places[first + row] : first + row;
      if (panels.inverse_norms && lane_in_quad() == 0) panels.inverse_norms[place] = scale;
      for (int col = lane_in_quad(); col < block.cols; col += 4) {
        double v = x.values[col];
        most = greater(most, u64(__double_as_longlong(v)) << 1 >> 1);
        panels.at(place, panels.first_step(col % kLanes) + col / kLanes) = v * scale;
      }
    });
  });
  warp_atomic_max(greatest, most);
}

KERNEL(scale_panels, 256, 1, double* values, int64_t count, double scale) {
  grid_stride(count, [&](int64_t i) { values[i] *= scale; });
}

// One pair's sum over Count lanes from the first.
template <Term term, int Count>
DEVICE double sum_lanes(const Panels& panels, const double* a, const double* b, int first) {
  if constexpr (Count > 1) {
    double sum = 0;
#pragma unroll 1
    for (int half = 0; half < 2; half++) sum += sum_lanes<term, Count / 2>(panels, a, b, first + half * Count / 2);
    return sum;
  } else {
    double sum = 0;
#pragma unroll 4
    for (int64_t step = panels.first_step(first); step < panels.first_step(first + 1); step++)
      sum = add_term<term>(sum, a[step * kPanel], b[step * kPanel]);
    return sum;
  }
}

template <Term term>
DEVICE double pair_key(const Panels& panels, int64_t a, int64_t b) {
  double sum = sum_lanes<term, kLanes>(panels, &panels.at(a, 0), &panels.at(b, 0), 0);
  return panels.key<term>(sum, panels.has_direction(a) && panels.has_direction(b));
}

// listed and keys are rows x k.
KERNEL(listed_keys, 256, 1, Panels panels, Term term, const int32_t* listed, int64_t k, double* keys) {
  grid_stride(panels.rows * k, [&](int64_t i) {
    keys[i] = term == kSquared    ? pair_key<kSquared>(panels, i / k, listed[i])
              : term == kAbsolute ? pair_key<kAbsolute>(panels, i / k, listed[i])
                                  : pair_key<kProduct>(panels, i / k, listed[i]);
  });
}
