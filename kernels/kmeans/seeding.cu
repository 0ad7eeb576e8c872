// The passes of greedy k-means++ (Arthur and Vassilvitskii, 2007): drawing a pool of candidate centres, and measuring the
// rows that the prefilter has flagged for each.
#include "seeding.cuh"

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

// Finds the row at each target's offset in the running total of its block's masses, with a thread for each row of that block.
KERNEL(locate_targets, kMassBlock, 1, Masses masses, const Target* targets, Located* found) {
  __shared__ u64 warp_totals[kMassBlock / 32];
  Target target = targets[blockIdx.x];
  int64_t row = target.block * kMassBlock + threadIdx.x;
  u64 mass = masses.at(row), start = warp_exclusive_sum(mass);
  if (lane_in_warp() == 31) warp_totals[warp_in_block()] = start + mass;
  __syncthreads();
  start += warp_sum<32>(lane_in_warp() < warp_in_block() ? warp_totals[lane_in_warp()] : 0);
  if (start <= target.offset && target.offset < start + mass) found[blockIdx.x] = {row, masses.nearest[row]};
}

struct Pool {
  const double* candidates;
  const u64* flags;
  Slots slots;
  int64_t tiles;
  int64_t sharers;  // how many warps split the rows of the same 32 tiles
};

// Calls visit(row, slot) for each row that is flagged for the candidate, with a quad for each. A quad that has none gets a row past
// the end. `warp` numbers this warp among those that work on the candidate. Flags are sparse, so the warp first
// compacts those of 32 tiles into a list, to keep all its quads busy.
template <class Visit>
DEVICE void each_flagged(const Rows& rows, const Pool& pool, int candidate, int warp, Visit visit) {
  __shared__ uint16_t lists[8][32 * kTile];
  uint16_t* list = lists[warp_in_block()];
  int sharers = pool.sharers;
  int64_t first = warp / sharers * int64_t(32), tile = first + lane_in_warp();
  u64 flagged = tile < pool.tiles ? pool.flags[tile * kMaxPool + candidate] : 0;
  int own = __popcll(flagged), count = warp_sum<32>(own);
  for (int at = warp_exclusive_sum(own); flagged != 0; flagged &= flagged - 1) {
    int bit = __ffsll(flagged) - 1;
    list[at++] = lane_in_warp() * kTile + bit % 8 * 8 + bit / 8;
  }
  __syncwarp();
  for (int eight = warp % sharers * 8; eight < count; eight += 8 * sharers) {
    uint32_t slot = first * kTile + list[lesser(eight + quad_in_warp(), count - 1)];
    visit(eight + quad_in_warp() < count ? pool.slots.row(slot) : int(rows.count), slot);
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

  DEVICE int members_after(int candidate) const {
    return candidate < 64 ? __popcll(low >> candidate >> 1) + __popcll(high) : __popcll(high >> (candidate - 64) >> 1);
  }
};

// Up to 16 of ops.Trial.
struct Trials {
  CandidateSet candidates, firsts;  // of all the trials, and the first of each
  u64 early_guesses, late_guesses;  // a byte each

  DEVICE int before(int candidate) const { return firsts.size() - firsts.members_after(candidate) - 1; }
  DEVICE int guess(int trial) const { return (trial < 8 ? early_guesses : late_guesses) >> trial % 8 * 8 & 0xff; }
};

// Adds the mass that each candidate would remove to totals[candidate]. Neighbouring blocks take the same rows for
// different candidates, and so share them in the cache.
KERNEL(candidate_gains, 256, 4, Rows rows, Masses masses, Pool pool, Trials trials, u64* totals) {
  int count = trials.candidates.size(), candidate = trials.candidates.member(blockIdx.x % count), earlier = trials.before(candidate);
  u64 gain = 0;
  each_flagged(rows, pool, candidate, blockIdx.x / count * 8 + warp_in_block(), [&](int row, uint32_t slot) {
    double before = row < rows.count ? masses.nearest[row] : 0, own = 0;
    unsigned rivals = 0;  // the earlier trials whose guesses are flagged for this row too
    for (int trial = lane_in_quad(); trial < earlier; trial += 4)
      rivals |= unsigned(pool.flags[size_t(slot / kTile) * kMaxPool + trials.guess(trial)] >> Prefiltered::bit_of(slot) & 1) << trial;
    if (earlier > 0) rivals = warp_sum<4>(rivals);
    for (int center = candidate, measured = row; __any_sync(kFullMask, measured < rows.count);) {
      double distance = rows.distance(measured, pool.candidates, center);
      if (measured < rows.count) center == candidate ? own = distance : before = lesser(before, distance);
      measured = rivals != 0 && own < before ? row : int(rows.count);
      if (rivals != 0) center = trials.guess(__ffsll(rivals) - 1), rivals &= rivals - 1;
    }
    if (own < before) gain += masses.of(row, before - own);
  });
  gain = warp_sum<32>(lane_in_quad() == 0 ? gain : 0);
  if (gain != 0 && lane_in_warp() == 0) atomicAdd(&totals[candidate], gain);
}

// Makes some candidates centres. Distances are not negative, so their bits order as they do.
KERNEL(choose_candidates, 256, 4, Rows rows, u64* nearest, Pool pool, CandidateSet set) {
  int candidate = set.member(blockIdx.x % set.size());
  each_flagged(rows, pool, candidate, blockIdx.x / set.size() * 8 + warp_in_block(), [&](int row, uint32_t) {
    double distance = rows.distance(row, pool.candidates, candidate);
    if (row < rows.count && lane_in_quad() == 0) atomicMin(&nearest[row], u64(__double_as_longlong(distance)));
  });
}
