// Builds the kd-tree of tree.cuh from the top down, with one sort for each level of binary splits.
//
// At each level the order is cut into aligned runs, whose length is a power of two, and each run is sorted so that its
// halves lie apart. The sort key is the run's number and then a short, lossy code for a row's position along the run's
// widest column. Boxes are measured afterwards, so a poor split costs time but never changes a result.
#include "../internal/input/lanes.cuh"
#include "../internal/launch/random.cuh"
#include "tree.cuh"

// The rows as the tree holds them.
struct Points {
  Rows rows;
  double* inverse_norms;  // of each row under the cosine, and otherwise null

  DEVICE double at(int64_t row, int col) const {
    double v = rows.at(row * rows.cols + col);
    return inverse_norms ? __dmul_rn(v, inverse_norms[row]) : v;
  }
};

// How one run is split: by lexicographic order on its columns, widest first. Later columns break the ties of discrete
// data, which would otherwise leave both halves spread over the whole box.
struct Split {
  u64 columns;  // four bits each, from the lowest
  int64_t pivot;  // a row near the cut

  // A 24-bit code that rises with a row's position relative to the pivot. It holds the first column in which they
  // differ, and the difference as a float with eight bits of fraction. So it is finest near the cut, whatever the
  // data's offset, units and outliers.
  DEVICE unsigned code(const Points& points, int row) const {
    constexpr unsigned kLevelWithPivot = 1u << 23;
    for (int rank = 0; rank < points.rows.cols; rank++) {
      int col = columns >> 4 * rank & 15;
      if (double difference = points.at(row, col) - points.at(pivot, col); difference != 0) {
        unsigned size = (kMaxCols - 1 - rank) << 19 | __double_as_longlong(fabs(difference)) >> 44;
        return difference < 0 ? kLevelWithPivot - size : kLevelWithPivot + size;
      }
    }
    return kLevelWithPivot;
  }
};

// The rows in their order so far, in runs of 2^run_bits.
struct Runs {
  int* order;
  int64_t count, run_bits;
  Split* splits;  // by run
};

// Lists the rows in order. Under the cosine it finds their norms, and gives the sort key 1 to those that have no direction.
KERNEL(tree_list_rows, 256, 1, Points points, int* order, u64* keys) {
  const Rows& rows = points.rows;
  grid_stride(rows.count, [&](int64_t row) { order[row] = row; });
  if (!points.inverse_norms) return;
  each_quad(rows.count, [&](int64_t row) {
    bool in_range = row < rows.count;
    double inverse = rows.typed([&](auto* x) { return inverse_norm(Vector(x, rows.cols, in_range ? row : 0, in_range)); });
    if (in_range && lane_in_quad() == 0) points.inverse_norms[row] = inverse, keys[row] = inverse == 0;
  });
}

// A warp for each run ranks its columns by their variance over a stratified sample, and picks its pivot.
KERNEL(tree_choose_splits, 128, 1, Points points, Runs runs) {
  constexpr int kEach = 4, kSampled = 32 * kEach;
  int64_t run = thread_in_grid() / 32, first = run << runs.run_bits, full = int64_t(1) << runs.run_bits;
  int64_t length = lesser(full, runs.count - first);
  if (length <= 0) return;
  int lane = lane_in_warp(), cols = points.rows.cols, sample[kEach];
#pragma unroll
  for (int i = 0; i < kEach; i++)
    sample[i] = runs.order[first + ((kEach * lane + i) * length + (splitmix64(first + lane, i) >> 40) * length / (1 << 24)) / kSampled];

  double variance = 0;  // of the column that has this lane's number
  for (int col = 0; col < cols; col++) {
    double origin = points.at(runs.order[first], col), sum = 0, squares = 0;
#pragma unroll
    for (int i = 0; i < kEach; i++) {
      double offset = points.at(sample[i], col) - origin;
      sum += offset, squares += offset * offset;
    }
    sum = warp_sum<32>(sum), squares = warp_sum<32>(squares);
    if (lane == col) variance = squares - sum / kSampled * sum;
  }
  // Returns how many of the first `count` lanes have a lesser value, or an equal one and a lower number.
  auto rank_among = [&](int count, auto value) {
    int rank = 0;
    for (int other = 0; other < count; other++) {
      auto theirs = __shfl_sync(kFullMask, value, other);
      rank += theirs < value || (theirs == value && other < lane);
    }
    return rank;
  };
  int rank = rank_among(cols, -variance);
  Split split{warp_sum<32>(lane < cols ? u64(lane) << 4 * rank : 0), __shfl_sync(kFullMask, sample[0], 16)};

  // The pivot is the sample's quantile at the cut, as judged from a first guess.
  if (rank_among(32, split.code(points, sample[0])) == lesser<int64_t>(16 * full / length, 31)) runs.splits[run] = {split.columns, sample[0]};
}

