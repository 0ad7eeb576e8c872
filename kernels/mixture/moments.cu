// The sums of a Gaussian mixture's maximisation step: each component's weighted moments of the rows, about a centre of its own.
//
// A warp has one component, one square of its products, and one slice of the rows. It lists the rows whose weight is not zero, a chunk
// at a time, and takes those four at a time, one for each thread of a quad. It adds to its slice's own sums, so there are no atomics.
#include "../linalg/mma_f64.cuh"

constexpr int kChunkRows = 256, kWarps = 4;  // as in moments.go

struct ComponentSums {
  const double* weights;  // components x weight_stride
  const double* centers;  // components x cols
  double* partials;       // slices x components x stride, where each part is as in ops.MixtureMoments
  int64_t components, weight_stride, stride, slices;
  int64_t squares;  // of each component: those on and below the diagonal, or without products those on it
};

// The columns that a thread reads, Run in a row, and their centres. Past the end both are zero.
template <int Run>
struct ThreadColumns {
  int first, count;
  double centers[Run];

  DEVICE ThreadColumns(int square, const double* center, int64_t cols)
      : first((8 * square + quad_in_warp()) * Run), count(lesser<int64_t>(Run, cols - first)) {
#pragma unroll
    for (int i = 0; i < Run; i++) centers[i] = i < count ? center[first + i] : 0;
  }

  template <class T>
  DEVICE void load(T (&to)[4], const T* row, bool aligned) const {
    load_four(to, row + first, count, Run == 4 && aligned);
  }
};

// Lists the chunk's rows that have weight, and pads the list to a multiple of four with rows that have none.
DEVICE int list_rows(int* list, double* listed_weights, const double* weights, int rows) {
  double own[kChunkRows / 32];
#pragma unroll
  for (int i = 0; i < kChunkRows / 32; i++) own[i] = 32 * i + lane_in_warp() < rows ? weights[32 * i + lane_in_warp()] : 0;
  int count = 0;
  __syncwarp();
#pragma unroll
  for (int i = 0; i < kChunkRows / 32; i++) {
    unsigned kept = __ballot_sync(kFullMask, own[i] != 0);
    int place = count + __popc(kept & ((1u << lane_in_warp()) - 1));
    if (own[i] != 0) list[place] = 32 * i + lane_in_warp(), listed_weights[place] = own[i];
    count += __popc(kept);
  }
  if (lane_in_warp() < (-count & 3)) list[count + lane_in_warp()] = 0, listed_weights[count + lane_in_warp()] = 0;
  __syncwarp();
  return count;
}

