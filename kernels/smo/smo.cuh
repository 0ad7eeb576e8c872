// A batch of jobs that run side by side, each an ops.SMORounds or an ops.ResidualUpdate.
#pragma once

#include "../internal/launch/ordered_bits.cuh"

constexpr int kBucketSlots = 8, kMaxSlots = 512, kRoundSteps = 4096;  // as in package ops
constexpr double kBlocked = 1e300;
constexpr int kEmpty = -1;  // a slot with no variable, which kernelsum_pack also takes for padding

struct Job {
  int64_t first, count;  // its variables in the batch's arrays; first is a multiple of 64
  int64_t changed;       // the number of changes to apply to its residuals
  int64_t buckets, steps_left;
  int64_t rounds;  // is cut to zero when the job ends early
  double tol, epsilon;

  DEVICE bool is_whole() const { return count <= buckets * kBucketSlots; }
};

struct Batch {
  Job* jobs;
  const int32_t* job_of_panel;  // for each 64 variables

  // For each variable.
  const int32_t* rows;
  double* residual;
  double* coef;
  const double* lower;
  const double* upper;

  // Each job has stride entries of these, and stride x stride of the kernel values of its working set.
  int64_t stride;
  int32_t* slots;  // positions among the job's variables
  int32_t* slot_rows;
  int32_t* changed_rows;
  double* changes;
  double* blocks;
};

// These two are ops.Offsets.
DEVICE double offset_up(double coef, double upper, double epsilon) { return coef >= upper ? -kBlocked : coef < 0 ? epsilon : -epsilon; }
DEVICE double offset_down(double coef, double lower, double epsilon) { return coef <= lower ? kBlocked : coef > 0 ? -epsilon : epsilon; }

DEVICE unsigned warp_max(unsigned v) {
#if __CUDA_ARCH__ >= 800 || defined(GPUACCEL_STANDIN)
  return __reduce_max_sync(kFullMask, v);
#else
  return warp_reduce<32>(v, [](unsigned a, unsigned b) { return greater(a, b); });
#endif
}

DEVICE u64 warp_max(u64 v) {
  unsigned high = warp_max(unsigned(v >> 32));
  return u64(high) << 32 | warp_max(v >> 32 == high ? unsigned(v) : 0u);
}

// Shared memory for the maximum over a block of up to Warps warps. It takes one barrier, so a second use must follow another barrier.
template <class T, int Warps>
struct alignas(16) BlockMax {
  T of_warp[Warps];

  // A barrier must follow.
  DEVICE void clear() {
    if (threadIdx.x < Warps) of_warp[threadIdx.x] = 0;
  }

  DEVICE void give(T v) {
    v = warp_max(v);
    if (lane_in_warp() == 0) of_warp[warp_in_block()] = v;
  }

  DEVICE T take() const {
    T most = of_warp[0];
#pragma unroll
    for (int warp = 1; warp < Warps; warp++) most = greater(most, of_warp[warp]);
    return most;
  }

  DEVICE T operator()(T v) {
    give(v);
    __syncthreads();
    return take();
  }
};
