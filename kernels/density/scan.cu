// Density clustering's searches in many dimensions, by brute force. No neighbourhood is stored.
//
// A warp scores its rows against a range of the index on the tensor cores. The epilogue keeps a flag for each pair that
// is within the row's limit and in another component. The warp then measures those pairs exactly, which shrinks the
// limits for the next range. The slots are scattered, so the short first ranges are fair samples.
#include "../distance/gemm.cuh"
#include "../knn/search.cuh"
#include "task.cuh"

constexpr int kScanThreads = 128, kScanRows = kScanThreads / 32 * kTile, kRangeSlots = 768;
constexpr int kWordSlots = 16;  // a thread's 32 scores of that many slots make one word of flags

// A block's shared memory.
struct Scratch {
  RowSearch searches[kScanRows];
  float score_limits[kScanRows];
  unsigned flags[kRangeSlots / kWordSlots][kScanThreads];
  alignas(8) int components[kRangeSlots];
  int open_at;  // the first slot of the latest range that some row still wanted
};

// A thread's row r among the block's.
DEVICE int own_row(int r) { return warp_in_block() * kTile + 8 * r + quad_in_warp(); }

// Scores a range of slots. Returns a bit for each of this thread's words that has flags; flag 4 r + i of a word is for
// the thread's row r and centre i.
template <class MainLoop>
DEVICE u64 flag_range(const Index& index, const Queries& queries, Scratch& scratch, int first, int end) {
  using Group = typename MainLoop::Group;
  float limit[Group::kRows];
  int component[Group::kRows];
#pragma unroll
  for (int r = 0; r < Group::kRows; r++) limit[r] = scratch.score_limits[own_row(r)], component[r] = scratch.searches[own_row(r)].component;
  u64 flagged = 0;
  MainLoop(queries.quantized, WarpShare(queries.quantized, 1).tile).run(index.slots, first, end, Group::kGroup, [&](const Group& scores, uint32_t slot) {
#pragma unroll
    for (int part = 0; part < Group::kGroup / kWordSlots; part++) {
      unsigned word = (slot - first) / kWordSlots + part, flags = 0;
#pragma unroll
      for (int i = 0; i < 4; i++) {
        int other = scratch.components[word * kWordSlots + center_of(i)];
#pragma unroll
        for (int r = 0; r < Group::kRows; r++)
          if (other != component[r] && !(scores.at(r, 4 * part + i) > limit[r])) flags |= 1u << (4 * r + i);
      }
      scratch.flags[word][threadIdx.x] = flags;
      flagged |= u64(flags != 0) << word;
    }
  });
  return flagged;
}

// Each quad measures one of its threads' flagged pairs at a time, and that thread offers it to the task.
DEVICE void offer_flagged(const Index& index, const Queries& queries, const Task& task, Scratch& scratch, int first, u64 flagged) {
  int word = 0, row = -1, r = 0;
  for (unsigned flags = 0;; __syncwarp()) {
    while (row < 0 && (flags != 0 || flagged != 0)) {
      if (flags == 0) word = __ffsll(flagged) - 1, flagged &= flagged - 1, flags = scratch.flags[word][threadIdx.x];
      int bit = __ffsll(flags) - 1, offset = word * kWordSlots + center_of(bit % 4);
      flags &= flags - 1, r = bit / 4;
      const RowSearch& s = scratch.searches[own_row(r)];
      if (!s.open() || !s.admits(scratch.components[offset])) continue;
      int candidate = index.row_in(first + offset);
      if (s.covers(0, candidate) && task.wants(s, candidate)) row = candidate;
    }
    unsigned ready = __ballot_sync(kFullMask, row >= 0), in_quad = ready >> 4 * quad_in_warp() & 15;
    if (ready == 0) return;
    int leader = 4 * quad_in_warp() + (in_quad ? __ffsll(in_quad) - 1 : 0);
    int64_t position = int64_t(blockIdx.x) * kScanRows + own_row(__shfl_sync(kFullMask, r, leader));
    int measured = __shfl_sync(kFullMask, row, leader);
    double key = exact_key(index, in_quad ? measured : 0, in_quad != 0, queries, in_quad ? position : 0);
    if (in_quad && lane_in_warp() == leader) {
      RowSearch& s = scratch.searches[own_row(r)];
      if (s.covers(key, row)) task.offer(s, row, key);
      row = -1;
    }
  }
}

// Searches the slots before `end`, for the block's rows.
template <class MainLoop>
DEVICE void scan_for_rows(const Index& index, const Queries& queries, const Task& task, int64_t end) {
  __shared__ Scratch scratch;
  auto each_own = [&](auto visit) {
#pragma unroll 1
    for (int i = warp_in_block() * kTile + lane_in_warp(); i < (warp_in_block() + 1) * kTile; i += 32) {
      int64_t position = int64_t(blockIdx.x) * kScanRows + i;
      visit(scratch.searches[i], scratch.score_limits[i], position, position < queries.quantized.count);
    }
  };
  each_own([&](RowSearch& s, float&, int64_t position, bool in_range) {
    s.close(), s.component = kNoComponent;
    if (in_range) task.start(s, queries.row_at(position));
  });
  if (threadIdx.x == 0) scratch.open_at = -1;
  __syncthreads();

  for (int64_t first = 0, last; first < end; first = last) {
    last = lesser(first + lesser<int64_t>(greater<int64_t>(first, MainLoop::Group::kGroup), kRangeSlots), end);
    bool open = false;
    each_own([&](RowSearch& s, float& score_limit, int64_t position, bool) {
      open |= s.open();
      score_limit = !s.open() ? -INFINITY : index.metric == kManhattan ? INFINITY : Limits(index, queries, position).for_key(s.limit);
    });
    if (open) scratch.open_at = first;
    for (int i = threadIdx.x; i < ceil_div(last - first, kTile) * kTile; i += kScanThreads)
      scratch.components[i] = first + i < last ? task.component_of(index.row_in(first + i)) : kNoComponent;
    __syncthreads();
    if (scratch.open_at != first) break;
    if (__any_sync(kFullMask, open)) offer_flagged(index, queries, task, scratch, first, flag_range<MainLoop>(index, queries, scratch, first, last));
    __syncthreads();
  }
  each_own([&](RowSearch& s, float&, int64_t, bool in_range) {
    if (in_range) task.finish(s, end == index.rows.count);
  });
}

#define DENSITY_KERNEL(name, MainLoop, threads, blocks)                                 \
  KERNEL(name, kScanThreads, 2, Index index, Queries queries, Task task, int64_t end) { \
    scan_for_rows<MainLoop>(index, queries, task, end);                                 \
  }
GEMM_KERNELS(scan_density, DENSITY_KERNEL)
