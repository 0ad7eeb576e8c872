// Each row's nearest centre, exactly, at nearly the speed of an fp16 GEMM: filter, and then re-rank.
//
// The argmin kernels keep each row's top-2 scores in the GEMM's epilogue. Where the runner-up is beyond the error bound,
// the label is proven. The other rows are ambiguous, and the rerank kernel measures their candidates in float64. Most
// have just two. The few that have more are scored again, to find them all.
#include "../distance/gemm.cuh"
#include "../internal/input/rows.cuh"
#include "top2.cuh"

// The centres that the index bits of a score tell apart, since a thread sees only a quarter of them.
constexpr int kIndexRange = 4 << kIndexBits;

template <class MainLoop, int Threads>
DEVICE void argmin(const QuantizedRows& rows, const QuantizedCenters& centers, int split, int* labels, AmbiguousRows ambiguous) {
  using Group = typename MainLoop::Group;
  __shared__ float2 findings[Threads / 32][kTile][4];
  WarpShare share(rows, split);
  MainLoop main_loop(rows, share.tile);

  // Each thread also labels up to two of the block's rows, by merging what all the lanes found.
  struct {
    int64_t row;
    bool in_range;
    RowNorms norms;
    Top2Centers top2;
  } own[2];
#pragma unroll
  for (int j = 0; j < 2; j++) {
    int slot = threadIdx.x + j * Threads;
    own[j].row = share.first_tile * kTile + slot;
    own[j].in_range = slot < share.tiles * kTile && own[j].row < rows.count;
    if (own[j].in_range) own[j].norms = rows.norms[own[j].row];
  }

  for (int64_t range = 0; range < centers.count; range += kIndexRange) {
    Top2 found[Group::kRows];
    main_loop.run(centers, range + share.part * Group::kGroup, lesser(range + kIndexRange, centers.count), split * Group::kGroup,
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
      int slot = threadIdx.x + j * Threads;
      for (int part = 0; own[j].in_range && part < split; part++) {
#pragma unroll
        for (int lane = 0; lane < 4; lane++) {
          float2 two = findings[slot / kTile * split + part][slot % kTile][lane];
          Top2 other{two.x, two.y};
          own[j].top2.enter(other, int(range) + center_of(other.index(), lane));
        }
      }
    }
  }

  ErrorBounds bounds(centers);
#pragma unroll
  for (int j = 0; j < 2; j++)
    if (own[j].in_range) ambiguous.label_row(own[j].row, own[j].top2, bounds.runner_up_limit(own[j].norms, own[j].top2.least), labels);
}

#define ARGMIN_KERNEL(name, MainLoop, threads, blocks)                                                                               \
  KERNEL(name, threads, blocks, QuantizedRows rows, QuantizedCenters centers, int64_t split, int* labels, AmbiguousRows ambiguous) { \
    argmin<MainLoop, threads>(rows, centers, MainLoop::kSplits ? split : 1, labels, ambiguous);                                      \
  }
GEMM_KERNELS(argmin, ARGMIN_KERNEL)

// A centre and its exact squared distance.
struct Nearest {
  double distance;
  int center;
};

// Measures the centres whose bits are set in any lane of the quad, lowest first.
static DEVICE_CALL Nearest measure_flagged(Rows rows, int row, const double* centers, int64_t count, int64_t first, u64 flagged,
                                           Nearest best) {
  for (;;) {
    int64_t mine = flagged ? first + center_of(__ffsll(flagged) - 1) : count;
    int64_t center = warp_reduce<4>(unsigned(lesser(mine, count)), [](unsigned a, unsigned b) { return lesser(a, b); });
    if (!__any_sync(kFullMask, center < count)) return best;
    if (center == mine) flagged &= flagged - 1;
    double distance = rows.distance(center < count ? row : rows.count, centers, center);
    if (center < count && distance < best.distance) best = {distance, int(center)};
  }
}

// As measure_flagged, for rows of up to four columns. Those can have hundreds of candidates, as places on a map do, and
// one thread can measure each by itself.
static DEVICE_CALL Nearest measure_flagged_alone(Rows rows, int row, const double* centers, int64_t count, int64_t first, u64 flagged,
                                                 Nearest best) {
  int cols = rows.cols;
  double x[4];
#pragma unroll
  for (int i = 0; i < 4; i++) x[i] = i < cols ? rows.at(int64_t(row) * cols + i) : 0;
  for (; flagged; flagged &= flagged - 1) {
    int64_t center = first + center_of(__ffsll(flagged) - 1);
    if (center >= count) break;
    double squares[4];
#pragma unroll
    for (int i = 0; i < 4; i++) {
      double difference = i < cols ? x[i] - centers[center * cols + i] : 0;
      squares[i] = __dmul_rn(difference, difference);
    }
    if (double distance = (squares[0] + squares[1]) + (squares[2] + squares[3]); distance < best.distance) best = {distance, int(center)};
  }
  for (int apart = 1; apart < 4; apart *= 2) {
    Nearest other{__shfl_xor_sync(kFullMask, best.distance, apart), __shfl_xor_sync(kFullMask, best.center, apart)};
    if (other.distance < best.distance || (other.distance == best.distance && other.center < best.center)) best = other;
  }
  return best;
}

