// Choosing a working set, and the steps of SMO on it: the twins of fallback/smo/select.go and steps.go, to the bit.
#include "smo.cuh"

// A block renews the slots of bucket blockIdx.x of job blockIdx.y, with a pass over the bucket for each.
KERNEL(smo_select, 256, 1, Batch batch, int64_t round) {
  __shared__ BlockMax<u64, 8> best_rate;
  __shared__ BlockMax<unsigned, 8> first_variable;
  const Job job = batch.jobs[blockIdx.y];
  if (round >= job.rounds || blockIdx.x >= job.buckets) return;
  const int start = blockIdx.x * job.count / job.buckets, end = (blockIdx.x + 1) * job.count / job.buckets;
  const int64_t place = blockIdx.y * batch.stride + blockIdx.x * kBucketSlots;
  if (job.is_whole()) {
    if (int i = blockIdx.x * kBucketSlots + threadIdx.x; threadIdx.x < kBucketSlots) {
      batch.slots[place + threadIdx.x] = i < job.count ? i : kEmpty;
      batch.slot_rows[place + threadIdx.x] = batch.rows[job.first + i];  // which is padded too
    }
    return;
  }
  const int first = round == 0 ? 0 : (round - 1) % 2 * kBucketSlots / 2, last = first + (round == 0 ? kBucketSlots : kBucketSlots / 2);
  int slots[kBucketSlots];
#pragma unroll
  for (int k = 0; k < kBucketSlots; k++) slots[k] = k >= first && k < last ? kEmpty : batch.slots[place + k];
  best_rate.clear(), first_variable.clear();
  __syncthreads();
#pragma unroll 1
  for (int slot = first; slot < last; slot++) {
    const double* bounds = slot % 2 ? batch.lower : batch.upper;
    u64 own_key = 0;
    int own = kEmpty;
#pragma unroll 4
    for (int64_t i = start + threadIdx.x; i < end; i += blockDim.x) {
      double residual = batch.residual[job.first + i], coef = batch.coef[job.first + i], bound = bounds[job.first + i];
      double rate = slot % 2 ? -(residual + offset_down(coef, bound, job.epsilon)) : residual + offset_up(coef, bound, job.epsilon);
      u64 key = ordered_bits(rate + 0.0);  // so that the two zeros tie
      bool has_slot = false;
#pragma unroll
      for (int k = 0; k < kBucketSlots; k++) has_slot |= slots[k] == int(i);
      if (!has_slot && key > own_key) own_key = key, own = i;
    }
    bool ties = best_rate(own_key) == own_key;
    int chosen = ~first_variable(ties ? ~unsigned(own) : 0u);
#pragma unroll
    for (int k = 0; k < kBucketSlots; k++) slots[k] = k == slot ? chosen : slots[k];
    if (threadIdx.x == 0) batch.slots[place + slot] = chosen;
  }
  __syncthreads();
  if (int slot = first + threadIdx.x; slot < last) {
    int chosen = batch.slots[place + slot];
    batch.slot_rows[place + slot] = chosen == kEmpty ? kEmpty : batch.rows[job.first + chosen];
  }
}

constexpr int kOwnSlots = 4, kStepWarps = kMaxSlots / kOwnSlots / 32;
constexpr double kLeastCurvature = 0x1p-500;  // as in package simd

DEVICE double from_ordered_bits(u64 key) { return __longlong_as_double(key >> 63 ? key ^ 1ull << 63 : ~key); }
DEVICE unsigned high_word(double v) { return u64(__double_as_longlong(v)) >> 32; }

DEVICE double curvature_of(double diagonals, double value) {
  double curvature = fma(-2.0, value, diagonals);
  return curvature > kLeastCurvature ? curvature : kLeastCurvature;
}

// One slot, in a thread's registers.
struct Variable {
  double residual, coef, lower, upper, diagonal;
  double direction, image;  // its elements of the last direction, and of the kernel matrix times that

  // How far it can go along the direction. Zero is an end too, since the objective has a kink there.
  DEVICE double end() const { return direction > 0 && coef >= 0 ? upper : direction < 0 && coef <= 0 ? lower : 0; }

  DEVICE bool reaches(double step) const {
    double next = fma(step, direction, coef), limit = end();
    return (direction > 0 & next >= limit) | (direction < 0 & next <= limit);
  }
};

