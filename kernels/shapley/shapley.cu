// TreeSHAP by quadrature, as ops.ShapleyPlan derives it. Every row visits every split, so with a thread for each row a warp
// never diverges. It is the twin of fallback/shapley, and __dmul_rn keeps products from being fused with sums.
#include "../internal/input/rows.cuh"

constexpr int kPoints = 4;
constexpr uint32_t kMissingLeft = 1, kCategorical = 2, kFlagBits = 2;  // of ops.Test
constexpr int kDeparted = 0, kWentLeft = 1, kWentRight = 2;            // ops.Turn

// The arrays of an ops.ShapleyPlan, in Go's layout.
struct ShapleySplit {
  double threshold, share, prior, leaves[2];
  uint32_t test;
  int32_t col, earlier, side;
};
struct Quadrature {
  double t[kPoints], weights[kPoints];
};
struct ShapleyWalk {
  int64_t root, quadrature;
};
struct ShapleyGroup {
  int64_t output, first, end, steps;
};

struct ShapleyPlan {
  const void *splits, *quadratures, *walks, *groups;
  const uint32_t* sets;
  int64_t cols, depth;
};

// An ops.TreeInput.
struct ShapleyInput {
  int64_t col, zero_is_missing, float32_code;
  const double* lookup;  // or null
  int64_t lookup_length;
};

// Lowers *failed to the first row that has a value beyond limit, counted from first_row.
KERNEL(shapley_check, 256, 1, Rows x, double limit, int64_t first_row, u64* failed) {
  grid_stride(x.count * x.cols, [&](int64_t i) {
    if (fabs(x.at(i)) > limit) atomicMin(failed, u64(first_row + i / x.cols));
  });
}

// Writes the numbers that the splits test, as inputs x rows, and starts the result with zeros and each output's bias.
KERNEL(shapley_start, 256, 1, Rows x, const ShapleyInput* inputs, int64_t input_count, double near_zero, const double* bias,
       int64_t outputs, double* numbers, double* out) {
  grid_stride(input_count * x.count, [&](int64_t i) {
    ShapleyInput in = inputs[i / x.count];
    double v = x.at(i % x.count * x.cols + in.col);
    if (in.lookup)
      v = v >= 0 && v < double(in.lookup_length) && v == trunc(v) ? in.lookup[int64_t(v)] : NAN;
    else if (in.zero_is_missing && fabs(v) <= near_zero)
      v = NAN;
    else if (in.float32_code)
      v = float(v) < 0 ? -1 : float(v);
    numbers[i] = v;
  });
  grid_stride(x.count * outputs * (x.cols + 1),
              [&](int64_t i) { out[i] = i % (x.cols + 1) == x.cols ? bias[i / (x.cols + 1) % outputs] : 0.0; });
}

DEVICE bool goes_left(const ShapleySplit& s, const uint32_t* sets, double v) {
  if (v != v) return s.test & kMissingLeft;
  if (!(s.test & kCategorical)) return v <= s.threshold;
  const uint32_t* set = sets + int64_t(s.threshold);
  return v > -1 && trunc(v) < 32.0 * set[0] && set[1 + int64_t(v) / 32] >> (int64_t(v) % 32) & 1;
}

// What the threads of a warp keep of a split while they walk its subtree. Each array has the lanes last, so accesses coalesce.
struct alignas(16) Frame {
  double chance[kPoints][32];  // of going left
  double weight[kPoints][32];  // reach times the derivative of chance
  double other[kPoints][32];   // the right child's reach, and later the left child's mean
  int32_t turn[32];
  int32_t split[32];  // negated with ~ once the right child's turn has come
};

// Adds a split's term to *sum, and gives the mean of its children's means.
DEVICE void join(double (&mean)[kPoints], const double (&chance)[kPoints], const double (&weight)[kPoints], const double (&left)[kPoints],
                 const double (&right)[kPoints], double* sum) {
  double term[kPoints];
#pragma unroll
  for (int q = 0; q < kPoints; q++) {
    double difference = left[q] - right[q];
    term[q] = __dmul_rn(weight[q], difference);
    mean[q] = right[q] + __dmul_rn(chance[q], difference);
  }
  *sum += (term[0] + term[1]) + (term[2] + term[3]);
}

