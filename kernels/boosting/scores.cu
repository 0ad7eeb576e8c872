// Each row's scores, and their gradients and residuals.
#include "loss.cuh"
#include "page.cuh"

KERNEL(boost_start, 256, 1, Page page, const float* base, int64_t outputs) {
  grid_stride(page.rows, [&](int64_t row) {
    page.nodes[row] = !(page.weight(row) > 0);
    for (int64_t k = 0; k < outputs; k++) page.scores[k * page.binned.strip_rows + row] = base[k];
  });
}

// Adds the leaves' values to the first output, and puts the rows back in the root.
KERNEL(boost_update, 256, 1, Page page, const float* values) {
  grid_stride(page.rows, [&](int64_t row) {
    int node = page.nodes[row];
    page.scores[row] += values[node / 2];
    page.nodes[row] = node % 2;
  });
}

struct BoostObjective {
  TreeLoss loss;
  double quantile;
  int64_t outputs, scored;
};

// greatest has the bits of the greatest gradient and Hessian of each output. losses is two of ops.LossSum: for training, and validation.
KERNEL(boost_gradients, 256, 4, Page page, BoostObjective objective, unsigned* greatest, u64* losses) {
  int64_t stride = page.binned.strip_rows;
  // The last output's gradients hold each row's softmax until their turn comes.
  float2* softmaxes = page.gradients + (objective.outputs - 1) * stride;
  if (objective.loss == kMultinomial) {
    grid_stride(page.rows, [&](int64_t row) { softmaxes[row] = softmax(page.scores + row, stride, objective.outputs); });
  }
  LossSum training, validation;
  for (int64_t k = 0; k < objective.outputs; k++) {
    float most_gradient = 0, most_hessian = 0;
    grid_stride(page.rows, [&](int64_t row) {
      float target = page.targets[row], score = page.scores[k * stride + row], weight = page.weight(row);
      Derivatives d = objective.loss == kMultinomial ? multinomial(softmaxes[row], score, target == float(k))
                                                     : derivatives(objective.loss, objective.quantile, target, score, objective.scored);
      float2 weighted = {times(d.gradient, weight), times(d.hessian, weight)};
      page.gradients[k * stride + row] = weighted;
      if (weight > 0) most_gradient = fmaxf(most_gradient, fabsf(weighted.x)), most_hessian = fmaxf(most_hessian, weighted.y);
      if (objective.scored && weight > 0) training.add(times(d.loss, weight));
      if (objective.scored && weight < 0) validation.add(times(d.loss, -weight));
    });
    warp_atomic_max(greatest + k, __float_as_uint(most_gradient));
    warp_atomic_max(greatest + objective.outputs + k, __float_as_uint(most_hessian));
  }
  if (!objective.scored) return;
#pragma unroll
  for (int i = 0; i < 6; i++) {
    int64_t sum = warp_sum<32>(i < 3 ? training.limbs[i % 3] : validation.limbs[i % 3]);
    if (lane_in_warp() == 0 && sum != 0) atomicAdd(losses + i, u64(sum));
  }
}

struct ResidualQuery {
  const int* groups;
  const unsigned* prefixes;
  int64_t count, shift;
  Scales scales;
};

// The twin of ops.ResidualQuery. Blocks are spread over several copies of the histograms, against atomic contention, since most rows fall in a few bins.
KERNEL(boost_residuals, 256, 1, Page page, ResidualQuery query, int64_t copies, u64* sums) {
  sums += blockIdx.x % copies * query.count * kBins;
  grid_stride(page.rows, [&](int64_t row) {
    int node = page.nodes[row], group = node % 2 ? -1 : query.groups[node / 2];
    if (group < 0) return;
    unsigned key = __float_as_uint(page.targets[row] - page.scores[row]);
    key = (key ^ (unsigned(int(key) >> 31) | 1u << 31)) >> query.shift;
    if (key / kBins == query.prefixes[group]) atomicAdd(sums + group * kBins + key % kBins, u64(query.scales.of_hessian(page.weight(row))));
  });
}

// Adds the other copies of some sums to the first.
KERNEL(boost_add_copies, 256, 1, int64_t* sums, int64_t count, int64_t copies) {
  grid_stride(count, [&](int64_t i) {
    int64_t total = 0;
    for (int64_t copy = 0; copy < copies; copy++) total += sums[copy * count + i];
    sums[i] = total;
  });
}