// Adds one square, of 8 Run columns a side, to a slice's sums for one component. A square on the diagonal also has the lower moments.
// Without Products it has only those, and the squares of the columns.
template <int Run, bool Products, bool Diagonal>
DEVICE void add_square(const Rows& x, const ComponentSums& s, int64_t slice, int64_t k, int down, int across, int* list, double* weights) {
  // Products are in pairs of fragments. On the diagonal, pair (m, n) is the transpose of pair (n, m), so only one is computed.
  constexpr int kPairs = Run / 2;
  ThreadColumns<Run> left(down, s.centers + k * x.cols, x.cols), right(across, s.centers + k * x.cols, x.cols);
  double mass = 0, sums[Run] = {}, squares[Run] = {}, products[kPairs][kPairs][2][2][2] = {};
  bool aligned = rows_aligned(x.values, x.cols);
  for (int64_t first = slice * kChunkRows; first < x.count; first += s.slices * kChunkRows) {
    int count = list_rows(list, weights, s.weights + k * s.weight_stride + first, lesser<int64_t>(kChunkRows, x.count - first));
    if (count == 0) continue;
    x.typed([&](auto* values) {
      decltype(+*values) left_values[4] = {}, right_values[4];
      auto load = [&](int next) {
        auto* row = values + (first + list[next + lane_in_quad()]) * x.cols;
        right.load(right_values, row, aligned);
        if (!Diagonal) left.load(left_values, row, aligned);
      };
      load(0);
      for (int next = 0; next < count; next += 4) {
        double weight = weights[next + lane_in_quad()], a[kPairs][2], b[kPairs][2];
#pragma unroll
        for (int i = 0; i < Run; i++) {
          double deviation = right_values[i] - right.centers[i], weighted = weight * (Diagonal ? deviation : left_values[i] - left.centers[i]);
          a[i / 2][i % 2] = weighted, b[i / 2][i % 2] = deviation;
          if (Diagonal) sums[i] += weighted;
          if (!Products) squares[i] = fma(weighted, deviation, squares[i]);
        }
        if (Diagonal) mass += weight;
        if (next + 4 < count) load(next + 4);  // which the products give time to arrive
#pragma unroll
        for (int i = 0; Products && i < kPairs * kPairs; i++)
          if (!Diagonal || i / kPairs >= i % kPairs) mma_doubles(products[i / kPairs][i % kPairs], a[i / kPairs], b[i % kPairs]);
      }
    });
  }

  double *out = s.partials + (slice * s.components + k) * s.stride, *second = out + 1 + x.cols;
  if (Diagonal) mass = warp_sum<4>(mass);
  if (down == 0 && lane_in_warp() == 0) out[0] += mass;
#pragma unroll
  for (int m = 0; m < Run; m++) {
    int64_t col = left.first + m;
    double sum = Diagonal ? warp_sum<4>(sums[m]) : 0, square = Products ? 0 : warp_sum<4>(squares[m]);
    if (col >= x.cols) continue;
    if (Diagonal && lane_in_quad() == 0) out[1 + col] += sum;
    if (!Products && lane_in_quad() == 0) second[col] += square;
#pragma unroll
    for (int i = 0; Products && i < 2 * Run; i++) {
      int n = i % Run;
      int64_t other = (8 * across + 2 * lane_in_quad()) * Run + i;
      bool is_owned = !Diagonal || (m / 2 == n / 2 ? other <= col : m / 2 > n / 2 && other < x.cols);
      if (is_owned) second[greater(col, other) * x.cols + lesser(col, other)] += products[m / 2][n / 2][m % 2][n % 2][i / Run];
    }
  }
}

template <int Run, bool Products>
DEVICE void add_moments(const Rows& x, const ComponentSums& s) {
  __shared__ int lists[kWarps][kChunkRows];
  __shared__ double weights[kWarps][kChunkRows];
  int64_t part = warp_in_grid() / s.squares, k = part % s.components, slice = part / s.components;
  int down = 0, across = warp_in_grid() % s.squares, warp = warp_in_block();
  if (slice >= s.slices) return;
  if constexpr (Products && Run == 4) {  // the narrow kernel has only one square
    while (across > down) across -= ++down;
    if (across < down) return add_square<Run, true, false>(x, s, slice, k, down, across, lists[warp], weights[warp]);
  }
  add_square<Run, Products, true>(x, s, slice, k, across, across, lists[warp], weights[warp]);
}

KERNEL(mixture_moments_narrow, 128, 5, Rows x, ComponentSums sums) { add_moments<2, true>(x, sums); }
KERNEL(mixture_moments_full, 128, 3, Rows x, ComponentSums sums) { add_moments<4, true>(x, sums); }
KERNEL(mixture_moments_diagonal, 128, 5, Rows x, ComponentSums sums) { add_moments<4, false>(x, sums); }

// Adds up the rows of partials, with a team of lanes for each column. A team is a power of two up to 32.
KERNEL(mixture_add_slices, 256, 4, const double* partials, int64_t slices, int64_t length, int64_t team, double* totals) {
  int64_t col = thread_in_grid() / team, lane = thread_in_grid() % team;
  double sum = 0;
  int count = col < length ? (slices - lane + team - 1) / team : 0;
#pragma unroll 16
  for (int i = 0; i < count; i++) sum += partials[(lane + i * team) * length + col];
  for (int distance = 1; distance < team; distance *= 2) sum += __shfl_xor_sync(kFullMask, sum, distance);
  if (col < length && lane == 0) totals[col] = sum;
}