// One walk of a tree for one row. numbers and sums have a stride of rows; frames[d - 1] is for the split at depth d.
DEVICE void walk_tree(const ShapleyPlan& plan, const ShapleyWalk& walk, const double* numbers, double* sums, int64_t rows, Frame* frames) {
  const ShapleySplit* splits = static_cast<const ShapleySplit*>(plan.splits) + walk.root;
  const Quadrature& rule = static_cast<const Quadrature*>(plan.quadratures)[walk.quadrature];
  const int lane = lane_in_warp();
  double t[kPoints], own[kPoints];  // the reach on the way down, and the mean on the way up
#pragma unroll
  for (int q = 0; q < kPoints; q++) t[q] = rule.t[q], own[q] = rule.weights[q];

  for (int at = 0, depth = 0;; at++) {
    const ShapleySplit s = splits[at];
    bool followed = s.earlier == 0 || frames[s.earlier - 1].turn[lane] == s.side;
    int turn = !followed ? kDeparted : goes_left(s, plan.sets, numbers[(s.test >> kFlagBits) * rows]) ? kWentLeft : kWentRight;
    double gap = turn == kDeparted ? 0.0 : turn == kWentLeft ? 1 - s.share : -s.share;
    double chance[kPoints], weight[kPoints], left[kPoints], right[kPoints];
#pragma unroll
    for (int q = 0; q < kPoints; q++) {
      double known = t[q], slope = 1;
      if (s.prior != 1) {
        double inverse = 1 / (t[q] + __dmul_rn(s.prior, 1 - t[q]));
        known = __dmul_rn(t[q], inverse), slope = __dmul_rn(__dmul_rn(s.prior, inverse), inverse);
      }
      chance[q] = s.share + __dmul_rn(known, gap), weight[q] = __dmul_rn(own[q], __dmul_rn(slope, gap));
      left[q] = __dmul_rn(own[q], chance[q]), right[q] = own[q] - left[q];
    }

    bool left_is_leaf = s.leaves[0] == s.leaves[0], right_is_leaf = s.leaves[1] == s.leaves[1];
    if (!left_is_leaf || !right_is_leaf) {
      Frame& f = frames[depth++];
      f.turn[lane] = turn, f.split[lane] = left_is_leaf ? ~at : at;
#pragma unroll
      for (int q = 0; q < kPoints; q++) {
        f.chance[q][lane] = chance[q], f.weight[q][lane] = weight[q];
        f.other[q][lane] = left_is_leaf ? s.leaves[0] : right[q];
        own[q] = left_is_leaf ? right[q] : left[q];
      }
      continue;
    }
#pragma unroll
    for (int q = 0; q < kPoints; q++) left[q] = s.leaves[0], right[q] = s.leaves[1];
    join(own, chance, weight, left, right, sums + s.col * rows);

    // Climb until a split has a right subtree that is still to be walked.
    for (;; depth--) {
      if (depth == 0) return;
      Frame& f = frames[depth - 1];
      int split = f.split[lane];
      bool from_left = split >= 0;
      const ShapleySplit& parent = splits[from_left ? split : ~split];
      double right_leaf = parent.leaves[1];
#pragma unroll
      for (int q = 0; q < kPoints; q++) {
        double other = f.other[q][lane];
        left[q] = from_left ? own[q] : other, right[q] = from_left ? right_leaf : own[q], own[q] = other;
      }
      if (from_left && right_leaf != right_leaf) {
        f.split[lane] = ~split;
#pragma unroll
        for (int q = 0; q < kPoints; q++) f.other[q][lane] = left[q];
        break;
      }
#pragma unroll
      for (int q = 0; q < kPoints; q++) chance[q] = f.chance[q][lane], weight[q] = f.weight[q][lane];
      join(own, chance, weight, left, right, sums + parent.col * rows);
    }
  }
}

// Sums the groups from first_group on, one for each blockIdx.y, into sums: groups x cols x rows. frames has depth for each warp.
KERNEL(shapley_walk, 64, 8, ShapleyPlan plan, int64_t first_group, const double* numbers, int64_t rows, void* frames, double* sums) {
  int64_t row = thread_in_grid();
  if (row >= rows) return;
  Frame* stack = static_cast<Frame*>(frames) + (blockIdx.y * threads_in_grid() + row) / 32 * plan.depth;
  sums += blockIdx.y * plan.cols * rows + row;
  for (int64_t col = 0; col < plan.cols; col++) sums[col * rows] = 0;
  ShapleyGroup group = static_cast<const ShapleyGroup*>(plan.groups)[first_group + blockIdx.y];
  for (int64_t i = group.first; i < group.end; i++)
    walk_tree(plan, static_cast<const ShapleyWalk*>(plan.walks)[i], numbers + row, sums, rows, stack);
}

// Adds the sums of count groups to the result, in order.
KERNEL(shapley_add, 256, 1, ShapleyPlan plan, int64_t first_group, int64_t count, const double* sums, int64_t rows, int64_t outputs, double* out) {
  const ShapleyGroup* groups = static_cast<const ShapleyGroup*>(plan.groups) + first_group;
  grid_stride(plan.cols * rows, [&](int64_t i) {
    for (int64_t g = 0; g < count; g++)
      out[(i % rows * outputs + groups[g].output) * (plan.cols + 1) + i / rows] += sums[g * plan.cols * rows + i];
  });
}
