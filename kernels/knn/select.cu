// Exact top-k selection from the filter's hits.
//
// The index is scored in ranges that grow eightfold. After each, the k-th least score so far proves a tighter limit. So a
// query gathers about 7 k hits a range, and only those that survive to the end are re-ranked in float64. A query whose
// hits overflow its lists is searched again, in ranges too short for that.
#include "hits.cuh"
#include "reach.cuh"
#include "search.cuh"

struct Neighbor {
  double key;
  int row;
  int padding;  // a member, so that it has a value when it is copied with the rest

  DEVICE bool before(const Neighbor& other) const { return key < other.key || (key == other.key && row < other.row); }
};

// The k nearest rows so far for each query of the batch, in order. Rows start as -1. A k of zero is a radius search.
struct TopK {
  int* rows;
  double* keys;
  int64_t k;
  double radius_key;

  DEVICE Neighbor at(int64_t query, int64_t rank) const {
    int row = rows[query * k + rank];
    return row < 0 ? Neighbor{INFINITY, kNoRow} : Neighbor{keys[query * k + rank], row};
  }

  // What a row must come before, to be among the results.
  DEVICE Neighbor threshold(int64_t query) const { return k ? at(query, k - 1) : Neighbor{radius_key, kNoRow}; }
};

// A grid-stride loop with a warp for each index.
template <class Visit>
DEVICE void each_warp(int64_t end, Visit visit) {
  for (int64_t i = thread_in_grid() / 32; i < end; i += threads_in_grid() / 32) visit(i);
}

// Sets each query's limit on the scores, from its exact results so far.
KERNEL(set_limits, 256, 1, Index index, Queries queries, TopK top_k, Hits hits) {
  for (int64_t position = thread_in_grid(); position < queries.quantized.count; position += threads_in_grid())
    hits.limits[position] = Limits(index, queries, position).for_key(top_k.threshold(queries.row_at(position)).key);
}

// Shares a query's hits among the lanes of a warp.
class HitWalk {
 public:
  DEVICE HitWalk(const Hits& hits, int64_t position)
      : hits(hits), position(position), width(lesser<int64_t>(hits.parts, 32)), part(lane_in_warp() % width - 32) {}

  DEVICE bool next(Hit& hit) {
    while (entry >= count) {
      if (part + 32 >= hits.parts) return false;
      part += 32, entry = lane_in_warp() / width, count = hits.count(position, part), list = hits.list(position, part);
    }
    hit = list[entry * hits.parts], entry += 32 / width;
    return true;
  }

 private:
  const Hits& hits;
  int64_t position;
  int width, part, entry = 0, count = 0;
  const Hit* list = nullptr;
};

// Maps a float's bits to an integer that orders as the float does, and back.
DEVICE int ordinal_flip(int bits) { return bits < 0 ? bits ^ 0x7fffffff : bits; }
DEVICE int ordinal(float score) { return ordinal_flip(__float_as_uint(score)); }

// Bisects for a score that at least k hits do not exceed, and few more. It is infinity if there are fewer than k hits.
DEVICE float kth_score(const Hits& hits, int64_t position, int k) {
  int low = 0x7fffffff, high = -low, total = 0;
  Hit hit;
  for (HitWalk walk(hits, position); walk.next(hit); total++) low = lesser(low, ordinal(hit.score)), high = greater(high, ordinal(hit.score));
  if ((total = warp_sum<32>(total)) < k) return INFINITY;
  low = warp_reduce<32>(low, [](int a, int b) { return lesser(a, b); }), high = warp_reduce<32>(high, [](int a, int b) { return greater(a, b); });
  while (low < high && total > k) {
    int middle = (int64_t(low) + high) >> 1, below = 0;
    for (HitWalk walk(hits, position); walk.next(hit);) below += ordinal(hit.score) <= middle;
    if ((below = warp_sum<32>(below)) < k)
      low = middle + 1;
    else
      high = middle, total = below;
  }
  return __uint_as_float(ordinal_flip(high));
}

// The positions of the queries that have lost hits.
struct Overflow {
  int* list;
  unsigned* count;
};

