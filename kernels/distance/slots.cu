// Lays rows out by cell, as slots.cuh describes.
#include "../internal/input/rows.cuh"
#include "slots.cuh"

constexpr int kMaxCells = 256;

// What place_origins writes.
struct CellPlan {
  double* anchors;  // one of the centres for each cell, which takes the rows that are nearest to it
  double* origins;
  float* origins32;   // the same values, or null for float64 rows
  unsigned* crowded;  // from zero: the anchors that are far nearer to another centre than to any present origin
};

constexpr int kPlanThreads = 256, kPlanQuads = kPlanThreads / 4;

// The least squared distance from one of the centres to any of some vectors, among those that count.
template <class Counts>
DEVICE double least_distance(const Rows& vectors, const double* centers, int64_t center, Counts counts) {
  __shared__ double leasts[kPlanThreads / 32];
  double least = INFINITY;
  for (int64_t first = 0; first < vectors.count; first += kPlanQuads) {
    double distance = vectors.distance(first + threadIdx.x / 4, centers, center);
    if (first + threadIdx.x / 4 < vectors.count && counts(distance)) least = lesser(least, distance);
  }
  least = warp_reduce<32>(least, [](double a, double b) { return lesser(a, b); });
  if (lane_in_warp() == 0) leasts[warp_in_block()] = least;
  __syncthreads();
  for (double other : leasts) least = lesser(least, other);
  __syncthreads();
  return least;
}

// Plans a cell with each block, around evenly spaced centres. Its origin is the mean of the centres near its anchor, which
// in many columns is much nearer to all of them than the anchor is.
KERNEL(place_origins, kPlanThreads, 1, Rows centers, Rows present_origins, CellPlan plan) {
  constexpr double kCrowded = 8 * 8, kNear = 2 * 2;  // ratios of squared distances
  __shared__ bool is_near[kPlanQuads];
  auto* values = static_cast<const double*>(centers.values);
  int64_t cols = centers.cols, anchor = blockIdx.x * centers.count / gridDim.x, own = blockIdx.x * cols;
  double spacing = least_distance(centers, values, anchor, [](double distance) { return distance > 0; });
  double from_origin = least_distance(present_origins, values, anchor, [](double) { return true; });
  if (threadIdx.x == 0 && kCrowded * spacing < from_origin) atomicAdd(plan.crowded, 1u);

  int near = 0;
  for (int64_t first = 0; first < centers.count; first += kPlanQuads) {
    double distance = centers.distance(first + threadIdx.x / 4, values, anchor);
    if (lane_in_quad() == 0) is_near[threadIdx.x / 4] = first + threadIdx.x / 4 < centers.count && !(distance > kNear * spacing);
    __syncthreads();
    u64 members = __ballot_sync(kFullMask, is_near[lane_in_warp()]) | u64(__ballot_sync(kFullMask, is_near[32 + lane_in_warp()])) << 32;
    near += __popcll(members);
    for (int64_t col = threadIdx.x; col < cols; col += kPlanThreads) {
      double sum = first > 0 ? plan.origins[own + col] : 0;
      for (u64 left = members; left != 0; left &= left - 1) sum += values[(first + __ffsll(left) - 1) * cols + col];
      plan.origins[own + col] = sum;
    }
    __syncthreads();
  }
  for (int64_t col = threadIdx.x; col < cols; col += kPlanThreads) {
    double mean = plan.origins[own + col] / near;
    if (plan.origins32) mean = plan.origins32[own + col] = fabs(mean) < 1e38 ? mean : 0;
    plan.origins[own + col] = mean, plan.anchors[own + col] = values[anchor * cols + col];
  }
}

// Pairs each row with its cell, for the sort. A row that no origin won goes to the last.
KERNEL(key_by_cell, 256, 1, const int* nearest, int64_t count, int64_t cells, u64* keys, int* rows) {
  grid_stride(count, [&](int64_t row) { keys[row] = lesser<int64_t>(nearest[row], cells - 1), rows[row] = row; });
}

// Scatters rows that are sorted by cell into slots, with padding after each cell. The slots that are left over pad the last.
KERNEL(fill_slots, 256, 1, const int* sorted_rows, const unsigned* sizes, int64_t cells, int64_t slots, int* slot_rows, int* band_cells) {
  __shared__ int starts[kMaxCells], padded_starts[kMaxCells];
  if (warp_in_block() == 0) {
    for (int cell = lane_in_warp(), rows = 0, padded_rows = 0; cell < kMaxCells; cell += 32) {
      int size = sizes[cell], padded = (size + kBandSlots - 1) / kBandSlots * kBandSlots;
      starts[cell] = rows + warp_exclusive_sum(size), padded_starts[cell] = padded_rows + warp_exclusive_sum(padded);
      rows += warp_sum<32>(size), padded_rows += warp_sum<32>(padded);
    }
  }
  __syncthreads();
  grid_stride(slots, [&](int64_t slot) {
    int cell = 0;
    for (int step = kMaxCells / 2; step > 0; step /= 2)
      if (cell + step < cells && padded_starts[cell + step] <= slot) cell += step;
    int64_t place = slot - padded_starts[cell];
    slot_rows[slot] = place < sizes[cell] ? sorted_rows[starts[cell] + place] : -1;
    if (slot % kBandSlots == 0) band_cells[slot / kBandSlots] = cell;
  });
}

// Points each band at its cell's copy of the centres, for ring.cuh.
KERNEL(span_bands, 256, 1, Slots slots, int64_t bands, QuantizedCenters centers, CenterSpan* spans) {
  grid_stride(bands, [&](int64_t band) { spans[band] = {int(first_center(centers, slots.cells[band])), int(centers.count)}; });
}
