// A warp's search of one feature's histogram. Unlike boosting's in split.cuh, it takes the classes a tile at a time, and adds their
// terms as integers.
#pragma once

#include "../histogram/split.cuh"
#include "criteria.cuh"

// The best candidate that a warp has found.
struct Found {
  double score;
  int position, feature;
  int64_t detail;
  uint8_t left[kBins / 8];
};

// A node's own order of a feature's categories.
struct CategoryOrder {
  uint8_t bin_at[kBins], place_of[kBins];
};

// The planes that order categories.
struct CategorySums {
  const uint32_t *weights, *sums;
  bool is_wide;    // the sums' upper halves follow them
  bool is_others;  // the sums are of the other of two classes

  DEVICE int64_t at(int bin) const { return is_others ? weights[bin] - sums[bin] : sums[bin] | (is_wide ? u64(sums[kBins + bin]) << 32 : 0); }
};

// Sorts the bins by ops.ForestProblem.SubsetKey. It is a call, so that its registers do not burden searches of numbers.
static DEVICE_CALL void order_categories(CategoryOrder& order, int bins, CategorySums sums, double node_mean, double smoothing) {
  int first = kLaneBins * lane_in_warp(), places[kLaneBins];
  double keys[kLaneBins];
#pragma unroll
  for (int i = 0; i < kLaneBins; i++) {
    double weight = sums.weights[first + i];
    keys[i] = first + i < bins ? (double(sums.at(first + i)) - __dmul_rn(weight, node_mean)) / (weight + smoothing) : INFINITY;
    places[i] = first + i < bins ? 0 : -1;
  }
  count_earlier_keys(keys, places);
#pragma unroll
  for (int i = 0; i < kLaneBins; i++) {
    int place = places[i] < 0 ? first + i : places[i];
    order.bin_at[place] = first + i, order.place_of[first + i] = place;
  }
  __syncwarp();
}

// The candidates that have the missing values on one side. Each lane has those that end at its own kLaneBins places.
template <class C>
struct Scan {
  using Sum = typename C::Sum;
  const Forest& forest;
  const uint32_t* planes;
  const CategoryOrder* order;  // or null
  bool missing_left;
  Sum left[kLaneBins] = {}, right[kLaneBins] = {};

  DEVICE void load(int plane, uint32_t (&values)[kLaneBins]) const {
    const uint32_t* from = planes + plane * kBins;
    if (order) {
#pragma unroll
      for (int i = 0; i < kLaneBins; i++) values[i] = from[order->bin_at[kLaneBins * lane_in_warp() + i]];
      return;
    }
#pragma unroll
    for (int i = 0; i < kLaneBins; i += 4) {
      uint4 v = *reinterpret_cast<const uint4*>(from + kLaneBins * lane_in_warp() + i);
      values[i] = v.x, values[i + 1] = v.y, values[i + 2] = v.z, values[i + 3] = v.w;
    }
  }

  // Turns each place's value into the sum over its candidate's left side, and returns the sum over all.
  template <class T>
  DEVICE T accumulate(T (&values)[kLaneBins]) const {
    return running_sums(values, missing_left ? __shfl_sync(kFullMask, values[kLaneBins - 1], 31) : T(0));
  }

  DEVICE void add_values(int count) {
    int first = forest.first_value_plane;
    uint32_t words[kLaneBins];
    if constexpr (C::kByClasses) {
      for (int plane = first; plane < first + count; plane++) {
        load(plane, words);
        uint32_t total = accumulate(words);
        if (missing_left && lane_in_warp() == 31) words[kLaneBins - 1] = total;  // which had the missing values twice
#pragma unroll
        for (int i = 0; i < kLaneBins; i++) left[i] += C::term(forest, words[i]), right[i] += C::term(forest, total - words[i]);
      }
    } else {
#pragma unroll
      for (int half = 0; half < sizeof(Sum) / 4; half++) {
        load(first + half, words);
#pragma unroll
        for (int i = 0; i < kLaneBins; i++) left[i] |= Sum(uint64_t(words[i]) << 32 * half);
      }
      Sum total = accumulate(left);
#pragma unroll
      for (int i = 0; i < kLaneBins; i++) right[i] = total - left[i];
    }
  }

  // Returns a bit for each candidate that has at least least on each side.
  DEVICE unsigned allowed_by(const uint32_t (&sums)[kLaneBins], uint32_t total, uint32_t least) const {
    unsigned allowed = 0;
#pragma unroll
    for (int i = 0; i < kLaneBins; i++) allowed |= unsigned(lesser(sums[i], total - sums[i]) >= least) << i;
    return allowed;
  }

  // Replaces found with the best candidate, if that is better.
  DEVICE void offer(Found& found, int position, int feature) const {
    int first = kLaneBins * lane_in_warp();
    uint32_t weights[kLaneBins];
    unsigned filled = 0, allowed = ~0u;
    if (forest.min_rows > 1) {
      load(1, weights);
      allowed = allowed_by(weights, accumulate(weights), forest.min_rows);
    }
    load(0, weights);
#pragma unroll
    for (int i = 0; i < kLaneBins; i++) filled |= unsigned(weights[i] && first + i != kMissingBin) << i;
    uint32_t total = accumulate(weights);
    allowed &= filled & allowed_by(weights, total, forest.min_weight);

    double own = -INFINITY;
    int last = 0;
#pragma unroll
    for (int i = 0; i < kLaneBins; i++) {
      if (!(allowed >> i & 1)) continue;
      double score = C::score(forest, left[i], right[i], weights[i], total - weights[i]);
      if (score > own) own = score, last = first + i;
    }
    if (!__any_sync(kFullMask, own > found.score)) return;
    double best = warp_reduce<32>(own, [](double a, double b) { return greater(a, b); });
    last = __shfl_sync(kFullMask, last, __ffsll(__ballot_sync(kFullMask, own == best)) - 1);
    if (last >= first) filled &= ~1u << lesser(last - first, kLaneBins);
    unsigned later = __ballot_sync(kFullMask, filled);
    int next = __shfl_sync(kFullMask, filled ? first + __ffsll(filled) - 1 : kMissingBin, later ? __ffsll(later) - 1 : 0);

    int cut = next == kMissingBin ? kMissingBin - 1 : (last + next - 1) / 2;
    unsigned goes_left = lane_in_warp() == 31 ? unsigned(missing_left) << (kLaneBins - 1) : 0;
#pragma unroll
    for (int i = 0; i < kLaneBins; i++) goes_left |= unsigned((order ? order->place_of[first + i] : first + i) <= cut) << i;
    __syncwarp();
    found.left[lane_in_warp()] = goes_left;
    if (lane_in_warp() == 0) {
      found.score = best, found.position = position, found.feature = feature;
      found.detail = (order ? kIsSubset : last | next << 8) | (planes[kMissingBin] ? kHasMissing : 0) | (missing_left ? kMissingLeft : 0);
    }
    __syncwarp();
  }
};