// Tightens each query's limit to what its k best scores prove, unless k is zero, and drops the hits
// beyond it. A query that has lost hits is listed, and gets no more.
KERNEL(prune_hits, 256, 4, Index index, Queries queries, Hits hits, int64_t k, Overflow overflow) {
  each_warp(queries.quantized.count, [&](int64_t position) {
    bool lost = false;
    for (int part = lane_in_warp(); part < hits.parts; part += 32) lost |= hits.count(position, part) > hits.capacity;
    float limit = hits.limits[position];
    if ((lost = __any_sync(kFullMask, lost))) {
      limit = -INFINITY;
      if (lane_in_warp() == 0) overflow.list[atomicAdd(overflow.count, 1u)] = position;
    } else if (k > 0) {
      limit = fminf(limit, Limits(index, queries, position).for_score(kth_score(hits, position, k)));
    } else {
      return;
    }
    __syncwarp();
    if (lane_in_warp() == 0) hits.limits[position] = limit;
    // Stream compaction in place, by the lanes that share each part.
    int width = lesser<int64_t>(hits.parts, 32), sharers = 32 / width;
    unsigned mates = unsigned(0xffffffffull / ((1ull << width) - 1)) << lane_in_warp() % width;
    for (int part = lane_in_warp() % width; part < hits.parts; part += 32) {
      Hit* list = hits.list(position, part);
      int count = lost ? 0 : hits.count(position, part), kept = 0;
      for (int entry = lane_in_warp() / width; __any_sync(kFullMask, entry < count); entry += sharers) {
        Hit hit = entry < count ? list[entry * hits.parts] : Hit{};
        bool keep = entry < count && hit.score <= limit;
        unsigned keeping = __ballot_sync(kFullMask, keep) & mates;
        if (keep) list[(kept + __popc(keeping & ((1u << lane_in_warp()) - 1))) * hits.parts] = hit;
        kept += __popc(keeping);
      }
      if (lane_in_warp() < width) hits.count(position, part) = kept;
    }
  });
}

// Computes the exact key of the slot that each lane may have, eight at a time. The whole warp calls keep(candidate, slot,
// kept) for each eight, with kept true in the first lane of a quad whose row comes before the threshold.
template <class Keep>
DEVICE void measure(const Index& index, const Queries& queries, int64_t position, bool has, uint32_t slot, const Neighbor& threshold, Keep keep) {
  has = has && slot < index.rows.count;
  int row = has ? index.row_in(slot) : 0;
  has = has && !(queries.own >= 0 && index.first + row == queries.own + queries.row_at(position));
  // Once the threshold has the least possible key, as among many duplicates, only a lower row number can beat it.
  bool keyless = index.metric == kCosine && queries.terms[position].factor == 0;
  bool at_least_key = keyless ? threshold.key <= 1 : index.metric != kInnerProduct && threshold.key <= 0;
  has = has && !(at_least_key && index.first + row > threshold.row);
  for (unsigned waiting = __ballot_sync(kFullMask, has); waiting;) {
    int lane = -1;
    for (int quad = 0; quad < 8 && waiting; quad++, waiting &= waiting - 1)
      if (quad == quad_in_warp()) lane = __ffsll(waiting) - 1;
    int own_row = __shfl_sync(kFullMask, row, greater(lane, 0));
    uint32_t own_slot = __shfl_sync(kFullMask, slot, greater(lane, 0));
    Neighbor candidate{exact_key(index, own_row, lane >= 0, queries, position), int(index.first + own_row)};
    keep(candidate, own_slot, lane >= 0 && lane_in_quad() == 0 && candidate.before(threshold));
  }
}

// How many lanes below this one a condition holds in, and how many in all.
struct WarpCount {
  int before, all;

  DEVICE explicit WarpCount(bool condition) {
    unsigned lanes = __ballot_sync(kFullMask, condition);
    before = __popc(lanes & ((1u << lane_in_warp()) - 1)), all = __popc(lanes);
  }
};

// A result of a radius search.
struct Found {
  double key;
  int row, query;
};

