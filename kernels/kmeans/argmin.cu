// Each row's nearest centre, exactly, at nearly the speed of an fp16 GEMM: filter, and then re-rank.
//
// The argmin kernels keep each row's top-2 scores in the GEMM's epilogue. Where the runner-up is beyond the error bound,
// the label is proven. The other rows are ambiguous, and rerank.cu measures their candidates in float64.
#include "../distance/gemm.cuh"
#include "top2.cuh"

// The centres that the index bits of a score tell apart, since a thread sees only a quarter of them.
constexpr int kIndexRange = 4 << kIndexBits;

template <class MainLoop, int Threads>
DEVICE void argmin(const QuantizedRows& rows, const Slots& slots, const QuantizedCenters& centers, const float* longest_by_bin, int split,
                   int* labels, AmbiguousRows ambiguous) {
  using Group = typename MainLoop::Group;
  __shared__ float2 findings[Threads / 32][kTile][4];
  WarpShare share(rows, split);
  MainLoop main_loop(rows, share.tile);
  QuantizedCenters local = in_cell(centers, slots.cell(share.tile * kTile));

  // Each thread also labels up to two of the block's rows, by merging what all the lanes found.
  struct {
    int64_t slot;
    bool in_range;
    RowNorms norms;
    Top2Centers top2;
  } own[2];
#pragma unroll
  for (int j = 0; j < 2; j++) {
    int place = threadIdx.x + j * Threads;
    own[j].slot = share.first_tile * kTile + place;
    own[j].in_range = place < share.tiles * kTile && own[j].slot < rows.count;
    if (own[j].in_range) own[j].norms = rows.norms[own[j].slot];
  }

  for (int64_t range = 0; range < centers.count; range += kIndexRange) {
    Top2 found[Group::kRows];
    main_loop.run(local, range + share.part * Group::kGroup, lesser(range + kIndexRange, centers.count), split * Group::kGroup,
              [&](const Group& scores, uint32_t first) {
#pragma unroll
                for (int i = 0; i < Group::kCenters; i++) {
                  uint32_t index = first % kIndexRange / 4 + i;
#pragma unroll
                  for (int r = 0; r < Group::kRows; r++) found[r].enter(scores.at(r, i), index);
                }
              });
    if (range > 0) __syncthreads();
#pragma unroll
    for (int r = 0; r < Group::kRows; r++)
      findings[warp_in_block()][8 * r + quad_in_warp()][lane_in_quad()] = {found[r].least, found[r].second};
    __syncthreads();
#pragma unroll
    for (int j = 0; j < 2; j++) {
      int place = threadIdx.x + j * Threads;
      for (int part = 0; own[j].in_range && part < split; part++) {
#pragma unroll
        for (int lane = 0; lane < 4; lane++) {
          float2 two = findings[place / kTile * split + part][place % kTile][lane];
          Top2 other{two.x, two.y};
          own[j].top2.enter(other, int(range) + center_of(other.index(), lane));
        }
      }
    }
  }

#pragma unroll
  for (int j = 0; j < 2; j++) {
    if (!own[j].in_range) continue;
    ErrorBounds bounds = bounds_in_cell(centers, longest_by_bin, slots.cell(own[j].slot));
    ambiguous.label_row(slots, own[j].slot, own[j].top2, bounds.runner_up_limit(own[j].norms, own[j].top2.least), labels);
  }
}

#define ARGMIN_KERNEL(name, MainLoop, threads, blocks)                                                                  \
  KERNEL(name, threads, blocks, QuantizedRows rows, Slots slots, QuantizedCenters centers, const float* longest_by_bin, \
         int64_t split, int* labels, AmbiguousRows ambiguous) {                                                         \
    argmin<MainLoop, threads>(rows, slots, centers, longest_by_bin, MainLoop::kSplits ? split : 1, labels, ambiguous);  \
  }
GEMM_KERNELS(argmin, ARGMIN_KERNEL)
