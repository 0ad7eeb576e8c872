// From hits to exact neighbours.
//
// The index is swept in spans that grow eightfold. After each, the k-th least score so far proves a
// tighter limit, so a query gathers about 7 k hits a span, and only the last few are measured exactly.
// A query whose hits overflow its lists is done again in spans too short for that.
#include "hits.cuh"
#include "search.cuh"

struct Neighbor {
  double key;
  int row;
  int padding;  // a member, so that it has a value when it is copied with the rest

  DEVICE bool before(const Neighbor& other) const { return key < other.key || (key == other.key && row < other.row); }
};

constexpr int kNoRow = 0x7fffffff;

// The k best so far for each row of the batch, in order. Rows start as -1. With no k, a radius search.
struct Best {
  int* rows;
  double* keys;
  int64_t k;
  double radius_key;

  DEVICE Neighbor at(int64_t query, int64_t rank) const {
    int row = rows[query * k + rank];
    return row < 0 ? Neighbor{INFINITY, kNoRow} : Neighbor{keys[query * k + rank], row};
  }

  // What a row must come before.
  DEVICE Neighbor bar(int64_t query) const { return k ? at(query, k - 1) : Neighbor{radius_key, kNoRow}; }
};

template <class Visit>
DEVICE void each_warp(int64_t end, Visit visit) {
  for (int64_t i = thread_in_grid() / 32; i < end; i += threads_in_grid() / 32) visit(i);
}

