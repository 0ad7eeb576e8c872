// The first pass of nearest.cu on Hopper's warpgroup products.
#include "device.cuh"

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#include "doubts.cuh"
#include "ring.cuh"

RING_KERNEL(lead_hopper, PackedRows rows, PackedCenters centers, int* labels, Doubts doubts) {
  sweep_through_ring(rows, centers, Span{0, centers.count, 1}, [&](int64_t first_row, int, auto sweep) {
    Lead leads[2];
    sweep([&](const RingGroup& scores, uint32_t first) {
      LeastTwo found[2];
#pragma unroll
      for (int i = 0; i < RingGroup::kCenters; i++) found[0].enter(scores.at(0, i), i), found[1].enter(scores.at(1, i), i);
#pragma unroll
      for (int r = 0; r < 2; r++) leads[r].enter(found[r], first + center_of(found[r].index()));
    });
    // Lanes exchange a row each, so that the even ones conclude the first and the odd ones the second.
    int r = lane_in_quad() % 2;
    Lead lead = r ? leads[1] : leads[0], given = r ? leads[0] : leads[1];
#pragma unroll
    for (int distance = 1; distance < 4; distance *= 2, given = lead) {
      auto take = [&](auto v) { return __shfl_xor_sync(kWholeWarp, v, distance); };
      lead.enter({take(given.scores.least), take(given.scores.second)}, take(given.center));
    }
    int64_t row = first_row + 8 * r;
    if (lane_in_quad() < 2 && row < rows.count)
      doubts.conclude(row, lead, Bounds(centers).rival_limit(rows.norms[row], lead.scores.least), labels);
  });
}
#endif
