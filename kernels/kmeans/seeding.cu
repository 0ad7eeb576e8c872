// The passes of greedy k-means++ (Arthur and Vassilvitskii, 2007). One GEMM, the prefilter, flags the rows that each of
// a pool of candidate centres might be nearest to. The steps that use up the pool then measure only those rows.
#include "../distance/gemm.cuh"
#include "../internal/input/rows.cuh"

constexpr int kMassBlock = 1024, kMaxPool = 128;  // as in internal/ops

// A row's mass is its weight times its squared distance: its share of the sampling. It is scaled and rounded down to an
// integer, so that sums do not depend on their order.
struct Masses {
  double* nearest;  // each row's squared distance to the centres so far
  int64_t count;
  Weights weights;
  double scale;

  DEVICE u64 of(int64_t row, double distance) const { return u64(weights.at(row) * distance * scale); }
  DEVICE u64 at(int64_t row) const { return row < count ? of(row, nearest[row]) : 0; }
};

// Finds the greatest unscaled mass, as float64 bits. *peak starts at zero.
KERNEL(peak_mass, 256, 1, Masses masses, u64* peak) {
  double own = 0;
  for (int64_t row = thread_in_grid(); row < masses.count; row += threads_in_grid())
    own = greater(own, masses.weights.at(row) * masses.nearest[row]);
  warp_atomic_max(peak, u64(__double_as_longlong(own)));
}

// Totals the masses of each kMassBlock rows, with a warp for each.
KERNEL(block_masses, 256, 1, Masses masses, u64* totals) {
  int64_t block = thread_in_grid() / 32;
  u64 total = 0;
#pragma unroll 8
  for (int i = lane_in_warp(); i < kMassBlock; i += 32) total += masses.at(block * kMassBlock + i);
  total = warp_sum<32>(total);
  if (lane_in_warp() == 0 && block * kMassBlock < masses.count) totals[block] = total;
}

struct Target {
  u64 block, offset;
};

struct Located {
  int64_t row;
  double distance;
};

// Finds the row at each target's offset in the running total of its block's masses, with a warp for each target.
KERNEL(locate_targets, 32, 1, Masses masses, const Target* targets, Located* found) {
  Target target = targets[blockIdx.x];
  u64 passed = 0;
  for (int i = lane_in_warp(); i < kMassBlock && passed <= target.offset; i += 32) {
    int64_t row = target.block * kMassBlock + i;
    u64 mass = masses.at(row), start = passed + warp_exclusive_sum(mass);
    if (start <= target.offset && target.offset < start + mass) found[blockIdx.x] = {row, masses.nearest[row]};
    passed += warp_sum<32>(mass);
  }
}

// flags is [tile][kMaxPool]: a word for each tile of rows and candidate. Bit 8 q + r stands for row 8 r + q of the tile.
template <class MainLoop>
DEVICE void prefilter(const QuantizedRows& rows, const QuantizedCenters& pool, int split, const double* nearest, double scale, u64* flags) {
  using Group = typename MainLoop::Group;
  WarpShare share(rows, split);
  MainLoop main_loop(rows, share.tile);
  ErrorBounds bounds(pool);
  float limit[Group::kRows];
#pragma unroll
  for (int r = 0; r < Group::kRows; r++) {
    int64_t row = share.tile * kTile + 8 * r + quad_in_warp();
    limit[r] = -INFINITY;
    if (row < rows.count) limit[r] = bounds.radius_limit(rows.norms[row], approx_sqrt(float(nearest[row] * scale * scale)));
  }
  auto* bytes = reinterpret_cast<uint8_t*>(flags + share.tile * kMaxPool) + quad_in_warp();
  main_loop.run(pool, share.part * Group::kGroup, pool.count, split * Group::kGroup, [&](const Group& scores, uint32_t first) {
#pragma unroll
    for (int i = 0; i < Group::kCenters; i++) {
      unsigned bits = 0;
#pragma unroll
      for (int r = 0; r < Group::kRows; r++) bits |= unsigned(!(scores.at(r, i) > limit[r])) << r;
      bytes[8 * (first + center_of(i))] = bits;
    }
  });
}

