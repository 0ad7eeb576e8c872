// The lower triangle of the Gram matrix A' W A (BLAS's SYRK) of many columns, on the float64 tensor cores.
//
// The warps are specialised. Producers convert and shift the rows, and scale them by the roots of their weights, into
// double-buffered shared memory. Each consumer does nothing but multiply one tile of 32 x 32. A tile on the diagonal needs
// only three quarters of its products, and spends the fourth on eight extra columns: a constant, which gives the column
// sums, and up to seven targets.
//
// Other float64 arithmetic shares a pipe with the tensor cores, and starves while they are busy. So each stage has two
// barriers, between which the producers do all of theirs, while the consumers read their first operands.
#include "products.cuh"

constexpr int kGroupCols = 32, kSlots = 8, kTiles = 12, kProducers = 4, kTileValues = kGroupCols * kGroupCols;

// A stage has this many steps of four rows: as many as fit the producers' registers, and twice in shared memory.
#if __CUDA_ARCH__ >= 800
constexpr int kSteps = 6;
#else
constexpr int kSteps = 3;
#endif

// The tiles of the triangle that one block forms. Unused entries are negative.
struct Patch {
  int groups[kSlots];    // the group of kGroupCols columns that each slot of shared memory holds
  int slots[kTiles][2];  // of each tile's two operands
};

// A block takes one of the patches and one slice of the rows.
struct Patches {
  const Patch* list;
  int64_t count, slices;
};

// The fragments of four rows.
struct Step {
  double2 slots[kSlots][2][32];
  double extras[32];

  // Where a slot keeps one row of a quad's columns. The swizzle lets eight quads write one row without bank conflicts.
  static DEVICE int place(int quad, int row) { return 4 * quad + (row ^ quad / 2); }
};

// The rows of a block.
struct Slice {
  uint32_t begin, end;

  // Rows past the end repeat the last, and are stored as zeros.
  DEVICE uint32_t clamped(uint32_t row) const { return lesser(row, end - 1); }
};

// A warp's 32 x 32 products. A thread's operands are the columns 4 g to 4 g + 3 of each group, where g is its quad, so
// [m][n] pairs the columns that are m and n modulo four. On the diagonal, m < 2 <= n mirrors other products.
template <bool Diagonal>
struct Tile {
  int a_slot, b_slot;
  double low[4][2][2] = {}, high[2][2][2] = {}, mirrored[2][2][2] = {}, extras[4][1][2] = {};

  struct Operands {
    double2 a0, a1, b0, b1;
    double extra;
  };

  DEVICE Operands load(const Step& step) const {
    int place = Step::place(quad_in_warp(), lane_in_quad());
    double2 a0 = step.slots[a_slot][0][place], a1 = step.slots[a_slot][1][place];
    if (Diagonal) return {a0, a1, a0, a1, step.extras[lane_in_warp()]};
    return {a0, a1, step.slots[b_slot][0][place], step.slots[b_slot][1][place], 0};
  }

  DEVICE void add(const Operands& o) {
    mma_doubles(low, {o.a0.x, o.a0.y, o.a1.x, o.a1.y}, {o.b0.x, o.b0.y});
    mma_doubles(high, {o.a1.x, o.a1.y}, {o.b1.x, o.b1.y});
    if constexpr (Diagonal)
      mma_doubles(extras, {o.a0.x, o.a0.y, o.a1.x, o.a1.y}, {o.extra});
    else
      mma_doubles(mirrored, {o.a0.x, o.a0.y}, {o.b1.x, o.b1.y});
  }

  // On the diagonal, the extras take the places of the mirrored products: see add_patches.
  DEVICE void store(double* out) const {
#pragma unroll
    for (int i = 0; i < 32; i++) {
      int m = i / 8, n = i % 4, half = i / 4 % 2;
      out[(4 * quad_in_warp() + m) * kGroupCols + 8 * lane_in_quad() + i % 8] =
          n < 2 ? low[m][n % 2][half] : m >= 2 ? high[m % 2][n % 2][half] : Diagonal ? extras[m % 2 + n % 2 * 2][0][half] : mirrored[m % 2][n % 2][half];
    }
  }
};