// What a thread may need of another's slot, and the block's reductions.
struct StepShared {
  double up[kMaxSlots], down[kMaxSlots], image[kMaxSlots], diagonal[kMaxSlots];
  BlockMax<u64, kStepWarps> rising, least_room, greatest_up, least_down;
  BlockMax<unsigned, kStepWarps> falling;
  int changed[kOwnSlots][kStepWarps];
};

// A working set in the registers of one block. Each step waits for the one before, so its time is latency: three barriers, and two rows
// of the block from the L2 cache. The second row is on its way while the step's length is found.
struct WorkingSet {
  StepShared& shared;
  const double* block;
  int count, stride;
  double epsilon;
  Variable own[kOwnSlots];

  template <class Visit>
  DEVICE void each(Visit visit) {
#pragma unroll
    for (int v = 0; v < kOwnSlots; v++) visit(own[v], v, int(v * blockDim.x + threadIdx.x));
  }

  DEVICE double rate_up(const Variable& x) const { return x.residual + offset_up(x.coef, x.upper, epsilon); }
  DEVICE double rate_down(const Variable& x) const { return x.residual + offset_down(x.coef, x.lower, epsilon); }

  DEVICE void load_row(double (&row)[kOwnSlots], int slot) {
    each([&](Variable&, int v, int k) { row[v] = k < count ? __ldg(block + slot * stride + k) : 0; });
  }

  DEVICE double gap() {
    u64 up = 0, down = 0;
    each([&](Variable& x, int, int) { up = greater(up, ordered_bits(rate_up(x))), down = greater(down, ~ordered_bits(rate_down(x))); });
    return from_ordered_bits(shared.greatest_up(up)) - from_ordered_bits(~shared.least_down(down));
  }

  // Publishes the slots, and returns that with the greatest rate up. The keys are those of simd.WorkingSet.
  DEVICE int choose_rising(double (&down)[kOwnSlots]) {
    u64 best = 0;
    each([&](Variable& x, int v, int k) {
      double up = shared.up[k] = rate_up(x);
      shared.down[k] = down[v] = rate_down(x), shared.image[k] = x.image;
      u64 key = ordered_bits(__longlong_as_double((__double_as_longlong(up) & -kMaxSlots) | k));
      best = greater(best, k < count ? key : 0);
    });
    best = shared.rising(best);
    return (best >> 63 ? best : ~best) % kMaxSlots;
  }

  // Returns the slot to fall as i rises, or kEmpty if the gap is no more than tol.
  DEVICE int choose_falling(int i, const double (&row)[kOwnSlots], const double (&down)[kOwnSlots], double tol) {
    double rate = shared.up[i], diagonal = shared.diagonal[i];
    unsigned best = 0;
    bool violated = false;
    each([&](Variable& x, int v, int k) {
      double violation = rate - down[v];
      unsigned gain = (high_word(violation) >> 1) - (high_word(curvature_of(diagonal + x.diagonal, row[v])) >> 2) + (1u << 29);
      best = greater(best, violation > tol / 4 ? (gain & ~(kMaxSlots - 1u)) | k : 0u);
      violated |= violation > tol;
    });
    shared.falling.give(best);
    return __syncthreads_or(violated) ? int(shared.falling.take() % kMaxSlots) : kEmpty;
  }

  // Takes the step, or cuts it to what the bounds allow and returns true.
  DEVICE bool move(double& step) {
    bool reaches[kOwnSlots], any = false;
    each([&](Variable& x, int v, int) { any |= reaches[v] = x.reaches(step); });
    if (!__syncthreads_or(any)) {
      each([&](Variable& x, int, int) { x.coef = fma(step, x.direction, x.coef); });
      return false;
    }
    double room[kOwnSlots], least = step;
    each([&](Variable& x, int v, int) {
      if (reaches[v]) least = lesser(least, room[v] = fabs((x.end() - x.coef) / x.direction));
    });
    step = __longlong_as_double(~shared.least_room(~u64(__double_as_longlong(least))));
    each([&](Variable& x, int v, int) { x.coef = reaches[v] && (room[v] <= step || x.reaches(step)) ? x.end() : fma(step, x.direction, x.coef); });
    return true;
  }