#define PREFILTER_KERNEL(name, MainLoop, threads, blocks)                                                                      \
  KERNEL(name, threads, blocks, QuantizedRows rows, QuantizedCenters pool, int64_t split, const double* nearest, double scale, \
         u64* flags) {                                                                                                         \
    prefilter<MainLoop>(rows, pool, MainLoop::kSplits ? split : 1, nearest, scale, flags);                                     \
  }
GEMM_KERNELS(prefilter, PREFILTER_KERNEL)

struct Pool {
  const double* candidates;
  const u64* flags;
  int64_t sharers;  // how many warps split the rows of the same 32 tiles
};

// Calls nearer(row, before, distance), in one lane of a quad, for each row that is nearer to the candidate than to any
// centre so far. `warp` numbers this warp among those that work on the candidate. Flags are sparse, so the warp first
// compacts those of 32 tiles into a list, to keep all its quads busy.
template <class Nearer>
DEVICE void each_nearer(const Rows& rows, const double* nearest, Pool pool, int candidate, int warp, Nearer nearer) {
  __shared__ uint16_t lists[8][32 * kTile];
  uint16_t* list = lists[warp_in_block()];
  int sharers = pool.sharers;
  int64_t first = warp / sharers * int64_t(32), tile = first + lane_in_warp();
  u64 flagged = tile * kTile < rows.count ? pool.flags[tile * kMaxPool + candidate] : 0;
  int own = __popcll(flagged), count = warp_sum<32>(own);
  for (int at = warp_exclusive_sum(own); flagged != 0; flagged &= flagged - 1) {
    int bit = __ffsll(flagged) - 1;
    list[at++] = lane_in_warp() * kTile + bit % 8 * 8 + bit / 8;
  }
  __syncwarp();
  for (int eight = warp % sharers * 8; eight < count; eight += 8 * sharers) {
    int64_t row = eight + quad_in_warp() < count ? first * kTile + list[eight + quad_in_warp()] : rows.count;
    double before = row < rows.count && lane_in_quad() == 0 ? nearest[row] : 0;
    double distance = rows.distance(row, pool.candidates, candidate);
    if (distance < before) nearer(row, before, distance);
  }
}

// A bit for each candidate of the pool.
struct CandidateSet {
  u64 low, high;

  DEVICE int size() const { return __popcll(low) + __popcll(high); }

  DEVICE int member(int index) const {
    bool upper = index >= __popcll(low);
    u64 bits = upper ? high : low;
    for (index -= upper ? __popcll(low) : 0; index > 0; index--) bits &= bits - 1;
    return 64 * upper + __ffsll(bits) - 1;
  }
};

// Adds the mass that each candidate would remove to totals[candidate]. Neighbouring blocks take the same rows for
// different candidates, and so share them in the cache.
KERNEL(candidate_gains, 256, 4, Rows rows, Masses masses, Pool pool, CandidateSet set, u64* totals) {
  int candidate = set.member(blockIdx.x % set.size());
  u64 gain = 0;
  each_nearer(rows, masses.nearest, pool, candidate, blockIdx.x / set.size() * 8 + warp_in_block(),
              [&](int64_t row, double before, double distance) { gain += masses.of(row, before - distance); });
  gain = warp_sum<32>(gain);
  if (gain != 0 && lane_in_warp() == 0) atomicAdd(&totals[candidate], gain);
}

// Makes a candidate a centre.
KERNEL(choose_candidate, 256, 4, Rows rows, double* nearest, Pool pool, int64_t candidate) {
  each_nearer(rows, nearest, pool, candidate, thread_in_grid() / 32, [&](int64_t row, double, double distance) { nearest[row] = distance; });
}
