// collect.cu on Hopper's main loop.
#include "../internal/launch/device.cuh"

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#include "../distance/ring.cuh"
#include "hits.cuh"

RING_KERNEL(collect_hopper, QuantizedRows queries, Bands bands, QuantizedCenters slots, CenterRange range, Hits hits) {
  ring_main_loop(queries, slots, range, [&](int64_t vector, int split, auto main_loop) {
    Collector<RingGroup> collector(hits, bands.rest_from(vector), split);
    main_loop([&](const RingGroup& scores, uint32_t first) { collector.epilogue(scores, first); });
    collector.finish();
  });
}
#endif
