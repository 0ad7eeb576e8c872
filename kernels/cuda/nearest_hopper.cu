// The first pass of nearest.cu on Hopper's warpgroup products.
#include "device.cuh"

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#include "doubts.cuh"
#include "ring.cuh"

RING_KERNEL(lead_hopper, PackedRows rows, PackedCenters centers, int* labels, Doubts doubts) {
  sweep_through_ring(rows, centers, Span{0, centers.count, 1}, [&](int64_t first_row, int, auto sweep) {
    Lead leads[2];
    sweep([&](const RingGroup& scores, uint32_t first) {
#pragma unroll
      for (int r = 0; r < 2; r++) {
        LeastTwo found = least_two_of_64([&](int i) { return scores.at(r, i); });
        leads[r].enter(found, first + center_of(found.index()));
      }
    });
    // Lanes exchange a row each, so that the even ones conclude the first and the odd ones the second.
    int r = lane_in_quad() % 2;
    Lead lead = r ? leads[1] : leads[0], given = r ? leads[0] : leads[1];
#pragma unroll
    for (int distance = 1; distance < 4; distance *= 2, given = lead) {
      auto take = [&](auto v) { return __shfl_xor_sync(kWholeWarp, v, distance); };
      lead.enter(Lead{take(given.least), take(given.second), take(given.rest), take(given.center), take(given.rival)});
    }
    int64_t row = first_row + 8 * r;
    if (lane_in_quad() < 2 && row < rows.count)
      doubts.conclude(row, lead, Bounds(centers).rival_limit(rows.norms[row], lead.least), labels);
  });
}
#endif
