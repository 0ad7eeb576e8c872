// Each row's nearest centre, exactly, at nearly the speed of an fp16 matrix product.
//
// The first pass keeps each row's two least scores. Where the second is out of the first's reach the
// label is proven. Most other rows have just two centres in reach, which are measured exactly. The
// few that are left are scored again, to find all of theirs.
#include "doubts.cuh"
#include "rows.cuh"
#include "sweep.cuh"

// A thread sees a quarter of the centres, so its index bits tell this many apart.
constexpr int kSpan = 4 << kIndexBits;

template <class Sweep, int Threads>
DEVICE void lead(const PackedRows& rows, const PackedCenters& centers, int split, int* labels, Doubts doubts) {
  using Group = typename Sweep::Group;
  __shared__ float2 findings[Threads / 32][kTile][4];
  WarpShare share(rows, split);
  Sweep sweep(rows, share.tile);

  // Each thread also concludes up to two of the block's rows, from what all the lanes found.
  struct {
    int64_t row;
    bool real;
    RowNorms norms;
    Lead lead;
  } own[2];
#pragma unroll
  for (int j = 0; j < 2; j++) {
    int slot = threadIdx.x + j * Threads;
    own[j].row = share.first_tile * kTile + slot;
    own[j].real = slot < share.tiles * kTile && own[j].row < rows.count;
    if (own[j].real) own[j].norms = rows.norms[own[j].row];
  }

  for (int64_t span = 0; span < centers.count; span += kSpan) {
    LeastTwo found[Group::kRows];
    sweep.run(centers, span + share.part * Group::kGroup, lesser(span + kSpan, centers.count), split * Group::kGroup,
              [&](const Group& scores, uint32_t first) {
#pragma unroll
                for (int i = 0; i < Group::kCenters; i++) {
                  uint32_t index = first % kSpan / 4 + i;
#pragma unroll
                  for (int r = 0; r < Group::kRows; r++) found[r].enter(scores.at(r, i), index);
                }
              });
    if (span > 0) __syncthreads();
#pragma unroll
    for (int r = 0; r < Group::kRows; r++)
      findings[warp_in_block()][8 * r + quad_in_warp()][lane_in_quad()] = {found[r].least, found[r].second};
    __syncthreads();
#pragma unroll
    for (int j = 0; j < 2; j++) {
      int slot = threadIdx.x + j * Threads;
      for (int part = 0; own[j].real && part < split; part++) {
#pragma unroll
        for (int lane = 0; lane < 4; lane++) {
          float2 two = findings[slot / kTile * split + part][slot % kTile][lane];
          LeastTwo other{two.x, two.y};
          own[j].lead.enter(other, int(span) + center_of(other.index(), lane));
        }
      }
    }
  }

  Bounds bounds(centers);
#pragma unroll
  for (int j = 0; j < 2; j++)
    if (own[j].real) doubts.conclude(own[j].row, own[j].lead, bounds.rival_limit(own[j].norms, own[j].lead.least), labels);
}

#define LEAD_KERNEL(name, Sweep, threads, blocks)                                                                    \
  KERNEL(name, threads, blocks, PackedRows rows, PackedCenters centers, int64_t split, int* labels, Doubts doubts) { \
    lead<Sweep, threads>(rows, centers, Sweep::kSplits ? split : 1, labels, doubts);                                 \
  }
SWEEP_KERNELS(lead, LEAD_KERNEL)

struct Nearest {
  double distance;
  int center;
};

// Measures the centres whose bits are set in any lane of the quad, lowest first.
static DEVICE_CALL Nearest measure_flagged(Rows rows, int row, const double* centers, int64_t count, int64_t first, u64 flagged,
                                           Nearest best) {
  for (;;) {
    int64_t mine = flagged ? first + center_of(__ffsll(flagged) - 1) : count;
    int64_t center = across<4>(unsigned(lesser(mine, count)), [](unsigned a, unsigned b) { return lesser(a, b); });
    if (!__any_sync(kWholeWarp, center < count)) return best;
    if (center == mine) flagged &= flagged - 1;
    double distance = rows.distance(center < count ? row : rows.count, centers, center);
    if (center < count && distance < best.distance) best = {distance, int(center)};
  }
}