  DEVICE int improve(double tol, int max_steps) {
    int steps = 0;
    for (double inverse = 0; steps < max_steps; steps++) {
      double down[kOwnSlots], rising[kOwnSlots], falling[kOwnSlots];
      const int i = choose_rising(down);
      load_row(rising, i);
      const int j = choose_falling(i, rising, down, tol);
      if (j == kEmpty) break;
      const double value = __ldg(block + i * stride + j);
      load_row(falling, j);
      const double plain = curvature_of(shared.diagonal[i] + shared.diagonal[j], value), overlap = shared.image[i] - shared.image[j];
      double momentum = __dmul_rn(-overlap, inverse), curvature = fma(momentum, overlap, plain);
      if (!(curvature > 0x1p-20 * plain)) momentum = 0, curvature = plain;
      inverse = 1 / curvature;
      double step = __dmul_rn(shared.up[i] - shared.down[j], inverse);
      each([&](Variable& x, int, int k) { x.direction = __dmul_rn(x.direction, momentum) + (k == i ? 1.0 : k == j ? -1.0 : 0.0); });
      if (move(step) || plain == kLeastCurvature) inverse = 0;
      each([&](Variable& x, int v, int) {
        x.image = fma(momentum, x.image, rising[v] - falling[v]);
        x.residual = fma(-step, x.image, x.residual);
      });
    }
    return steps;
  }
};

// A block improves the working set of a job, and lists the changes in the order of the slots. It has a thread for every kOwnSlots of
// the batch's stride.
KERNEL(smo_steps, 128, 1, Batch batch, int64_t round) {
  __shared__ StepShared shared;
  Job& state = batch.jobs[blockIdx.x];
  const Job job = state;
  const int64_t place = blockIdx.x * batch.stride;
  shared.rising.clear(), shared.least_room.clear(), shared.greatest_up.clear(), shared.least_down.clear(), shared.falling.clear();
  __syncthreads();
  if (threadIdx.x == 0) state.changed = 0;
  if (round >= job.rounds) return;

  WorkingSet set{shared, batch.blocks + place * batch.stride, int(job.buckets) * kBucketSlots, int(batch.stride), job.epsilon};
  auto variable_in = [&](int k) { return k < set.count ? batch.slots[place + k] : kEmpty; };
  set.each([&](Variable& x, int, int k) {
    x = {};
    if (int64_t i = variable_in(k); i != kEmpty) {
      i += job.first;
      x = {batch.residual[i], batch.coef[i], batch.lower[i], batch.upper[i], set.block[k * set.stride + k]};
    }
    shared.diagonal[k] = x.diagonal;
  });
  const double gap = set.gap();
  if (!(gap >= job.tol)) {
    if (threadIdx.x == 0) state.rounds = 0;
    return;
  }
  const int steps = set.improve(greater(job.is_whole() ? 0 : 0.25 * gap, 0.75 * job.tol), lesser<int64_t>(job.steps_left, kRoundSteps));

  unsigned changed_lanes[kOwnSlots];
  set.each([&](Variable& x, int v, int k) {
    int i = variable_in(k);
    changed_lanes[v] = __ballot_sync(kFullMask, i != kEmpty && x.coef != batch.coef[job.first + i]);
    if (lane_in_warp() == 0) shared.changed[v][warp_in_block()] = __popc(changed_lanes[v]);
    if (k < batch.stride) batch.changed_rows[place + k] = kEmpty;
  });
  __syncthreads();
  int changed = 0;
  set.each([&](Variable& x, int v, int k) {
    int64_t to = place + changed + __popc(changed_lanes[v] & ((1u << lane_in_warp()) - 1));
    for (int warp = 0; warp < blockDim.x / 32; warp++) {
      changed += shared.changed[v][warp];
      if (warp < warp_in_block()) to += shared.changed[v][warp];
    }
    if (changed_lanes[v] >> lane_in_warp() & 1) {
      int64_t i = job.first + variable_in(k);
      batch.changed_rows[to] = batch.rows[i], batch.changes[to] = x.coef - batch.coef[i], batch.coef[i] = x.coef;
    }
  });
  if (threadIdx.x == 0) {
    state.changed = changed, state.steps_left = job.steps_left - steps;
    if (steps == job.steps_left) state.rounds = 0;
  }
}