// Keeps the compiler from mixing some work with the instructions around it, by a loop that it cannot prove runs once.
// The grid is one-dimensional.
template <class Work>
DEVICE void apart(Work work) {
  unsigned turns = 0;
#pragma unroll 1
  do work();
  while (++turns < gridDim.y);
}

DEVICE void prefetch([[maybe_unused]] const void* address) {
#ifndef GPUACCEL_STANDIN
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

// A producer's thread takes four columns of half the rows of each stage, and some of the extras.
template <bool Aligned, bool Weighted, class T>
DEVICE void produce(const T*, const Shifted& x, const Shifted& y, Weights weights, const Patch& patch, Slice rows, int producer) {
  constexpr int kCount = 2 * kSteps, kExtras = (kSteps + kProducers - 1) / kProducers;
  int lane = lane_in_warp(), slot = producer / 2 * 4 + lane / 8, target = quad_in_warp() - 1;
  unsigned own_rows = producer & 1 ? kCount : 0;
  Columns<T, 4> columns(x, greater(patch.groups[slot], 0) * kGroupCols + lane % 8 * 4, Aligned);
  bool has_target = target >= 0 && target < y.cols;
  double target_origin = has_target ? y.origin[target] : 0;
#pragma unroll 1
  for (uint32_t first = rows.begin, turn = 0; first < rows.end; first += 4 * kSteps, turn ^= kSteps) {
    double weight = Weighted ? weights.values[rows.clamped(first + lane)] : 1, values[kCount][4], extras[kExtras];
    T loaded[kCount][4];
#pragma unroll
    for (int i = 0; i < kCount; i++) columns.template load<Aligned>(loaded[i], int64_t(rows.clamped(first + own_rows + i)) * uint32_t(x.cols));
#pragma unroll
    for (int i = 0; i < kExtras; i++) {
      int64_t row = rows.clamped(first + 4 * (producer + i * kProducers) + lane_in_quad());
      extras[i] = has_target ? static_cast<const double*>(y.values)[row * uint32_t(y.cols) + target] : target < 0;
    }
    // Loads have less than a stage in which to arrive, so the next stage's are brought to the L2 cache.
#pragma unroll
    for (int i = 0; i < kCount; i += 4) prefetch(columns.first + int64_t(rows.clamped(first + 4 * kSteps + own_rows + i + lane % 4)) * uint32_t(x.cols));
    double root = Weighted ? sqrt(__dmul_rn(weight, weights.scale)) : 1;  // of row first + lane
#pragma unroll
    for (int i = 0; i < 4 * kCount; i++) values[i / 4][i % 4] = loaded[i / 4][i % 4];
    apart([] { __syncthreads(); });
    apart([&] {
#pragma unroll
      for (int i = 0; i < kCount; i++) {
        double factor = Weighted ? __shfl_sync(kFullMask, root, own_rows + i) : 1;
#pragma unroll
        for (int j = 0; j < 4; j++) values[i][j] = (values[i][j] - columns.origin[j]) * factor;
      }
#pragma unroll
      for (int i = 0; i < kExtras; i++)
        extras[i] = (extras[i] - target_origin) * (Weighted ? __shfl_sync(kFullMask, root, 4 * (producer + i * kProducers) + lane_in_quad()) : 1);
    });
    __syncthreads();
    Step* stage = dynamic_shared<Step>() + turn;
    auto put = [&](unsigned row, const double(&v)[4]) {
      auto& to = stage[row / 4].slots[slot];
      int place = Step::place(lane % 8, row % 4);
      to[0][place] = {v[0], v[1]}, to[1][place] = {v[2], v[3]};
    };
#pragma unroll
    for (int i = 0; i < kCount; i++) put(own_rows + i, values[i]);
#pragma unroll
    for (int i = 0; i < kExtras; i++)
      if (producer + i * kProducers < kSteps) stage[producer + i * kProducers].extras[lane] = extras[i];
#pragma unroll 1
    for (unsigned row = greater(own_rows, rows.end - first); row < own_rows + kCount; row++) put(row, {0, 0, 0, 0});
  }
  __syncthreads(), __syncthreads();
}

// Consumers are a stage behind the producers.
template <bool Diagonal>
DEVICE void consume(Tile<Diagonal> tile, Slice rows, double* out) {
  __syncthreads(), __syncthreads();
#pragma unroll 1
  for (uint32_t first = rows.begin, turn = 0; first < rows.end; first += 4 * kSteps, turn ^= kSteps) {
    const Step* stage = dynamic_shared<Step>() + turn;
    __syncthreads();
    auto operands = tile.load(stage[0]);
    __syncthreads();
    tile.add(operands);
#pragma unroll
    for (int step = 1; step < kSteps; step++) tile.add(tile.load(stage[step]));
  }
  tile.store(out);
}

// y is float64, with at most seven columns.
KERNEL(gram_triangle, 32 * (kTiles + kProducers), 1, Shifted x, Shifted y, Weights weights, Patches patches, double* partials) {
  int64_t length = ceil_div(x.count, 4 * kSteps * patches.slices) * 4 * kSteps, begin = lesser(blockIdx.x / patches.count * length, x.count);
  Slice rows{uint32_t(begin), uint32_t(lesser(begin + length, x.count))};
  const Patch& patch = patches.list[blockIdx.x % patches.count];
  int warp = __shfl_sync(kFullMask, warp_in_block(), 0);
  if (warp >= kTiles) {
    return x.typed([&](auto* values) {
      bool aligned = rows_aligned(values, x.cols);
      if (aligned && weights.values) produce<true, true>(values, x, y, weights, patch, rows, warp - kTiles);
      if (aligned && !weights.values) produce<true, false>(values, x, y, weights, patch, rows, warp - kTiles);
      if (!aligned && weights.values) produce<false, true>(values, x, y, weights, patch, rows, warp - kTiles);
      if (!aligned && !weights.values) produce<false, false>(values, x, y, weights, patch, rows, warp - kTiles);
    });
  }
  int a_slot = patch.slots[warp][0], b_slot = patch.slots[warp][1];
  double* out = partials + (int64_t(blockIdx.x) * kTiles + warp) * kTileValues;
  if (a_slot < 0) {
    for (int64_t stage = ceil_div(rows.end - rows.begin, 4 * kSteps); stage >= 0; stage--) __syncthreads(), __syncthreads();
  } else if (a_slot == b_slot) {
    consume<true>({a_slot, b_slot}, rows, out);
  } else {
    consume<false>({a_slot, b_slot}, rows, out);
  }
}

// Adds up the partial results of gram_triangle, a thread to each value. The targets follow the columns of x in totals.
KERNEL(add_patches, 256, 4, const double* partials, Patches patches, int64_t cols, int64_t targets, Totals totals) {
  int64_t size = patches.count * kTiles * kTileValues;
  grid_stride(size, [&](int64_t i) {
    const Patch& patch = patches.list[i / (kTiles * kTileValues)];
    const int* slots = patch.slots[i / kTileValues % kTiles];
    if (slots[0] < 0) return;
    double sum = 0;
#pragma unroll 16
    for (int64_t slice = 0; slice < patches.slices; slice++) sum += partials[slice * size + i];
    int row = i / kGroupCols % kGroupCols, col = i % kGroupCols;
    int64_t a = patch.groups[slots[0]] * kGroupCols + row, b = patch.groups[slots[1]] * kGroupCols + col;
    if (slots[0] == slots[1] && row % 4 < 2 && col % 4 >= 2) {
      int extra = col / 4;
      if (a += col % 2 * 2; a >= cols || extra > targets) return;
      if (extra > 0) totals.add(a, cols + extra - 1, sum);
      if (extra == 0 && totals.sums) totals.sums[a] += sum;
    } else if (a < cols && b < cols && (a >= b || row % 4 / 2 > col % 4 / 2)) {
      totals.add(lesser(a, b), greater(a, b), sum);
    }
  });
}
