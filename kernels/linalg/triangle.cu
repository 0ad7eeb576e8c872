// The lower triangle of the Gram matrix A' W A (BLAS's SYRK) of many columns, on the float64 tensor cores.
//
// Other float64 arithmetic queues behind the tensor cores, so the warps are specialised. Producers convert and shift the
// rows, and scale them by the roots of their weights, into double-buffered shared memory. Each consumer does nothing but
// multiply one tile of 32 x 32. A tile on the diagonal needs only three quarters of its products, and spends the fourth
// on eight extra columns: a constant, which gives the column sums, and up to seven targets.
#include "products.cuh"

constexpr int kGroupCols = 32, kSlots = 8, kTiles = 12, kTileValues = kGroupCols * kGroupCols;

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

// The fragments of four rows. A stage is several such steps.
struct Step {
  double2 slots[kSlots][2][32];
  double extras[32];
};

// The rows of a block, and its two stages.
struct Pipeline {
  Step* stages;
  int steps;
  uint32_t begin, end;

  // Calls visit(stage, first row) for each stage's worth of rows.
  template <class Visit>
  DEVICE void each_stage(Visit visit) const {
#pragma unroll 1
    for (uint32_t first = begin, turn = 0; first < end; first += 4 * steps, turn ^= 1) visit(stages + turn * steps, first);
  }
};

template <int Producers, bool Aligned, bool Weighted, class T>
DEVICE void produce(const T*, const Shifted& x, const Shifted& y, Weights weights, const Patch& patch, const Pipeline& pipeline) {
  constexpr int kMostSteps = 32 / sizeof(T), kOwn = kSlots / Producers, kOwnExtras = (kMostSteps + Producers - 1) / Producers;
  int producer = warp_in_block() - kTiles, lane = lane_in_warp(), target = quad_in_warp() - 1;
  uint32_t last = pipeline.end - 1;
  auto columns_of = [&](int own) {
    return Columns<T, 4>(x, greater(patch.groups[producer + own % kOwn * Producers], 0) * kGroupCols + 4 * quad_in_warp(), Aligned);
  };
  Columns<T, 4> columns[2] = {columns_of(0), columns_of(1)};
  bool used[2] = {patch.groups[producer] >= 0, patch.groups[producer + 1 % kOwn * Producers] >= 0}, has_target = target >= 0 && target < y.cols;
  double target_origin = has_target ? y.origin[target] : 0;

  // The next stage's values are in flight while the consumers work.
  T ahead[kOwn][kMostSteps][4];
  double extra_ahead[kOwnExtras], weight_ahead = 1;
  auto fetch = [&](int own, uint32_t first) {
#pragma unroll
    for (int step = 0; step < kMostSteps; step++)
      if (step < pipeline.steps)
        columns[own].template load<Aligned>(ahead[own][step], int64_t(lesser(first + 4 * step + lane_in_quad(), last)) * uint32_t(x.cols));
  };
  auto fetch_side_data = [&](uint32_t first) {
#pragma unroll
    for (int i = 0; i < kOwnExtras; i++) {
      int64_t row = lesser(first + 4 * (producer + i * Producers) + lane_in_quad(), last);
      extra_ahead[i] = has_target ? static_cast<const double*>(y.values)[row * y.cols + target] : target < 0;
    }
    if (Weighted) weight_ahead = weights.values[lesser(first + lane, last)];
  };
  if (pipeline.begin >= pipeline.end) return;
  fetch_side_data(pipeline.begin);
#pragma unroll
  for (int own = 0; own < kOwn; own++)
    if (used[own]) fetch(own, pipeline.begin);

  pipeline.each_stage([&](Step* stage, uint32_t first) {
    double root = Weighted ? sqrt(__dmul_rn(weight_ahead, weights.scale)) : 1;  // of row first + lane
    auto scaled = [&](auto& v, int step) {
      double factor = Weighted ? __shfl_sync(kFullMask, root, 4 * step + lane_in_quad()) : 1;
#pragma unroll
      for (double& value : v) value = first + 4 * step + lane_in_quad() > last ? 0 : Weighted ? value * factor : value;
    };
#pragma unroll
    for (int i = 0; i < kOwnExtras; i++) {
      int step = producer + i * Producers;
      if (step >= pipeline.steps) break;
      double v[1] = {extra_ahead[i] - target_origin};
      scaled(v, step);
      stage[step].extras[lane] = v[0];
    }
    fetch_side_data(first + 4 * pipeline.steps);
#pragma unroll
    for (int own = 0; own < kOwn; own++) {
      if (!used[own]) continue;
#pragma unroll
      for (int step = 0; step < kMostSteps; step++) {
        if (step >= pipeline.steps) break;
        double v[4];
#pragma unroll
        for (int i = 0; i < 4; i++) v[i] = ahead[own][step][i] - columns[own].origin[i];
        scaled(v, step);
        auto& slot = stage[step].slots[producer + own * Producers];
        slot[0][lane] = {v[0], v[1]}, slot[1][lane] = {v[2], v[3]};
      }
      fetch(own, first + 4 * pipeline.steps);
    }
    __syncthreads();
  });
}

