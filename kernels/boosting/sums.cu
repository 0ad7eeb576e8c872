// Sums the histograms of nodes, a strip of 32 features at a time.
//
// A block's histogram is in shared memory as [plane][bin][feature], so each feature has a bank of its own. A thread holds one
// row, and at step j it adds to feature lane ^ j: the lanes of a warp have no bank conflicts, however the bins are distributed.
// Shared atomics are native only in 32 bits, so the rare sum that wraps around sends its carry to the 64-bit histogram.
#include "page.cuh"

struct Build {
  int64_t slot, parent;  // parent is -1 if there is no sibling to derive
};

struct Lists {
  const int4* entries;     // as boost_list writes them; null for the root, whose list is every row
  const unsigned* starts;  // of each build's list, and then the total
  const Build* builds;
  int64_t count;
};

constexpr int kPlaneWords = kBins * kStripFeatures;

// One row's part of a strip, with the bytes in the order of this lane's steps, and what the row adds.
struct RowTerms {
  uint4 low, high;
  int count, gradient, hessian;
};

DEVICE RowTerms load_terms(const Page& page, const Lists& lists, Scales scales, int strip, int64_t position) {
  RowTerms terms;
  int64_t row = position;
  if (lists.entries) {
    int4 entry = lists.entries[position];
    row = entry.x, terms.count = 1, terms.gradient = entry.y, terms.hessian = entry.z;
  } else {
    float2 own = page.gradients[row];
    terms.count = !(page.nodes[row] & 1), terms.gradient = scales.of_gradient(own.x), terms.hessian = scales.of_hessian(own.y);
  }
  const uint4* halves = reinterpret_cast<const uint4*>(page.binned.strip_of(strip, row));
  terms.low = halves[lane_in_warp() / 16], terms.high = halves[1 - lane_in_warp() / 16];
  return terms;
}

// Counts is whether a kernel sums the planes of rows and of gradients, and Hessians whether it sums the other.
template <bool Counts, bool Hessians>
struct BlockHistogram {
  static constexpr int kWords = (2 * Counts + Hessians) * kPlaneWords;
  unsigned *counts = dynamic_shared<unsigned>(), *gradients = counts + kPlaneWords, *hessians = counts + 2 * Counts * kPlaneWords;

  // total is the 64-bit histogram of the strip's first feature, and features is how many the strip has.
  DEVICE void add(const RowTerms& terms, u64* total, int features) const {
    unsigned words[8] = {terms.low.x, terms.low.y, terms.low.z, terms.low.w, terms.high.x, terms.high.y, terms.high.z, terms.high.w};
    int lane = lane_in_warp();
#pragma unroll
    for (int distance = 1; distance <= 2; distance *= 2) {
#pragma unroll
      for (int i = 0; i < 8; i++) {
        if (i & distance) continue;
        unsigned a = words[i], b = words[i + distance];
        words[i] = lane / 4 & distance ? b : a, words[i + distance] = lane / 4 & distance ? a : b;
      }
    }
    // Each step shifts in a bit for whether its sum wrapped around, so the steps need no branch.
    unsigned g = terms.gradient, h = terms.hessian, g_wraps = 0, h_wraps = 0;
    auto bin_at = [&](unsigned word, int step) { return __byte_perm(word, 0, 0x4440 | (lane ^ step) % 4); };
#pragma unroll
    for (int step = 0; step < kStripFeatures; step++) {
      unsigned at = bin_at(words[step / 4], step) * kStripFeatures + (lane ^ step);
      if (Counts) atomicAdd(counts + at, 1u), g_wraps = __funnelshift_l(signed_wrap(atomicAdd(gradients + at, g), g), g_wraps, 1);
      if (Hessians) h_wraps = __funnelshift_l(unsigned_wrap(atomicAdd(hessians + at, h), h), h_wraps, 1);
    }
    for (unsigned wraps = g_wraps | h_wraps; wraps; wraps &= wraps - 1) {
      int bit = __ffsll(wraps) - 1, step = kStripFeatures - 1 - bit, feature = lane ^ step;
      if (feature >= features) continue;
      unsigned word = 0;
#pragma unroll
      for (int i = 0; i < 8; i++) word |= words[i] & -(step / 4 == i);  // indexing would move words out of registers
      u64* sum = total + feature * kFeatureSums + bin_at(word, step);
      if (g_wraps >> bit & 1) atomicAdd(sum + kSumPlane * kBins, u64(int(g) < 0 ? -1 : 1) << 32);
      if (h_wraps >> bit & 1) atomicAdd(sum + kWeightPlane * kBins, u64(1) << 32);
    }
  }

  // The top bit of these says whether adding a term to a sum wraps around.
  static DEVICE unsigned signed_wrap(unsigned sum, unsigned term) { return (sum ^ (sum + term)) & (term ^ (sum + term)); }
  static DEVICE unsigned unsigned_wrap(unsigned sum, unsigned term) { return sum & ~(sum + term); }

