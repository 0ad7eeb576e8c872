// Each row's mean distances to the clusters: a segmented reduction, in the order that ops.Pairwise defines.
//
// A tile finishes the clusters that lie within one panel. Of those that may cross a panel's edges it leaves the partial
// sums, which carry_sums then adds in order. So there are no float atomics, and no table of rows x clusters.
#include "tile.cuh"

struct Means {
  const int32_t* starts;  // of each cluster, and then the number of rows
  const int32_t* firsts;  // the cluster of each panel's first row
  double* own;
  u64* nearest;     // the bits of a float64 that is not negative, which order as it does
  double* carried;  // each row's sum so far over the cluster that it has reached
  double2* edges;   // by block, side and row: the sums over the panel's first cluster, and over a later one that goes on past it

  // Takes a row's sum over the whole cluster [start, end).
  DEVICE void finish(int row, int start, int end, double sum, double& least) const {
    bool is_own = start <= row && row < end;
    double mean = sum / greater(end - start - is_own, 1);
    if (is_own)
      own[row] = mean;
    else
      least = lesser(least, mean);
  }

  DEVICE void offer(int row, double least) const {
    if (least < INFINITY) atomicMin(&nearest[row], u64(__double_as_longlong(least)));
  }
};

template <Term term>
DEVICE void sum_tile(const Panels& panels, Band band, const Means& means) {
  constexpr int kStride = kPanel + 1;  // odd, so that neither rows nor columns have bank conflicts
  __shared__ union {
    Stages stages;
    double distances[kPanel * kStride];
  } shared;
  if (band.later_panel() < band.panel()) return;
  Sums keys = tile_keys<term>(panels, band, shared.stages, 0);
#pragma unroll
  for (int i = 0; i < kOwn * kOwn; i++) {
    double key = keys.of[i / kOwn][i % kOwn];
    shared.distances[own_row(0, i / kOwn) * kStride + own_row(1, i % kOwn)] = term == kSquared && !panels.inverse_norms ? sqrt(key) : key;
  }
  __syncthreads();

  // A thread for each row of each side walks along the other side's panel.
  int side = threadIdx.x / kPanel, i = threadIdx.x % kPanel;
  if (side > (band.later_panel() != band.panel())) return;
  int row = (side ? band.later_panel() : band.panel()) * kPanel + i, other = side ? band.panel() : band.later_panel();
  if (row >= panels.rows) return;
  const double* distance = shared.distances + (side ? i : i * kStride);
  int stride = side ? kStride : 1, start = other * kPanel, panel_end = lesser<int>(start + kPanel, panels.rows);
  double2 edge = {0, 0};
  double least = INFINITY;
  for (const int32_t* next = means.starts + means.firsts[other] + 1; start < panel_end; start = *next++) {
    double sum = 0;
#pragma unroll 8
    for (int left = lesser(*next, panel_end) - start; left > 0; left--, distance += stride) sum += *distance;
    if (start == other * kPanel)
      edge.x = sum;
    else if (*next > panel_end)
      edge.y = sum;
    else
      means.finish(row, start, *next, sum, least);
  }
  means.edges[int64_t(blockIdx.x) * 2 * kPanel + threadIdx.x] = edge;
  means.offer(row, least);
}

KERNEL(sum_tiles_squared, kThreads, 2, Panels panels, Band band, Means means) { sum_tile<kSquared>(panels, band, means); }
KERNEL(sum_tiles_absolute, kThreads, 2, Panels panels, Band band, Means means) { sum_tile<kAbsolute>(panels, band, means); }

// Adds up the edges that a band left, with a thread for each row from the band's first. A later row has met the band's
// panels, and one of the band's own has met all that remained.
KERNEL(carry_sums, kPanel, 1, int64_t rows, Band band, Means means) {
  constexpr int kAhead = 16;  // panels whose loads are in flight together
  int panel = band.first + blockIdx.x, row = panel * kPanel + threadIdx.x;
  if (row >= rows) return;
  int end = blockIdx.x < band.count ? ceil_div(rows, kPanel) : band.first + band.count;
  double sum = means.carried[row], least = INFINITY;
  for (int first = band.first; first < end; first += kAhead) {
    double2 edges[kAhead];
    int starts[kAhead], ends[kAhead];
#pragma unroll
    for (int i = 0; i < kAhead; i++) {
      int other = lesser(first + i, end - 1), cluster = means.firsts[other];
      edges[i] = means.edges[(band.block_of(lesser(panel, other), greater(panel, other)) * 2 + (other < panel)) * kPanel + threadIdx.x];
      starts[i] = means.starts[cluster], ends[i] = means.starts[cluster + 1];
    }
#pragma unroll
    for (int i = 0; i < kAhead; i++) {
      if (first + i >= end) break;
      sum += edges[i].x;
      if (ends[i] <= (first + i + 1) * kPanel) {
        means.finish(row, starts[i], ends[i], sum, least);
        sum = edges[i].y;
      }
    }
  }
  means.carried[row] = sum;
  means.offer(row, least);
}