// A thread's operands are the columns 4 g to 4 g + 3 of each group, where g is its quad, so products[m][n] pairs the
// columns that are m and n modulo four. On the diagonal, m < 2 <= n mirrors other products.
template <bool Diagonal>
DEVICE void consume(int a_slot, int b_slot, const Pipeline& pipeline, double* out) {
  int lane = lane_in_warp();
  double low[4][2][2] = {}, high[2][2][2] = {}, mirrored[2][2][2] = {}, extras[4][1][2] = {};
  pipeline.each_stage([&](const Step* stage, uint32_t) {
    __syncthreads();
#pragma unroll 2
    for (const Step* step = stage; step < stage + pipeline.steps; step++) {
      double2 a0 = step->slots[a_slot][0][lane], a1 = step->slots[a_slot][1][lane];
      double2 b0 = Diagonal ? a0 : step->slots[b_slot][0][lane], b1 = Diagonal ? a1 : step->slots[b_slot][1][lane];
      mma_doubles(low, {a0.x, a0.y, a1.x, a1.y}, {b0.x, b0.y});
      mma_doubles(high, {a1.x, a1.y}, {b1.x, b1.y});
      if constexpr (Diagonal)
        mma_doubles(extras, {a0.x, a0.y, a1.x, a1.y}, {step->extras[lane]});
      else
        mma_doubles(mirrored, {a0.x, a0.y}, {b1.x, b1.y});
    }
  });

  // On the diagonal, the extras take the places of the mirrored products: see add_patches.
#pragma unroll
  for (int i = 0; i < 32; i++) {
    int m = i / 8, n = i % 4, half = i / 4 % 2;
    out[(4 * quad_in_warp() + m) * kGroupCols + 8 * lane_in_quad() + i % 8] =
        n < 2 ? low[m][n % 2][half] : m >= 2 ? high[m % 2][n % 2][half] : Diagonal ? extras[m % 2 + n % 2 * 2][0][half] : mirrored[m % 2][n % 2][half];
  }
}

template <int Producers>
DEVICE void triangle(const Shifted& x, const Shifted& y, Weights weights, Patches patches, int64_t steps, double* partials) {
  int64_t share = ceil_div(x.count, 4 * steps * patches.slices) * 4 * steps, begin = lesser(blockIdx.x / patches.count * share, x.count);
  Pipeline pipeline{dynamic_shared<Step>(), int(steps), uint32_t(begin), uint32_t(lesser(begin + share, x.count))};
  const Patch& patch = patches.list[blockIdx.x % patches.count];
  int warp = __shfl_sync(kFullMask, warp_in_block(), 0);
  if (warp >= kTiles) {
    x.typed([&](auto* values) {
      if (!rows_aligned(values, x.cols))
        (weights.values ? produce<Producers, false, true>(values, x, y, weights, patch, pipeline) : produce<Producers, false, false>(values, x, y, weights, patch, pipeline));
      else
        (weights.values ? produce<Producers, true, true>(values, x, y, weights, patch, pipeline) : produce<Producers, true, false>(values, x, y, weights, patch, pipeline));
    });
    return;
  }
  int a_slot = patch.slots[warp][0], b_slot = patch.slots[warp][1];
  double* out = partials + (int64_t(blockIdx.x) * kTiles + warp) * kTileValues;
  if (a_slot < 0)
    pipeline.each_stage([](const Step*, uint32_t) { __syncthreads(); });
  else if (a_slot == b_slot)
    consume<true>(a_slot, b_slot, pipeline, out);
  else
    consume<false>(a_slot, b_slot, pipeline, out);
}

// y is float64, with at most seven columns. A stage has this many steps: at most eight for float32, and four for float64.
KERNEL(gram_triangle, 32 * (kTiles + 4), 1, Shifted x, Shifted y, Weights weights, Patches patches, int64_t steps, double* partials) {
  triangle<4>(x, y, weights, patches, steps, partials);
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