  // Moves the sums to total. A warp takes 4 bins of 8 features at a time, which is a sector of each feature's histogram.
  // If every row has the same Hessian, that is not zero, and gives the plane of weights.
  DEVICE void flush(u64* total, int features, int64_t same_hessian) const {
    for (int i = threadIdx.x; i < kPlaneWords; i += blockDim.x) {
      int bin = i / 128 * 4 + i % 4, feature = i / 4 % kStripFeatures, at = bin * kStripFeatures + feature;
      u64* sum = total + feature * kFeatureSums + bin;
      unsigned count = Counts ? counts[at] : 0, hessian = Hessians ? hessians[at] : 0;
      if (count) {
        int gradient = gradients[at];
        counts[at] = gradients[at] = 0;
        if (feature < features) atomicAdd(sum + kRowsPlane * kBins, u64(count)), atomicAdd(sum + kSumPlane * kBins, u64(int64_t(gradient)));
      }
      if (hessian) hessians[at] = 0;
      u64 weight = Hessians ? hessian : count * same_hessian;
      if (weight && feature < features) atomicAdd(sum + kWeightPlane * kBins, weight);
    }
  }
};

// The work is laid end to end, by strip and then by build, and each block takes an equal part. A build counts as
// kFlushRows more rows than it has, for its flush.
template <bool Counts, bool Hessians>
DEVICE void sum_histograms(const Page& page, const Lists& lists, Scales scales, int64_t same_hessian, Slots slots) {
  constexpr int kFlushRows = 1024;
  BlockHistogram<Counts, Hessians> histogram;
  for (int i = threadIdx.x; i < histogram.kWords; i += blockDim.x) histogram.counts[i] = 0;
  __syncthreads();

  auto start = [&](int build) -> int64_t { return lists.entries ? lists.starts[build] : build * page.rows; };
  auto work_before = [&](int build) { return start(build) + int64_t(build) * kFlushRows; };
  int64_t strip_work = work_before(lists.count), work = strip_work * ceil_div(slots.features, kStripFeatures);
  int64_t share = greater<int64_t>(ceil_div(work, gridDim.x), kFlushRows), done = blockIdx.x * share, end = lesser(work, done + share);
  if (done >= end) return;
  int strip = done / strip_work, build = 0;
  for (int step = 256; step > 0; step /= 2)
    if (build + step < lists.count && work_before(build + step) <= done - strip * strip_work) build += step;

  while (done < end) {
    int64_t skipped = strip * strip_work + int64_t(build) * kFlushRows, last = lesser(start(build + 1), end - skipped);
    if (done - skipped < last) {
      u64* total = reinterpret_cast<u64*>(slots.of(lists.builds[build].slot, strip * kStripFeatures));
      int features = slots.features - strip * kStripFeatures;
      // The next row is loaded while this one is added.
      int64_t position = done - skipped + threadIdx.x;
      RowTerms next = load_terms(page, lists, scales, strip, lesser(position, last - 1));
      while (position < last) {
        RowTerms terms = next;
        position += blockDim.x;
        next = load_terms(page, lists, scales, strip, lesser(position, last - 1));
        if (terms.count) histogram.add(terms, total, features);
      }
      __syncthreads();
      histogram.flush(total, features, same_hessian);
      __syncthreads();
    }
    done = strip * strip_work + work_before(++build);
    if (build == lists.count) build = 0, strip++;
  }
}

#define SUM_KERNEL(name, counts, hessians)                                                          \
  KERNEL(name, 1024, 1, Page page, Lists lists, Scales scales, int64_t same_hessian, Slots slots) { \
    sum_histograms<counts, hessians>(page, lists, scales, same_hessian, slots);                     \
  }

SUM_KERNEL(boost_sum_all, true, true)
// These two serve together where 96 KiB of shared memory cannot be had, and the first alone where the Hessians are all the same.
SUM_KERNEL(boost_sum_gradients, true, false)
SUM_KERNEL(boost_sum_hessians, false, true)

// Clears the slot of build blockIdx.y.
KERNEL(boost_clear, 256, 1, const Build* builds, Slots slots) {
  int4* sums = reinterpret_cast<int4*>(slots.of(builds[blockIdx.y].slot));
  grid_stride(slots.features * kFeatureSums / 2, [&](int64_t i) { sums[i] = {}; });
}

// Subtracts the histogram of build blockIdx.y from its parent's.
KERNEL(boost_subtract, 256, 1, const Build* builds, Slots slots) {
  Build build = builds[blockIdx.y];
  if (build.parent < 0) return;
  int64_t *parent = slots.of(build.parent), *child = slots.of(build.slot);
  grid_stride(slots.features * kFeatureSums, [&](int64_t i) { parent[i] -= child[i]; });
}
