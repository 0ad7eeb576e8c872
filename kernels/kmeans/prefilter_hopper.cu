// The prefilter of prefilter.cu on Hopper's main loop. It is for large pools, which come once the flags are sparse: they
// start as zeros, and are set one by one.
#include "../internal/launch/device.cuh"

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#include "../distance/ring.cuh"
#include "seeding.cuh"

// copies and spans are as in argmin_hopper.cu.
RING_KERNEL(ring_prefilter, QuantizedRows rows, Slots slots, QuantizedCenters pool, QuantizedCenters copies, const CenterSpan* spans,
            Masses masses, double scale, Prefiltered found) {
  constexpr int kOwn = kMaxPool / 4, kTasksPerSum = 64;
  float sums[kOwn] = {};
  int tasks = 0;
  ring_main_loop<1>(rows, copies, CenterRange{0, pool.count, 1, spans}, [&](int64_t first_slot, int, auto main_loop) {
    ErrorBounds bounds(in_cell(pool, slots.cell(first_slot)));
    RowTerms terms[2];
#pragma unroll
    for (int r = 0; r < 2; r++) terms[r] = RowTerms::of(first_slot + 8 * r, rows, slots, bounds, masses, scale);
    main_loop([&](const RingGroup& scores, uint32_t) {
#pragma unroll
      for (int r = 0; r < 2; r++) {
        uint32_t slot = first_slot + 8 * r, flagged = 0;
#pragma unroll
        for (int i = 0; i < kOwn; i++) {
          if (terms[r].flags(scores.at(r, i))) flagged |= 1u << i;
          sums[i] += terms[r].gain_bound(scores.at(r, i));
        }
        for (; flagged != 0; flagged &= flagged - 1)
          atomicOr(&found.flags[size_t(slot / kTile) * kMaxPool + center_of(__ffs(flagged) - 1)], 1ull << Prefiltered::bit_of(slot));
      }
    });
    bool is_last = (first_slot / kBandSlots + gridDim.x) * kBandSlots >= rows.count;
    if (++tasks % kTasksPerSum != 0 && !is_last) return;
#pragma unroll
    for (int i = 0; i < kOwn; i++) {
#pragma unroll
      for (int distance = 4; distance < 32; distance *= 2) sums[i] += __shfl_xor_sync(kFullMask, sums[i], distance);
      if (quad_in_warp() == 0) found.add_bound(center_of(i), sums[i], 2 * kTasksPerSum + 3);
      sums[i] = 0;
    }
  });
}
#endif
