// Moves rows to their leaves' children, and lists the rows of the children whose histograms are wanted. That is a counting
// sort, which need not be stable, since integer sums do not depend on order. Every pass reads the rows in order.
#include "page.cuh"

constexpr int kMaxBuilds = 512;  // ops.MaxBuilds
constexpr int kThreads = 256;

struct Move {
  int64_t feature, child;
  uint64_t left0, left1, left2, left3;  // an ops.BinSet

  DEVICE bool goes_left(int bin) const { return reinterpret_cast<const unsigned*>(&left0)[bin / 32] >> bin % 32 & 1; }
};

// For each of a range of nodes, the index of its move if it is a leaf before the round, or of its build if it is new; or else -1.
struct NodeTable {
  const int* indices;
  int64_t first, count;

  DEVICE int of(int node) const { return unsigned(node - int(first)) < unsigned(count) ? indices[node - first] : -1; }
};

// Adds the number of training rows in each build to counts.
KERNEL(boost_move, 256, 4, Page page, NodeTable table, const Move* moves, int64_t builds, unsigned* counts) {
  constexpr int kRowsAtOnce = 8;
  __shared__ unsigned own[kMaxBuilds];
  for (int b = threadIdx.x; b < builds; b += kThreads) own[b] = 0;
  __syncthreads();
  for (int64_t first = int64_t(blockIdx.x) * kThreads * kRowsAtOnce + threadIdx.x; first < page.rows; first += threads_in_grid() * kRowsAtOnce) {
    int node[kRowsAtOnce], move[kRowsAtOnce], bin[kRowsAtOnce];
#pragma unroll
    for (int i = 0; i < kRowsAtOnce; i++) node[i] = first + i * kThreads < page.rows ? page.nodes[first + i * kThreads] : -2;
#pragma unroll
    for (int i = 0; i < kRowsAtOnce; i++) move[i] = table.of(node[i] >> 1);
#pragma unroll
    for (int i = 0; i < kRowsAtOnce; i++) bin[i] = move[i] < 0 ? 0 : page.binned.at(first + i * kThreads, moves[move[i]].feature);
#pragma unroll
    for (int i = 0; i < kRowsAtOnce; i++) {
      if (move[i] < 0) continue;
      int child = int(moves[move[i]].child) + !moves[move[i]].goes_left(bin[i]), left_out = node[i] & 1;
      page.nodes[first + i * kThreads] = 2 * child + left_out;
      int build = left_out ? -1 : table.of(child);
      if (build >= 0) atomicAdd(own + build, 1u);
    }
  }
  __syncthreads();
  for (int b = threadIdx.x; b < builds; b += kThreads)
    if (own[b]) atomicAdd(counts + b, own[b]);
}

// One warp turns the counts into where each build's list starts, with the total last, and clears them for the next page.
KERNEL(boost_place_lists, 32, 1, int64_t builds, unsigned* counts, unsigned* starts, unsigned* cursors) {
  unsigned total = 0;
  for (int first = 0; first <= builds; first += 32) {
    int b = first + lane_in_warp();
    unsigned count = b < builds ? counts[b] : 0, start = total + warp_exclusive_sum(count);
    if (b <= builds) starts[b] = cursors[b] = start, counts[b] = 0;
    total = __shfl_sync(kFullMask, start + count, 31);
  }
}

// Appends each training row of a build to that build's list, as its number and its quantised gradient and Hessian.
// A block counts a tile of rows first, so that it takes room in each list once.
KERNEL(boost_list, 256, 4, Page page, NodeTable table, Scales scales, int64_t builds, unsigned* cursors, int4* entries) {
  constexpr int kThreadRows = 8;
  __shared__ unsigned own[kMaxBuilds];
  for (int b = threadIdx.x; b < builds; b += kThreads) own[b] = 0;
  __syncthreads();
  int64_t first = int64_t(blockIdx.x) * kThreads * kThreadRows + threadIdx.x;
  int build[kThreadRows];
  unsigned place[kThreadRows];
  float2 gradient[kThreadRows];
#pragma unroll
  for (int i = 0; i < kThreadRows; i++) build[i] = first + i * kThreads < page.rows ? page.nodes[first + i * kThreads] : 1;
#pragma unroll
  for (int i = 0; i < kThreadRows; i++) build[i] = build[i] & 1 ? -1 : table.of(build[i] >> 1);
#pragma unroll
  for (int i = 0; i < kThreadRows; i++) gradient[i] = build[i] < 0 ? float2{} : page.gradients[first + i * kThreads];
#pragma unroll
  for (int i = 0; i < kThreadRows; i++) place[i] = build[i] < 0 ? 0 : atomicAdd(own + build[i], 1u);
  __syncthreads();
  for (int b = threadIdx.x; b < builds; b += kThreads)
    if (own[b]) own[b] = atomicAdd(cursors + b, own[b]);
  __syncthreads();
#pragma unroll
  for (int i = 0; i < kThreadRows; i++) {
    if (build[i] >= 0) entries[own[build[i]] + place[i]] = {int(first + i * kThreads), scales.of_gradient(gradient[i].x), scales.of_hessian(gradient[i].y), 0};
  }
}