// Re-ranks the rows that have two candidates, with the blocks from first_block on. A warp takes four rows at a time, with
// a quad for each candidate.
DEVICE void rerank_pairs(const Rows& rows, const double* centers, const AmbiguousRows& ambiguous, int* labels, int first_block) {
  int64_t count = ambiguous.counts[1], skipped = int64_t(first_block) * blockDim.x;
  if (thread_in_grid() < skipped) return;
  for (int64_t first = (thread_in_grid() - skipped) / 32 * 4; first < count; first += (threads_in_grid() - skipped) / 8) {
    int64_t number = first + quad_in_warp() / 2;
    bool in_range = number < count;
    AmbiguousRow pair = in_range ? ambiguous.pair(number) : AmbiguousRow{};
    int center = !in_range ? 0 : quad_in_warp() % 2 ? pair.runner_up : labels[pair.row];
    double distance = rows.distance(in_range ? pair.row : rows.count, centers, center), other = __shfl_xor_sync(kFullMask, distance, 4);
    int other_center = __shfl_xor_sync(kFullMask, center, 4);
    if (in_range && lane_in_quad() == 0 && (distance < other || (distance == other && center < other_center))) labels[pair.row] = center;
  }
}

// Labels the ambiguous rows. Of those with many candidates a block takes 32 at a time, and each of its warps a share of
// the centres.
constexpr int kMaxRerankWarps = 12;
KERNEL(rerank, 32 * kMaxRerankWarps, 1, Rows rows, QuantizedRows quantized, const double* exact_centers, QuantizedCenters centers, AmbiguousRows ambiguous,
       int* labels) {
  using Group = Scores<2, 4>;
  constexpr int kRows = 8 * Group::kRows, kGroupsInWord = 64 / Group::kCenters;
  __shared__ Nearest bests[kMaxRerankWarps][kRows];
  int warps = blockDim.x / 32;
  int64_t count = ambiguous.counts[0], share = ceil_div(centers.count, warps * Group::kGroup) * Group::kGroup;
  int64_t begin = warp_in_block() * share, end = lesser(begin + share, centers.count);

  // Rows with many candidates are usually few and slow. Then the blocks that have none of them take all the pairs.
  int64_t batches = ceil_div(count, kRows);
  rerank_pairs(rows, exact_centers, ambiguous, labels, 2 * batches <= gridDim.x ? batches : 0);

  for (int64_t batch = int64_t(blockIdx.x) * kRows; batch < count; batch += int64_t(gridDim.x) * kRows) {
    AmbiguousRow entry[Group::kRows];
    Nearest best[Group::kRows];
#pragma unroll
    for (int r = 0; r < Group::kRows; r++) {
      int64_t slot = batch + 8 * r + quad_in_warp();
      entry[r] = slot < count ? ambiguous.list[slot] : AmbiguousRow{0, {-INFINITY}};
      best[r] = {INFINITY, 0};
    }
    auto load_rows = [&](uint4(&to)[Group::kRows], int64_t chunk) {
#pragma unroll
      for (int r = 0; r < Group::kRows; r++) to[r] = __ldg(quantized.unit(uint32_t(entry[r].row)) + chunk * kChunkUnits);
    };
    for (int64_t first = begin; first < end; first += kGroupsInWord * Group::kGroup) {
      u64 flagged[Group::kRows] = {};
      for (int group = 0; group < kGroupsInWord && first + group * Group::kGroup < end; group++) {
        Group scores = score_group<2, 4>(load_rows, centers, first + group * Group::kGroup);
#pragma unroll
        for (int r = 0; r < Group::kRows; r++) {
          unsigned bits = 0;
#pragma unroll
          for (int i = 0; i < Group::kCenters; i++) bits |= unsigned(!(scores.at(r, i) > entry[r].limit)) << i;
          flagged[r] |= u64(bits) << group * Group::kCenters;
        }
      }
#pragma unroll
      for (int r = 0; r < Group::kRows; r++) {
        best[r] = rows.cols <= 4 ? measure_flagged_alone(rows, entry[r].row, exact_centers, centers.count, first, flagged[r], best[r])
                                 : measure_flagged(rows, entry[r].row, exact_centers, centers.count, first, flagged[r], best[r]);
      }
    }
#pragma unroll
    for (int r = 0; r < Group::kRows; r++)
      if (lane_in_quad() == 0) bests[warp_in_block()][8 * r + quad_in_warp()] = best[r];
    __syncthreads();
    if (threadIdx.x < kRows && batch + threadIdx.x < count) {
      Nearest winner = bests[0][threadIdx.x];
      for (int warp = 1; warp < warps; warp++)
        if (bests[warp][threadIdx.x].distance < winner.distance) winner = bests[warp][threadIdx.x];
      labels[ambiguous.list[batch + threadIdx.x].row] = winner.center;
    }
    __syncthreads();
  }
}