// As measure_flagged, for rows of up to four columns. Those can have hundreds of centres in reach, as places on
// a map do, and need no quad to measure one.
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
    Nearest other{__shfl_xor_sync(kWholeWarp, best.distance, apart), __shfl_xor_sync(kWholeWarp, best.center, apart)};
    if (other.distance < best.distance || (other.distance == best.distance && other.center < best.center)) best = other;
  }
  return best;
}

// The blocks from the first on share the duels. A warp takes four at a time, with a quad for each centre.
DEVICE void settle_duels(const Rows& rows, const double* centers, const Doubts& doubts, int* labels, int first_block) {
  int64_t count = doubts.counts[1], skipped = int64_t(first_block) * blockDim.x;
  if (thread_in_grid() < skipped) return;
  for (int64_t first = (thread_in_grid() - skipped) / 32 * 4; first < count; first += (threads_in_grid() - skipped) / 8) {
    int64_t number = first + quad_in_warp() / 2;
    bool real = number < count;
    Doubt duel = real ? doubts.duel(number) : Doubt{};
    int center = !real ? 0 : quad_in_warp() % 2 ? duel.rival : labels[duel.row];
    double distance = rows.distance(real ? duel.row : rows.count, centers, center), other = __shfl_xor_sync(kWholeWarp, distance, 4);
    int other_center = __shfl_xor_sync(kWholeWarp, center, 4);
    if (real && lane_in_quad() == 0 && (distance < other || (distance == other && center < other_center))) labels[duel.row] = center;
  }
}

// A block takes 32 open doubts at a time, and each of its warps a share of the centres.
constexpr int kMostVerifyWarps = 12;
KERNEL(verify, 32 * kMostVerifyWarps, 1, Rows rows, PackedRows packed, const double* exact_centers, PackedCenters centers, Doubts doubts,
       int* labels) {
  using Group = Scores<2, 4>;
  constexpr int kRows = 8 * Group::kRows, kGroupsInWord = 64 / Group::kCenters;
  __shared__ Nearest bests[kMostVerifyWarps][kRows];
  int warps = blockDim.x / 32;
  int64_t count = doubts.counts[0], share = ceil_div(centers.count, warps * Group::kGroup) * Group::kGroup;
  int64_t begin = warp_in_block() * share, end = lesser(begin + share, centers.count);

  // Open doubts are mostly few and slow, and then the other blocks get through the duels meanwhile.
  int64_t batches = ceil_div(count, kRows);
  settle_duels(rows, exact_centers, doubts, labels, 2 * batches <= gridDim.x ? batches : 0);

  for (int64_t batch = int64_t(blockIdx.x) * kRows; batch < count; batch += int64_t(gridDim.x) * kRows) {
    Doubt doubt[Group::kRows];
    Nearest best[Group::kRows];
#pragma unroll
    for (int r = 0; r < Group::kRows; r++) {
      int64_t slot = batch + 8 * r + quad_in_warp();
      doubt[r] = slot < count ? doubts.list[slot] : Doubt{0, {-INFINITY}};
      best[r] = {INFINITY, 0};
    }
    auto load_rows = [&](uint4(&to)[Group::kRows], int64_t chunk) {
#pragma unroll
      for (int r = 0; r < Group::kRows; r++) to[r] = __ldg(packed.unit(uint32_t(doubt[r].row)) + chunk * kChunkUnits);
    };
    for (int64_t first = begin; first < end; first += kGroupsInWord * Group::kGroup) {
      u64 flagged[Group::kRows] = {};
      for (int group = 0; group < kGroupsInWord && first + group * Group::kGroup < end; group++) {
        Group scores = score_group<2, 4>(load_rows, centers, first + group * Group::kGroup);
#pragma unroll
        for (int r = 0; r < Group::kRows; r++) {
          unsigned bits = 0;
#pragma unroll
          for (int i = 0; i < Group::kCenters; i++) bits |= unsigned(!(scores.at(r, i) > doubt[r].limit)) << i;
          flagged[r] |= u64(bits) << group * Group::kCenters;
        }
      }
#pragma unroll
      for (int r = 0; r < Group::kRows; r++) {
        best[r] = rows.cols <= 4 ? measure_flagged_alone(rows, doubt[r].row, exact_centers, centers.count, first, flagged[r], best[r])
                                 : measure_flagged(rows, doubt[r].row, exact_centers, centers.count, first, flagged[r], best[r]);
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
      labels[doubts.list[batch + threadIdx.x].row] = winner.center;
    }
    __syncthreads();
  }
}
