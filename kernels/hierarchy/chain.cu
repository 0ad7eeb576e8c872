// The nearest-neighbour chain over a matrix of distances; see ops.MatrixLinkage. Each step depends on the last and reads only
// a row or two, so one block takes many steps in a launch, with barriers where a grid would need launches.
#include "../internal/launch/device.cuh"

constexpr int kChainThreads = 1024;
constexpr int kGone = -1;

enum Linkage : int64_t { kComplete, kAverage, kWard };  // ops.Linkage

struct alignas(8) Merge {
  double height;
  int a, b;
};

struct ChainProgress {
  int merges, length;
  int first;  // no cluster before it is live
  int unused;
};

// A merge writes only the new cluster's row. So of two clusters, the newer has their distance.
struct Chain {
  double* distances;
  int64_t count, stride;
  Linkage linkage;
  int* made;   // by cluster: the number of merges when it was made, or kGone
  int* extra;  // by cluster: its size, less one
  int* links;  // the chain
  Merge* merges;
  ChainProgress* progress;

  DEVICE unsigned at(unsigned row, unsigned col) const { return row * unsigned(stride) + col; }  // ops.MaxMatrixRows makes it fit

  DEVICE double between(int a, int a_made, int b, int b_made) const { return distances[b_made > a_made ? at(b, a) : at(a, b)]; }

  // Calls use(other, load(other, its time)) for this thread's share of the live clusters but a and b, in increasing order.
  // Batch of the loads are in flight together.
  template <int Batch, class Load, class Use>
  DEVICE void each_other(int first, int a, int b, Load load, Use use) const {
    for (int start = first / 32 * 32 + threadIdx.x; start < int(count); start += Batch * blockDim.x) {
      int times[Batch];
      decltype(load(0, 0)) values[Batch] = {};
#pragma unroll
      for (int i = 0; i < Batch; i++) {
        int other = start + i * blockDim.x;
        times[i] = other < int(count) && other != a && other != b ? made[other] : kGone;
      }
#pragma unroll
      for (int i = 0; i < Batch; i++) {
        if (times[i] != kGone) values[i] = load(start + i * blockDim.x, times[i]);
      }
#pragma unroll
      for (int i = 0; i < Batch; i++) {
        if (times[i] != kGone) use(start + i * blockDim.x, values[i]);
      }
    }
  }
};

struct Nearest {
  double distance;
  int cluster;
};

DEVICE Nearest warp_nearest(Nearest own) {
#pragma unroll
  for (int lanes = 1; lanes < 32; lanes *= 2) {
    Nearest other{__shfl_xor_sync(kFullMask, own.distance, lanes), __shfl_xor_sync(kFullMask, own.cluster, lanes)};
    if (other.distance < own.distance || (other.distance == own.distance && other.cluster < own.cluster)) own = other;
  }
  return own;
}

// Gives every thread the first of the clusters that are nearest to the tip.
DEVICE Nearest block_nearest(const Chain& c, int first, int tip) {
  __shared__ Nearest of_warps[kChainThreads / 32];
  Nearest own{INFINITY, tip};
  int tip_made = c.made[tip];
  c.each_other<8>(
      first, tip, tip, [&](int other, int made) { return c.between(tip, tip_made, other, made); },
      [&](int other, double distance) {
        if (distance < own.distance) own = {distance, other};
      });
  own = warp_nearest(own);
  if (lane_in_warp() == 0) of_warps[warp_in_block()] = own;
  __syncthreads();
  return warp_nearest(of_warps[lesser<int>(lane_in_warp(), blockDim.x / 32 - 1)]);
}

// Makes cluster a part of b.
DEVICE void merge_clusters(const Chain& c, const ChainProgress& p, int a, int b, double height) {
  int a_made = c.made[a], b_made = c.made[b];
  double m = c.extra[a] + 1, n = c.extra[b] + 1;
  c.each_other<4>(
      p.first, a, b, [&](int other, int made) { return double2{c.between(a, a_made, other, made), c.between(b, b_made, other, made)}; },
      [&](int other, double2 d) {  // the twin of ops.MeanDistance and ops.WardDistance
        double merged = greater(d.x, d.y);
        if (c.linkage == kAverage) merged = (__dmul_rn(m, d.x) + __dmul_rn(n, d.y)) / (m + n);
        if (c.linkage == kWard) {
          double k = c.extra[other] + 1;
          merged = sqrt((__dmul_rn((k + m) * d.x, d.x) + __dmul_rn((k + n) * d.y, d.y) - __dmul_rn(k * height, height)) / (k + m + n));
        }
        c.distances[c.at(b, other)] = greater(merged, lesser(d.x, d.y));
      });
  __syncthreads();
  if (threadIdx.x == 0) c.merges[p.merges] = {height, a, b}, c.made[a] = kGone, c.made[b] = p.merges + 1, c.extra[b] = m + n - 1;
}

// Takes up to this many steps, each of which lengthens the chain or merges its last two clusters. The arrays start as zeros.
KERNEL(follow_chain, kChainThreads, 1, Chain c, int64_t steps) {
  ChainProgress p = *c.progress;
  for (; steps > 0 && p.merges < c.count - 1; steps--) {
    if (p.length <= 1) {
      while (c.made[p.first] == kGone) p.first++;
    }
    // A chain starts at the first cluster, which so stays the first as long as the chain has it.
    p.length = greater(p.length, 1);
    auto link = [&](int i) { return i <= 0 ? p.first : c.links[i]; };
    int tip = link(p.length - 1), before = link(p.length - 2);
    double back = p.length > 1 ? c.between(tip, c.made[tip], before, c.made[before]) : INFINITY;
    if (Nearest nearest = block_nearest(c, p.first, tip); nearest.distance < back) {
      if (threadIdx.x == 0) c.links[p.length] = nearest.cluster;
      p.length++;
    } else {
      merge_clusters(c, p, lesser(tip, before), greater(tip, before), back);
      p.merges++, p.length -= 2;
    }
    __syncthreads();
  }
  if (threadIdx.x == 0) *c.progress = p;
}
