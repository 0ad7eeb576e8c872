// Chooses each query's lists, and then its candidates, from their scores. A block serves one query.
#include "probes.cuh"

constexpr int kBuckets = 256, kMaxCandidates = 1024;

struct Selection {
  unsigned weights[kBuckets], counts[kBuckets];
  u64 low, high;
  unsigned wanted, is_done;
};

// Radix select, with digits fitted to the range of the keys. It returns a bound on the fewest least keys whose weights
// add up to wanted, or on all if they fall short. each(visit) calls visit(key, weight) for this thread's share of the keys,
// which are distinct. Those past limit, and those of no weight, do not count.
template <class Each>
DEVICE u64 select_least(Selection& s, unsigned wanted, u64 limit, Each each) {
  __syncthreads();
  if (threadIdx.x == 0) s.low = ~0ull, s.high = 0;
  __syncthreads();
  u64 low = ~0ull, high = 0;
  each([&](u64 key, unsigned weight) {
    if (key <= limit && weight) low = lesser(low, key), high = greater(high, key);
  });
  low = warp_reduce<32>(low, [](u64 a, u64 b) { return lesser(a, b); });
  if (lane_in_warp() == 0) atomicMin(&s.low, low);
  warp_atomic_max(&s.high, high);
  for (bool first = true;; first = false) {
    for (int i = threadIdx.x; i < kBuckets; i += blockDim.x) s.weights[i] = s.counts[i] = 0;
    __syncthreads();
    low = s.low, high = s.high;
    if (!first) wanted = s.wanted;
    if (low >= high) return high;
    int shift = greater(0, 56 - __clzll(high - low));
    each([&](u64 key, unsigned weight) {
      if (key < low || key > high || !weight) return;
      atomicAdd(s.weights + ((key - low) >> shift), weight), atomicAdd(s.counts + ((key - low) >> shift), 1u);
    });
    __syncthreads();
    if (warp_in_block() == 0) {
      constexpr int kEach = kBuckets / 32;
      unsigned own = 0;
      for (int i = 0; i < kEach; i++) own += s.weights[kEach * lane_in_warp() + i];
      unsigned before = warp_exclusive_sum(own);
      if (lane_in_warp() == 31 && before + own < wanted) s.is_done = true;
      for (int bucket = kEach * lane_in_warp(); before < wanted && wanted <= before + own; bucket++) {
        unsigned weight = s.weights[bucket];
        if (wanted <= before + weight) {
          s.low = low + (u64(bucket) << shift), s.high = lesser(high, s.low + (u64(1) << shift) - 1), s.wanted = wanted - before;
          s.is_done = s.counts[bucket] == 1 || wanted == before + weight;
        }
        before += weight, own -= weight;
      }
    }
    __syncthreads();
    if (s.is_done) return s.high;
  }
}

// Reads the scores of the lists' centres, which groups holds, and writes the probes of the lists.
// weights goes by the centres' slots.
KERNEL(ivf_choose_lists, 512, 2, Level groups, Probes centers, const unsigned* weights, int64_t budget, Level lists, Probes probes) {
  __shared__ Selection selection;
  __shared__ int counts[2];
  int64_t query = blockIdx.x;
  const float4* scores = reinterpret_cast<const float4*>(centers.scores + query * centers.max_tiles * kTileSlots);
  auto each = [&](auto visit) {
    for (int i = threadIdx.x; i < centers.max_tiles * kTileSlots / 4; i += blockDim.x) {
      float4 s = scores[i];
      uint4 w = reinterpret_cast<const uint4*>(weights)[i];
      visit(score_key(s.x, 4 * i), w.x), visit(score_key(s.y, 4 * i + 1), w.y), visit(score_key(s.z, 4 * i + 2), w.z), visit(score_key(s.w, 4 * i + 3), w.w);
    }
  };
  if (threadIdx.x < 2) counts[threadIdx.x] = 0;
  u64 bound = select_least(selection, budget, kNoKey, each);
  // The chosen slots are noted first, so that the slow steps which follow have a thread for each.
  each([&](u64 key, unsigned weight) {
    if (key <= bound && weight) probes.of(query, atomicAdd(counts, 1)).list = int(key);
  });
  __syncthreads();
  for (int i = threadIdx.x; i < counts[0]; i += blockDim.x) {
    int slot = probes.of(query, i).list, list = groups.members[slot], tiles = lists.first_tiles[list + 1] - lists.first_tiles[list];
    probes.of(query, i) = {list, int(atomicAdd(probes.totals + list, 1u)), atomicAdd(counts + 1, tiles), reinterpret_cast<const float*>(scores)[slot]};
  }
  __syncthreads();
  if (threadIdx.x < 2) probes.counts[2 * query + threadIdx.x] = counts[threadIdx.x];
}

// Writes the rows of the count best scores, in any order, padded with -1. They all lie in the count tiles that have the
// least minima, so most scores are never read.
KERNEL(ivf_choose_candidates, 512, 2, Level lists, Probes probes, int64_t count, int* candidates) {
  __shared__ Selection selection;
  __shared__ int places[kMaxCandidates], tiles[kMaxCandidates], chosen[2];
  int64_t query = blockIdx.x, first = query * probes.max_tiles;
  int scanned = probes.counts[2 * query + 1];
  if (threadIdx.x < 2) chosen[threadIdx.x] = 0;
  u64 bound = select_least(selection, count, kNoKey - 1, [&](auto visit) {
    for (int i = threadIdx.x; i < scanned; i += blockDim.x) visit(probes.minima[first + i], 1);
  });
  for (int i = threadIdx.x; i < scanned; i += blockDim.x) {
    if (u64 key = probes.minima[first + i]; key <= bound) {
      int at = atomicAdd(chosen, 1);
      places[at] = i, tiles[at] = int(key);
    }
  }
  __syncthreads();

  auto each = [&](auto visit) {
    for (int i = threadIdx.x; i < chosen[0] * kTileSlots / 4; i += blockDim.x) {
      float4 s = reinterpret_cast<const float4*>(probes.scores + (first + places[i / 8]) * kTileSlots)[i % 8];
      unsigned slot = unsigned(tiles[i / 8]) * kTileSlots + i % 8 * 4;
      visit(score_key(s.x, slot), 1), visit(score_key(s.y, slot + 1), 1), visit(score_key(s.z, slot + 2), 1), visit(score_key(s.w, slot + 3), 1);
    }
  };
  bound = select_least(selection, count, chosen[0] == count ? bound | 0xffffffff : kNoKey - 1, each);
  candidates += query * count;
  each([&](u64 key, unsigned) {
    if (key <= bound) candidates[atomicAdd(chosen + 1, 1)] = unsigned(key);
  });
  __syncthreads();
  for (int i = threadIdx.x; i < count; i += blockDim.x) candidates[i] = i < chosen[1] ? lists.members[unsigned(candidates[i])] : -1;
}
