// The lower triangle of the Gram matrix A' W A (BLAS's SYRK) of many columns, on the float64 tensor cores.
//
// Other float64 arithmetic queues behind the tensor cores, so cross.cu, where each warp converts and shifts its own
// operands, leaves them a third idle. Here a block's warps do that once for all, into double-buffered shared memory, and
// each then multiplies one tile of 32 x 32.
#include "mma_f64.cuh"

constexpr int kGroupCols = 32, kSlots = 8, kTiles = 12, kSteps = 3;  // a stage has kSteps steps of four rows
constexpr int kOwn = kSlots * kSteps / kTiles;                       // fragments that a warp prepares

// The tiles of the triangle that one block forms. Unused entries are negative.
struct Patch {
  int groups[kSlots];    // the group of kGroupCols columns that each slot of shared memory holds
  int summed[kSlots];    // whether this patch also sums that group's columns
  int slots[kTiles][2];  // of each tile's two operands
};

// A block's partial result is its tiles, and then the sums for each slot and step.
constexpr int kPatchValues = (kTiles * kGroupCols + kSlots * kSteps) * kGroupCols;

using Stage = double2[kSlots * kSteps][2][32];

template <bool Weighted, class T>
DEVICE void multiply_patch(const T* values, const Shifted& x, Weights weights, const Patch& patch, uint32_t begin, uint32_t end,
                           Stage (&stages)[2], double* out) {
  int warp = warp_in_block(), lane = lane_in_warp(), a_slot = patch.slots[warp][0], b_slot = patch.slots[warp][1];
  bool aligned = rows_aligned(values, x.cols);
  auto weight_of = [&](uint32_t row) { return row < end ? weights.at(row) : 0; };
  struct {
    int fragment, left;  // left is columns, from this thread's first
    bool summed;
    const T* first;
    T ahead[4];
    double origin[4], sums[4];
  } own[kOwn];
#pragma unroll
  for (int i = 0; i < kOwn; i++) {
    int fragment = warp + i * kTiles, group = patch.groups[fragment / kSteps], col = greater(group, 0) * kGroupCols + 4 * quad_in_warp();
    own[i] = {fragment, group < 0 ? 0 : int(x.cols) - col, patch.summed[fragment / kSteps] > 0, values + col};
    load_four(own[i].origin, x.origin + col, own[i].left, false);
  }
  auto row_of = [&](auto& part, uint32_t first) { return first + part.fragment % kSteps * 4 + lane_in_quad(); };
  auto fetch = [&](auto& part, uint32_t first) {
    load_four(part.ahead, part.first + int64_t(row_of(part, first)) * uint32_t(x.cols), row_of(part, first) < end ? part.left : 0, aligned);
  };
  auto prepare = [&](Stage& stage, uint32_t first) {
#pragma unroll
    for (auto& part : own) {
      double v[4] = {};
      if (row_of(part, first) < end) {
#pragma unroll
        for (int i = 0; i < 4; i++) v[i] = part.ahead[i] - part.origin[i];
      }
      stage[part.fragment][0][lane] = {v[0], v[1]}, stage[part.fragment][1][lane] = {v[2], v[3]};
      fetch(part, first + 4 * kSteps);
      if (!part.summed) continue;
      double weight = Weighted ? weight_of(row_of(part, first)) : 1;
#pragma unroll
      for (int i = 0; i < 4; i++) part.sums[i] = fma(weight, v[i], part.sums[i]);
    }
  };

#pragma unroll
  for (auto& part : own) fetch(part, begin);
  prepare(stages[0], begin);
  double products[4][4][2] = {};
  int turn = 0;
#pragma unroll 1
  for (uint32_t first = begin; first < end; first += 4 * kSteps, turn ^= 1) {
    double weight[kSteps];
#pragma unroll
    for (int step = 0; step < kSteps; step++) weight[step] = Weighted ? weight_of(first + 4 * step + lane_in_quad()) : 1;
    __syncthreads();
#pragma unroll
    for (int step = 0; step < kSteps; step++) {
      // The warps that share a tensor core prepare the next stage at different times.
      if (step == warp / 4) prepare(stages[turn ^ 1], first + 4 * kSteps);
      if (a_slot < 0) continue;
      auto &a = stages[turn][a_slot * kSteps + step], &b = stages[turn][b_slot * kSteps + step];
      double2 a0 = a[0][lane], a1 = a[1][lane], b0 = b[0][lane], b1 = b[1][lane];
      double left[4] = {a0.x, a0.y, a1.x, a1.y}, right[4] = {b0.x, b0.y, b1.x, b1.y};
#pragma unroll
      for (int i = 0; Weighted && i < 4; i++) right[i] *= weight[step];
      mma_doubles(products, left, right);
    }
  }

#pragma unroll
  for (int i = 0; i < 32; i++)
    out[(warp * kGroupCols + 4 * quad_in_warp() + i / 8) * kGroupCols + 8 * lane_in_quad() + i % 8] = products[i / 8][i % 4][i / 4 % 2];
#pragma unroll
  for (auto& part : own) {
#pragma unroll
    for (int i = 0; i < 4; i++) {
      double sum = warp_sum<4>(part.sums[i]);
      if (lane_in_quad() == 0) out[(kTiles * kGroupCols + part.fragment) * kGroupCols + 4 * quad_in_warp() + i] = sum;
    }
  }
}

// A block takes one patch and one slice of the rows.
KERNEL(gram_triangle, 32 * kTiles, 1, Shifted x, Weights weights, const Patch* patches, int64_t count, double* partials) {
  __shared__ Stage stages[2];
  int64_t share = ceil_div(x.count, gridDim.x / count), begin = lesser(blockIdx.x / count * share, x.count), end = lesser(begin + share, x.count);
  const Patch& patch = patches[blockIdx.x % count];
  double* out = partials + int64_t(blockIdx.x) * kPatchValues;
  x.typed([&](auto* values) {
    if (weights.values)
      multiply_patch<true>(values, x, weights, patch, begin, end, stages, out);
    else
      multiply_patch<false>(values, x, weights, patch, begin, end, stages, out);
  });
}
