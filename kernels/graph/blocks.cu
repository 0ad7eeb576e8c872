// ops.Blocks: the dense algebra of a block eigensolver's long vectors. The products are on the float64 tensor cores, whose chains
// of fused multiply-adds are those of the CPU. They are bound by memory, so a warp reads its operands straight from there.
#include "../internal/launch/random.cuh"
#include "../linalg/mma_f64.cuh"

constexpr int kThreads = 128;
constexpr int kTile = 32, kFragments = kTile / 8;  // the side of a warp's results
constexpr int64_t kSumRun = 256;                   // ops.SumRun

struct Blocks {
  double* values;  // block after block, each vertices x width
  const double* degrees;
  int64_t vertices, width;

  DEVICE double* block(int64_t number) const { return values + number * vertices * width; }
};

// A warp's results: the tile of a matrix that begins at (row, col).
struct Tile {
  double sums[kFragments][kFragments][2] = {};

  // Visits each pair of results that lies within rows x width, with its place in that matrix.
  template <class Visit>
  DEVICE void each_pair(double* matrix, int64_t row, int64_t col, int64_t rows, int64_t width, Visit visit) const {
#pragma unroll
    for (int m = 0; m < kFragments; m++) {
#pragma unroll
      for (int n = 0; n < kFragments; n++) {
        int64_t i = row + 8 * m + quad_in_warp(), j = col + 8 * n + 2 * lane_in_quad();
        if (i < rows && j < width) visit(*reinterpret_cast<double2*>(matrix + i * width + j), sums[m][n][0], sums[m][n][1]);
      }
    }
  }
};

KERNEL(blocks_start, 256, 1, Blocks b, int64_t to, const int* group_of, int64_t groups, uint64_t seed) {
  grid_stride(b.vertices * b.width, [&](int64_t i) {
    int64_t v = i / b.width, col = i % b.width;
    int group = group_of ? group_of[v] : 0;
    double uniform = float(int(splitmix64(seed, i) >> 40) - (1 << 23)) * 0x1p-23f;
    b.block(to)[i] = col < groups ? group >= 0 && (col == 0 || col == group) : uniform * (1 / sqrt(b.degrees[v]));
  });
}

// Writes segments x lefts x width x width partial sums, for the segments from first up to end. A warp has one tile of them.
KERNEL(blocks_products, kThreads, 3, Blocks b, const int* left, int64_t lefts, int64_t right, int64_t segment_vertices, int64_t first, int64_t end,
       double* partials) {
  int64_t tiles = ceil_div(b.width, kTile), warp = warp_in_grid(), square = first * lefts + warp / (tiles * tiles), segment = square / lefts;
  if (segment >= end) return;
  int width = b.width, row = warp / tiles % tiles * kTile, col = warp % tiles * kTile;
  int64_t start = segment * segment_vertices, stop = lesser(start + segment_vertices, b.vertices);
  for (int64_t run = start; run < stop; run += kSumRun) {
    const double *x = b.block(left[square % lefts]) + run * width + row + quad_in_warp(), *y = b.block(right) + run * width + col + quad_in_warp();
    int count = lesser(kSumRun, stop - run);
    Tile tile;
#pragma unroll 2
    for (int step = 0; step < count; step += 4) {
      int v = step + lane_in_quad();
      double degree = v < count ? b.degrees[run + v] : 0, lhs[kFragments], rhs[kFragments];
#pragma unroll
      for (int f = 0; f < kFragments; f++) {
        lhs[f] = v < count && row + 8 * f < width ? x[v * width + 8 * f] : 0;
        rhs[f] = v < count && col + 8 * f < width ? y[v * width + 8 * f] : 0;
      }
#pragma unroll
      for (int f = 0; f < kFragments; f++) rhs[f] = __dmul_rn(rhs[f], degree);
      mma_doubles(tile.sums, lhs, rhs);
    }
    tile.each_pair(partials + square * width * width, row, col, width, width, [&](double2& sum, double p, double q) {
      double2 before = run > start ? sum : double2{};
      sum = {before.x + p, before.y + q};
    });
  }
}

KERNEL(blocks_add_segments, 32, 1, const double* partials, int64_t segments, int64_t size, double* out) {
  grid_stride(size, [&](int64_t i) {
    double sum = 0;
#pragma unroll 32
    for (int64_t segment = 0; segment < segments; segment++) sum += partials[segment * size + i];
    out[i] = sum;
  });
}

// Combines the vertices from first up to end. A warp has one tile of the result.
KERNEL(blocks_combine, kThreads, 3, Blocks b, int64_t to, const int* from, int64_t sources, const double* factors, int64_t first, int64_t end) {
  int64_t tiles = ceil_div(b.width, kTile), row = first + warp_in_grid() / tiles * kTile;
  if (row >= end) return;
  int width = b.width, col = warp_in_grid() % tiles * kTile, rows = lesser<int64_t>(kTile, end - row) - quad_in_warp();
  Tile tile;
  for (int source = 0; source < sources; source++) {
    const double* x = b.block(from[source]) + (row + quad_in_warp()) * width + lane_in_quad();
    const double* y = factors + (int64_t(source) * width + lane_in_quad()) * width + col + quad_in_warp();
    for (int step = 0; step < width; step += 8) {
      double lhs[2][kFragments], rhs[2][kFragments];
#pragma unroll
      for (int half = 0; half < 2; half++) {
#pragma unroll
        for (int f = 0; f < kFragments; f++) {
          lhs[half][f] = 8 * f < rows ? x[8 * f * width + step + 4 * half] : 0;
          rhs[half][f] = col + 8 * f < width ? y[int64_t(step + 4 * half) * width + 8 * f] : 0;
        }
      }
      mma_doubles(tile.sums, lhs[0], rhs[0]);
      mma_doubles(tile.sums, lhs[1], rhs[1]);
    }
  }
  tile.each_pair(b.block(to), row, col, end, width, [](double2& out, double p, double q) { out = {p, q}; });
}