// Measures hits exactly, with a warp for each part, so that even one query's keep the device busy. Those that come before
// the threshold go to found, or if that is null stay as hits.
KERNEL(rerank_hits, 256, 2, Index index, Queries queries, TopK top_k, Hits hits, Found* found, unsigned* found_count) {
  each_warp(queries.quantized.count * hits.parts, [&](int64_t task) {
    int64_t position = task / hits.parts, part = task % hits.parts, query = queries.row_at(position);
    Hit* list = hits.list(position, part);
    int count = hits.count(position, part), survivors = 0;
    Neighbor threshold = top_k.threshold(query);
    for (int entry = lane_in_warp(); entry - lane_in_warp() < count; entry += 32) {
      uint32_t slot = entry < count ? list[entry * hits.parts].slot : 0;
      measure(index, queries, position, entry < count, slot, threshold, [&](Neighbor candidate, uint32_t slot, bool kept) {
        WarpCount lanes(kept);
        if (found) {
          unsigned start = lane_in_warp() == 0 && lanes.all ? atomicAdd(found_count, unsigned(lanes.all)) : 0;
          start = __shfl_sync(kFullMask, start, 0);
          if (kept) found[start + lanes.before] = {candidate.key, candidate.row, int(query)};
        } else {
          if (kept) list[(survivors + lanes.before) * hits.parts].slot = slot;
          survivors += lanes.all;
        }
      });
    }
    __syncwarp();
    if (lane_in_warp() == 0) hits.count(position, part) = survivors;
  });
}

// A bitonic sort by a warp. The list has room for the next power of two.
DEVICE void sort_neighbors(Neighbor* list, int count) {
  int size = 2;
  while (size < count) size *= 2;
  for (int i = count + lane_in_warp(); i < size; i += 32) list[i] = {INFINITY, kNoRow};
  __syncwarp();
  for (int run = 2; run <= size; run *= 2) {
    for (int gap = run / 2; gap > 0; gap /= 2) {
      for (int pair = lane_in_warp(); pair < size / 2; pair += 32) {
        int low = 2 * pair - (pair & (gap - 1));
        Neighbor a = list[low], b = list[low + gap];
        if (b.before(a) == !(low & run)) list[low] = b, list[low + gap] = a;
      }
      __syncwarp();
    }
  }
}

constexpr int kSharedRoom = 256;

// Measures each query's hits exactly, and merges them into its top-k. A warp sorts in `room` entries, a power of two that
// is at least k + 8: in shared memory, or if they are too many, in its share of spill.
KERNEL(merge_top_k, 128, 4, Index index, Queries queries, TopK top_k, Hits hits, int64_t room, Neighbor* spill) {
  __shared__ Neighbor shared[4][kSharedRoom];
  Neighbor* list = room <= kSharedRoom ? shared[warp_in_block()] : spill + thread_in_grid() / 32 * room;
  each_warp(queries.quantized.count, [&](int64_t position) {
    int64_t query = queries.row_at(position);
    Neighbor threshold = top_k.threshold(query);
    int count = -1;  // until a candidate makes it worth loading the top-k
    auto keep = [&](Neighbor candidate, uint32_t, bool kept) {
      WarpCount lanes(kept);
      if (count < 0) {
        if (lanes.all == 0) return;
        count = top_k.rows[query * top_k.k] < 0 ? 0 : top_k.k;
        for (int rank = lane_in_warp(); rank < count; rank += 32) list[rank] = top_k.at(query, rank);
      }
      if (count + lanes.all > room) {
        sort_neighbors(list, count);
        count = top_k.k, threshold = list[top_k.k - 1];
      }
      if (kept) list[count + lanes.before] = candidate;
      count += lanes.all;
    };
    Hit hit{};
    HitWalk walk(hits, position);
    for (bool has; __any_sync(kFullMask, has = walk.next(hit));) measure(index, queries, position, has, hit.slot, threshold, keep);
    if (count < 0) return;
    sort_neighbors(list, count);
    for (int rank = lane_in_warp(); rank < lesser<int64_t>(count, top_k.k); rank += 32)
      top_k.rows[query * top_k.k + rank] = list[rank].row == kNoRow ? -1 : list[rank].row, top_k.keys[query * top_k.k + rank] = list[rank].key;
    __syncwarp();
  });
}

KERNEL(copy_top_k, 256, 1, TopK top_k, int64_t queries, int* rows, double* keys) {
  for (int64_t i = thread_in_grid(); i < queries * top_k.k; i += threads_in_grid()) rows[i] = top_k.rows[i], keys[i] = top_k.keys[i];
}