// Sets each query's limit from its bar.
KERNEL(aim, 256, 1, Index index, Queries queries, Best best, Hits hits) {
  for (int64_t position = thread_in_grid(); position < queries.packed.count; position += threads_in_grid())
    hits.limits[position] = Limits(index, queries, position).for_key(best.bar(queries.row_at(position)).key);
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

// Between floats and integers that order as they do.
DEVICE int ordinal_flip(int bits) { return bits < 0 ? bits ^ 0x7fffffff : bits; }
DEVICE int ordinal(float score) { return ordinal_flip(__float_as_uint(score)); }

// A score that at least k hits do not exceed, and few more; or infinity.
DEVICE float kth_score(const Hits& hits, int64_t position, int k) {
  int low = 0x7fffffff, high = -low, total = 0;
  Hit hit;
  for (HitWalk walk(hits, position); walk.next(hit); total++) low = lesser(low, ordinal(hit.score)), high = greater(high, ordinal(hit.score));
  if ((total = sum_across<32>(total)) < k) return INFINITY;
  low = across<32>(low, [](int a, int b) { return lesser(a, b); }), high = across<32>(high, [](int a, int b) { return greater(a, b); });
  while (low < high && total > k) {
    int middle = (int64_t(low) + high) >> 1, below = 0;
    for (HitWalk walk(hits, position); walk.next(hit);) below += ordinal(hit.score) <= middle;
    if ((below = sum_across<32>(below)) < k)
      low = middle + 1;
    else
      high = middle, total = below;
  }
  return __uint_as_float(ordinal_flip(high));
}

struct Overflow {
  int* list;
  unsigned* count;
};

// Tightens each query's limit to what its k best scores prove, unless k is zero, and drops the hits
// beyond it. A query that has lost hits is listed, and gets no more.
KERNEL(prune, 256, 4, Index index, Queries queries, Hits hits, int64_t k, Overflow overflow) {
  each_warp(queries.packed.count, [&](int64_t position) {
    bool lost = false;
    for (int part = lane_in_warp(); part < hits.parts; part += 32) lost |= hits.count(position, part) > hits.capacity;
    float limit = hits.limits[position];
    if ((lost = __any_sync(kWholeWarp, lost))) {
      limit = -INFINITY;
      if (lane_in_warp() == 0) overflow.list[atomicAdd(overflow.count, 1u)] = position;
    } else if (k > 0) {
      limit = fminf(limit, Limits(index, queries, position).for_score(kth_score(hits, position, k)));
    } else {
      return;
    }
    __syncwarp();
    if (lane_in_warp() == 0) hits.limits[position] = limit;
    // The lanes that share a part move its hits down together.
    int width = lesser<int64_t>(hits.parts, 32), sharers = 32 / width;
    unsigned mates = unsigned(0xffffffffull / ((1ull << width) - 1)) << lane_in_warp() % width;
    for (int part = lane_in_warp() % width; part < hits.parts; part += 32) {
      Hit* list = hits.list(position, part);
      int count = lost ? 0 : hits.count(position, part), kept = 0;
      for (int entry = lane_in_warp() / width; __any_sync(kWholeWarp, entry < count); entry += sharers) {
        Hit hit = entry < count ? list[entry * hits.parts] : Hit{};
        bool keep = entry < count && hit.score <= limit;
        unsigned keeping = __ballot_sync(kWholeWarp, keep) & mates;
        if (keep) list[(kept + __popc(keeping & ((1u << lane_in_warp()) - 1))) * hits.parts] = hit;
        kept += __popc(keeping);
      }
      if (lane_in_warp() < width) hits.count(position, part) = kept;
    }
  });
}

// Measures the slot that each lane may have, eight at a time. The whole warp calls keep(candidate, slot,
// kept) for each eight, with kept true in the first lane of a quad whose row comes before the bar.
template <class Keep>
DEVICE void measure(const Index& index, const Queries& queries, int64_t position, bool has, uint32_t slot, const Neighbor& bar, Keep keep) {
  has = has && slot < index.rows.count;
  int row = has ? index.row_in(slot) : 0;
  has = has && !(queries.own >= 0 && index.first + row == queries.own + queries.row_at(position));
  // Once the bar has the least possible key, as among masses of duplicates, only its row number counts.
  bool keyless = index.metric == kCosine && queries.terms[position].factor == 0;
  bool at_floor = keyless ? bar.key <= 1 : index.metric != kInnerProduct && bar.key <= 0;
  has = has && !(at_floor && index.first + row > bar.row);
  for (unsigned waiting = __ballot_sync(kWholeWarp, has); waiting;) {
    int lane = -1;
    for (int quad = 0; quad < 8 && waiting; quad++, waiting &= waiting - 1)
      if (quad == quad_in_warp()) lane = __ffsll(waiting) - 1;
    int own_row = __shfl_sync(kWholeWarp, row, greater(lane, 0));
    uint32_t own_slot = __shfl_sync(kWholeWarp, slot, greater(lane, 0));
    Neighbor candidate{exact_key(index, own_row, lane >= 0, queries, position), int(index.first + own_row)};
    keep(candidate, own_slot, lane >= 0 && lane_in_quad() == 0 && candidate.before(bar));
  }
}

// The lanes below this one for which a condition holds, and how many there are in all.
struct Tally {
  int before, all;

  DEVICE explicit Tally(bool condition) {
    unsigned lanes = __ballot_sync(kWholeWarp, condition);
    before = __popc(lanes & ((1u << lane_in_warp()) - 1)), all = __popc(lanes);
  }
};

struct Found {
  double key;
  int row, query;
};

// Measures hits with a warp for each part, which spreads even one query's over the device. Those that
// clear the bar go to found, or if that is null stay as hits.
KERNEL(sift, 256, 2, Index index, Queries queries, Best best, Hits hits, Found* found, unsigned* found_count) {
  each_warp(queries.packed.count * hits.parts, [&](int64_t task) {
    int64_t position = task / hits.parts, part = task % hits.parts, query = queries.row_at(position);
    Hit* list = hits.list(position, part);
    int count = hits.count(position, part), survivors = 0;
    Neighbor bar = best.bar(query);
    for (int entry = lane_in_warp(); entry - lane_in_warp() < count; entry += 32) {
      uint32_t slot = entry < count ? list[entry * hits.parts].slot : 0;
      measure(index, queries, position, entry < count, slot, bar, [&](Neighbor candidate, uint32_t slot, bool kept) {
        Tally tally(kept);
        if (found) {
          unsigned start = lane_in_warp() == 0 && tally.all ? atomicAdd(found_count, unsigned(tally.all)) : 0;
          start = __shfl_sync(kWholeWarp, start, 0);
          if (kept) found[start + tally.before] = {candidate.key, candidate.row, int(query)};
        } else {
          if (kept) list[(survivors + tally.before) * hits.parts].slot = slot;
          survivors += tally.all;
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

// Merges each query's hits into its best. A warp works in `room` entries, a power of two that is at
// least k + 8: in shared memory, or if they are too many, in its share of spill.
KERNEL(settle, 128, 4, Index index, Queries queries, Best best, Hits hits, int64_t room, Neighbor* spill) {
  __shared__ Neighbor shared[4][kSharedRoom];
  Neighbor* list = room <= kSharedRoom ? shared[warp_in_block()] : spill + thread_in_grid() / 32 * room;
  each_warp(queries.packed.count, [&](int64_t position) {
    int64_t query = queries.row_at(position);
    Neighbor bar = best.bar(query);
    int count = -1;  // until a candidate makes it worth loading the best
    auto keep = [&](Neighbor candidate, uint32_t, bool kept) {
      Tally tally(kept);
      if (count < 0) {
        if (tally.all == 0) return;
        count = best.rows[query * best.k] < 0 ? 0 : best.k;
        for (int rank = lane_in_warp(); rank < count; rank += 32) list[rank] = best.at(query, rank);
      }
      if (count + tally.all > room) {
        sort_neighbors(list, count);
        count = best.k, bar = list[best.k - 1];
      }
      if (kept) list[count + tally.before] = candidate;
      count += tally.all;
    };
    Hit hit{};
    HitWalk walk(hits, position);
    for (bool has; __any_sync(kWholeWarp, has = walk.next(hit));) measure(index, queries, position, has, hit.slot, bar, keep);
    if (count < 0) return;
    sort_neighbors(list, count);
    for (int rank = lane_in_warp(); rank < lesser<int64_t>(count, best.k); rank += 32)
      best.rows[query * best.k + rank] = list[rank].row == kNoRow ? -1 : list[rank].row, best.keys[query * best.k + rank] = list[rank].key;
    __syncwarp();
  });
}

KERNEL(copy_best, 256, 1, Best best, int64_t queries, int* rows, double* keys) {
  for (int64_t i = thread_in_grid(); i < queries * best.k; i += threads_in_grid()) rows[i] = best.rows[i], keys[i] = best.keys[i];
}
