// The argmin kernel of argmin.cu on Hopper's main loop.
#include "../internal/launch/device.cuh"

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#include "../distance/ring.cuh"
#include "top2.cuh"

// The ring takes all the cells' copies as one set of centres, and spans says which of them each band is scored against.
DEVICE void argmin(const QuantizedRows& rows, const Slots& slots, const QuantizedCenters& centers, const QuantizedCenters& copies,
                   const CenterSpan* spans, const float* longest_by_bin, int* labels, const AmbiguousRows& ambiguous) {
  ring_main_loop(rows, copies, CenterRange{0, centers.count, 1, spans}, [&](int64_t first_slot, int, auto main_loop) {
    Top2Centers top2s[2];
    main_loop([&](const RingGroup& scores, uint32_t first) {
#pragma unroll
      for (int r = 0; r < 2; r++) {
        Top2 found = top2_of_64([&](int i) { return scores.at(r, i); });
        top2s[r].enter(found, first + center_of(found.index()));
      }
    });
    // Merge across the quad. Lanes exchange a row each, so that even lanes end with the first row and odd ones with the second.
    int r = lane_in_quad() % 2;
    Top2Centers top2 = r ? top2s[1] : top2s[0], given = r ? top2s[0] : top2s[1];
#pragma unroll
    for (int distance = 1; distance < 4; distance *= 2, given = top2) {
      auto take = [&](auto v) { return __shfl_xor_sync(kFullMask, v, distance); };
      top2.enter(Top2Centers{take(given.least), take(given.second), take(given.rest), take(given.center), take(given.runner_up)});
    }
    int64_t slot = first_slot + 8 * r;
    if (lane_in_quad() >= 2 || slot >= rows.count) return;
    int cell = slots.cell(slot);
    top2.center -= first_center(centers, cell), top2.runner_up -= first_center(centers, cell);
    ErrorBounds bounds = bounds_in_cell(centers, longest_by_bin, cell);
    ambiguous.label_row(slots, slot, top2, bounds.runner_up_limit(rows.norms[slot], top2.least), labels);
  });
}

// Rows in one cell have a kernel of their own, in which the range of centres is a constant that stays in uniform registers.
#define ARGMIN_KERNEL(name, in_cells)                                                                                            \
  RING_KERNEL(name, QuantizedRows rows, Slots slots, QuantizedCenters centers, QuantizedCenters copies, const CenterSpan* spans, \
              const float* longest_by_bin, int* labels, AmbiguousRows ambiguous) {                                               \
    argmin(rows, in_cells ? slots : Slots{}, centers, in_cells ? copies : centers, in_cells ? spans : nullptr, longest_by_bin,   \
           labels, ambiguous);                                                                                                   \
  }
ARGMIN_KERNEL(argmin_hopper, false)
ARGMIN_KERNEL(argmin_hopper_cells, true)
#endif
