// Density clustering's searches in many dimensions, which store no neighbourhoods.
//
// A warp scores its rows against a span of the index on the tensor cores, and keeps a bit for each pair
// that is within the row's limit and has another tag. It then measures those pairs exactly, which
// shrinks the limits for the next span. The slots are scattered, so short first spans are fair samples.
#include "search.cuh"
#include "seekers.cuh"
#include "sweep.cuh"

constexpr int kSweepThreads = 128, kSweepRows = kSweepThreads / 32 * kTile, kSpanSlots = 768;
constexpr int kWordSlots = 16;  // a thread's 32 scores of that many slots make one word of flags

struct Scratch {
  Seeker seekers[kSweepRows];
  float score_limits[kSweepRows];
  unsigned flags[kSpanSlots / kWordSlots][kSweepThreads];
  alignas(8) int tags[kSpanSlots];
  int open_at;  // the first slot of the latest span that some row wanted
};

// A thread's row r among the block's.
DEVICE int own_row(int r) { return warp_in_block() * kTile + 8 * r + quad_in_warp(); }

// Returns a bit for each word of this thread's that has flags. Flag 4 r + i is of its row r and centre i.
template <class Sweep>
DEVICE u64 flag_span(const Index& index, const Queries& queries, Scratch& scratch, int first, int end) {
  using Group = typename Sweep::Group;
  float limit[Group::kRows];
  int tag[Group::kRows];
#pragma unroll
  for (int r = 0; r < Group::kRows; r++) limit[r] = scratch.score_limits[own_row(r)], tag[r] = scratch.seekers[own_row(r)].tag;
  u64 flagged = 0;
  Sweep(queries.packed, WarpShare(queries.packed, 1).tile).run(index.slots, first, end, Group::kGroup, [&](const Group& scores, uint32_t slot) {
#pragma unroll
    for (int part = 0; part < Group::kGroup / kWordSlots; part++) {
      unsigned word = (slot - first) / kWordSlots + part, flags = 0;
#pragma unroll
      for (int i = 0; i < 4; i++) {
        int other = scratch.tags[word * kWordSlots + center_of(i)];
#pragma unroll
        for (int r = 0; r < Group::kRows; r++)
          if (other != tag[r] && !(scores.at(r, 4 * part + i) > limit[r])) flags |= 1u << (4 * r + i);
      }
      scratch.flags[word][threadIdx.x] = flags;
      flagged |= u64(flags != 0) << word;
    }
  });
  return flagged;
}

// Each quad measures one of its threads' pairs at a time, and that thread offers it.
DEVICE void offer_flagged(const Index& index, const Queries& queries, const Task& task, Scratch& scratch, int first, u64 flagged) {
  int word = 0, row = -1, r = 0;
  for (unsigned flags = 0;; __syncwarp()) {
    while (row < 0 && (flags != 0 || flagged != 0)) {
      if (flags == 0) word = __ffsll(flagged) - 1, flagged &= flagged - 1, flags = scratch.flags[word][threadIdx.x];
      int bit = __ffsll(flags) - 1, offset = word * kWordSlots + center_of(bit % 4);
      flags &= flags - 1, r = bit / 4;
      const Seeker& s = scratch.seekers[own_row(r)];
      if (!s.open() || !s.admits(scratch.tags[offset])) continue;
      int candidate = index.row_in(first + offset);
      if (s.covers(0, candidate) && task.wants(s, candidate)) row = candidate;
    }
    unsigned ready = __ballot_sync(kWholeWarp, row >= 0), in_quad = ready >> 4 * quad_in_warp() & 15;
    if (ready == 0) return;
    int leader = 4 * quad_in_warp() + (in_quad ? __ffsll(in_quad) - 1 : 0);
    int64_t position = int64_t(blockIdx.x) * kSweepRows + own_row(__shfl_sync(kWholeWarp, r, leader));
    int measured = __shfl_sync(kWholeWarp, row, leader);
    double key = exact_key(index, in_quad ? measured : 0, in_quad != 0, queries, in_quad ? position : 0);
    if (in_quad && lane_in_warp() == leader) {
      Seeker& s = scratch.seekers[own_row(r)];
      if (s.covers(key, row)) task.offer(s, row, key);
      row = -1;
    }
  }
}

// It searches the slots before the end.
template <class Sweep>
DEVICE void sweep_for_rows(const Index& index, const Queries& queries, const Task& task, int64_t end) {
  __shared__ Scratch scratch;
  auto each_own = [&](auto visit) {
#pragma unroll 1
    for (int i = warp_in_block() * kTile + lane_in_warp(); i < (warp_in_block() + 1) * kTile; i += 32) {
      int64_t position = int64_t(blockIdx.x) * kSweepRows + i;
      visit(scratch.seekers[i], scratch.score_limits[i], position, position < queries.packed.count);
    }
  };
  each_own([&](Seeker& s, float&, int64_t position, bool real) {
    s.close(), s.tag = kUntagged;
    if (real) task.start(s, queries.row_at(position));
  });
  if (threadIdx.x == 0) scratch.open_at = -1;
  __syncthreads();

  for (int64_t first = 0, last; first < end; first = last) {
    last = lesser(first + lesser<int64_t>(greater<int64_t>(first, Sweep::Group::kGroup), kSpanSlots), end);
    bool open = false;
    each_own([&](Seeker& s, float& score_limit, int64_t position, bool) {
      open |= s.open();
      score_limit = !s.open() ? -INFINITY : index.metric == kManhattan ? INFINITY : Limits(index, queries, position).for_key(s.limit);
    });
    if (open) scratch.open_at = first;
    for (int i = threadIdx.x; i < ceil_div(last - first, kTile) * kTile; i += kSweepThreads)
      scratch.tags[i] = first + i < last ? task.tag_of(index.row_in(first + i)) : kUntagged;
    __syncthreads();
    if (scratch.open_at != first) break;
    if (__any_sync(kWholeWarp, open)) offer_flagged(index, queries, task, scratch, first, flag_span<Sweep>(index, queries, scratch, first, last));
    __syncthreads();
  }
  each_own([&](Seeker& s, float&, int64_t, bool real) {
    if (real) task.finish(s, end == index.rows.count);
  });
}

#define DENSITY_KERNEL(name, Sweep, threads, blocks)                                  \
  KERNEL(name, kSweepThreads, 2, Index index, Queries queries, Task task, int64_t end) { \
    sweep_for_rows<Sweep>(index, queries, task, end);                                 \
  }
SWEEP_KERNELS(sweep_density, DENSITY_KERNEL)
