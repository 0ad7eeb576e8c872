// The sweep of collect.cu on Hopper's warpgroup products.
#include "device.cuh"

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#include "hits.cuh"
#include "ring.cuh"

RING_KERNEL(collect_hopper, PackedRows queries, PackedCenters slots, Span span, Hits hits) {
  sweep_through_ring(queries, slots, span, [&](int64_t position, int split, auto sweep) {
    Collector<RingGroup> collector(hits, queries.count, position, split);
    sweep([&](const RingGroup& scores, uint32_t first) { collector.digest(scores, first); });
    collector.finish();
  });
}
#endif