KERNEL(tree_sort_keys, 256, 1, Points points, Runs runs, u64* keys) {
  grid_stride(runs.count, [&](int64_t place) {
    int64_t run = place >> runs.run_bits;
    keys[place] = u64(run) << 24 | runs.splits[run].code(points, runs.order[place]);
  });
}

constexpr int kShortRun = 4096;

// Sorts runs of up to kShortRun rows by their codes, in one launch where a radix sort takes many: a bitonic sort in shared memory.
KERNEL(tree_sort_short_runs, 512, 2, Points points, Runs runs) {
  __shared__ u64 keys[kShortRun];
  int64_t first = int64_t(blockIdx.x) * kShortRun;
  int run_rows = 1 << runs.run_bits, count = lesser<int64_t>(runs.count - first, kShortRun), padded = (count + run_rows - 1) & -run_rows;
  int* order = runs.order + first;
  for (int i = threadIdx.x; i < padded; i += blockDim.x)
    keys[i] = i < count ? u64(runs.splits[(first + i) >> runs.run_bits].code(points, order[i])) << 32 | order[i] : ~u64(0);
  for (int size = 2; size <= run_rows; size *= 2) {
    for (int stride = size / 2; stride > 0; stride /= 2) {
      __syncthreads();
      for (int pair = threadIdx.x; pair < padded / 2; pair += blockDim.x) {
        // A merge's first step compares mirror images, so that every sequence may be ascending.
        int low = 2 * pair - (pair & (stride - 1)), high = low ^ (2 * stride == size ? size - 1 : stride);
        if (u64 a = keys[low], b = keys[high]; b < a) keys[low] = b, keys[high] = a;
      }
    }
  }
  __syncthreads();
  for (int i = threadIdx.x; i < count; i += blockDim.x) order[i] = int(keys[i]);
}

// A warp for each leaf, even an empty one, copies its rows and measures its box.
KERNEL(tree_fill_leaves, 128, 1, Points points, const int* order, const int* undirected, Tree tree) {
  int64_t place = thread_in_grid();
  grid_stride(tree.undirected, [&](int64_t i) { tree.rows[tree.past_leaves() + i] = undirected[i]; });
  int node = Tree::first_at(tree.depth) + place / kLeafRows, row = place < tree.count ? order[place] : kNoRow;
  bool stored = place < tree.past_leaves();
  if (stored) tree.rows[place] = row;
  int least = warp_min(row);
  if (lane_in_warp() == 0) tree.least_rows[node] = least;
  for (int col = 0; col < tree.width; col++) {
    double v = row == kNoRow ? NAN : col < points.rows.cols ? points.at(row, col) : 0;
    if (stored) tree.points[tree.point_offset(place, col)] = v;
    double low = warp_min(row == kNoRow ? INFINITY : v), high = -warp_min(row == kNoRow ? INFINITY : -v);
    if (lane_in_warp() == 0) tree.box(node)[8 * col] = low, tree.box(node)[8 * col + 4] = high;
  }
}

// Gives each node of a level the box around its children's, and the least of their rows.
KERNEL(tree_join_boxes, 256, 1, Tree tree, int64_t level) {
  grid_stride(tree.width << 2 * level, [&](int64_t i) {
    int node = Tree::first_at(level) + i / tree.width, col = i % tree.width;
    const double* sides = tree.box(4 * node + 1) + 8 * col;
    const int* least = tree.least_rows + 4 * node + 1;
    tree.box(node)[8 * col] = lesser(lesser(sides[0], sides[1]), lesser(sides[2], sides[3]));
    tree.box(node)[8 * col + 4] = greater(greater(sides[4], sides[5]), greater(sides[6], sides[7]));
    if (col == 0) tree.least_rows[node] = lesser(lesser(least[0], least[1]), lesser(least[2], least[3]));
  });
}
