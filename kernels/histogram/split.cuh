// A warp's search for the best split of one feature's histogram: the twin of package split, which explains the method.
#pragma once

#include "bins.cuh"

constexpr int kRowsPlane = 0, kWeightPlane = 1, kSumPlane = 2;
constexpr int kLaneBins = kBins / 32;  // a lane has this many consecutive bins, or places in their order

struct SplitRule {
  int64_t min_rows, min_weight;
  double l2, smoothing, min_support;
};

struct Bounds {
  double lower, upper;

  DEVICE double clamp(double v) const { return v < lower ? lower : v > upper ? upper : v; }
};

struct FeatureKind {
  int64_t categorical, monotone;
};

struct FoundSplit {
  double score;   // minus infinity if there is none
  unsigned left;  // a bit for each of the lane's bins, so the warp's bytes make an ops.BinSet
};

// Turns the warp's values into their running sums, from start on, and returns their own total.
template <class T>
DEVICE T running_sums(T (&values)[kLaneBins], T start) {
#pragma unroll
  for (int i = 1; i < kLaneBins; i++) values[i] += values[i - 1];
  T before = warp_exclusive_sum(values[kLaneBins - 1]);
  T total = __shfl_sync(kFullMask, before + values[kLaneBins - 1], 31);
#pragma unroll
  for (int i = 0; i < kLaneBins; i++) values[i] += before + start;
  return total;
}

// Sorts by counting: raises each place that is 0 by how many of the warp's keys come before its own, with equal keys in the order of
// their bins. The other places are -1, and their keys infinite.
DEVICE void count_earlier_keys(const double (&keys)[kLaneBins], int (&place)[kLaneBins]) {
  int first = kLaneBins * lane_in_warp(), all = -1;
#pragma unroll
  for (int i = 0; i < kLaneBins; i++) all &= place[i];
  for (unsigned lanes = __ballot_sync(kFullMask, all == 0); lanes; lanes &= lanes - 1) {
    int lane = __ffsll(lanes) - 1;
#pragma unroll
    for (int j = 0; j < kLaneBins; j++) {
      double other = __shfl_sync(kFullMask, keys[j], lane);
#pragma unroll
      for (int i = 0; i < kLaneBins; i++) place[i] += place[i] >= 0 && (other < keys[i] || (other == keys[i] && kLaneBins * lane + j < first + i));
    }
  }
}

// The order of a histogram's bins. Histogram is a function of a plane and a bin.
template <class Histogram>
struct BinOrder {
  Histogram at;
  int bin[kLaneBins];    // at each of the lane's places, or -1
  int place[kLaneBins];  // of each of the lane's bins, or -1 if it is empty or among the rest
  unsigned rest;         // a bit for each of the lane's bins
  int length;            // how many bins have a place

  // Numbers keep their places, with gaps for the empty bins.
  DEVICE void of_numbers() {
    rest = length = 0;
#pragma unroll
    for (int i = 0; i < kLaneBins; i++) {
      int own = kLaneBins * lane_in_warp() + i;
      bool filled = at(kRowsPlane, own) != 0;
      bin[i] = place[i] = filled && own != kMissingBin ? own : -1;
      rest |= unsigned(filled && own == kMissingBin) << i;
      length += bin[i] >= 0;
    }
    length = warp_sum<32>(length);
  }

  // Categories are sorted by their keys. scratch is kBins bytes of shared memory.
  DEVICE void of_categories(const SplitRule& rule, uint8_t* scratch) {
    int first = kLaneBins * lane_in_warp();
    int64_t rows = 0, weight = 0;
#pragma unroll
    for (int i = 0; i < kLaneBins; i++) rows += at(kRowsPlane, first + i), weight += at(kWeightPlane, first + i);
    double rows_per_weight = double(warp_sum<32>(rows)) / double(warp_sum<32>(weight)), keys[kLaneBins];
    rest = length = 0;
#pragma unroll
    for (int i = 0; i < kLaneBins; i++) {
      double own = double(at(kWeightPlane, first + i));
      bool filled = at(kRowsPlane, first + i) != 0, ordered = filled && own * rows_per_weight >= rule.min_support;
      keys[i] = ordered ? -double(at(kSumPlane, first + i)) / (own + rule.smoothing) : INFINITY;
      place[i] = ordered ? 0 : -1;
      rest |= unsigned(filled && !ordered) << i;
      length += ordered;
    }
    count_earlier_keys(keys, place);
    length = warp_sum<32>(length);
#pragma unroll
    for (int i = 0; i < kLaneBins; i++)
      if (place[i] >= 0) scratch[place[i]] = first + i;
    __syncwarp();
#pragma unroll
    for (int i = 0; i < kLaneBins; i++) bin[i] = first + i < length ? scratch[first + i] : -1;
    __syncwarp();
  }

  // Sums a plane over the prefix that ends at each of the lane's places, and returns its sum over all the bins.
  DEVICE int64_t prefixes(int plane, bool has_rest, bool with_rest, int64_t (&sums)[kLaneBins]) const {
    int64_t of_rest = 0;
#pragma unroll
    for (int i = 0; i < kLaneBins; i++) {
      sums[i] = bin[i] >= 0 ? at(plane, bin[i]) : 0;
      if (rest >> i & 1) of_rest += at(plane, kLaneBins * lane_in_warp() + i);
    }
    if (has_rest) of_rest = warp_sum<32>(of_rest);
    return running_sums(sums, with_rest ? of_rest : 0) + of_rest;
  }
};

// A candidate is a prefix of the order. Of equal scores the least number wins: its last place, plus kBins if the rest goes left.
struct Candidate {
  double score = -INFINITY;
  int number = 0;
  bool most_rows_left = false, is_whole = false;  // whole: the prefix is all of the order
};

// Offers best the candidates that end at the lane's places.
template <class Order>
DEVICE void score_prefixes(const Order& order, bool has_rest, bool rest_left, int planes, FeatureKind kind, const SplitRule& rule,
                           Bounds bounds, Candidate& best) {
  int64_t sums[kLaneBins];
  unsigned allowed = 0, most_rows_left = 0, is_whole = 0;
  int64_t total = order.prefixes(kRowsPlane, has_rest, rest_left, sums), whole = __shfl_sync(kFullMask, sums[kLaneBins - 1], 31);
  int half = (order.length + 1) / 2;
#pragma unroll
  for (int i = 0; i < kLaneBins; i++) {
    int length = kLaneBins * lane_in_warp() + i + 1;
    bool in_range = !kind.categorical || (rest_left ? length > order.length - half && length < order.length : length <= half);
    allowed |= unsigned(order.bin[i] >= 0 && in_range && lesser(sums[i], total - sums[i]) >= rule.min_rows) << i;
    most_rows_left |= unsigned(2 * sums[i] > total) << i;
    is_whole |= unsigned(sums[i] == whole) << i;
  }
  if (!__any_sync(kFullMask, allowed)) return;

  double reciprocal[kLaneBins], other_reciprocal[kLaneBins], score[kLaneBins] = {};
  total = order.prefixes(kWeightPlane, has_rest, rest_left, sums);
#pragma unroll
  for (int i = 0; i < kLaneBins; i++) {
    if (lesser(sums[i], total - sums[i]) < rule.min_weight) allowed &= ~(1u << i);
    reciprocal[i] = other_reciprocal[i] = 0;
    if (allowed >> i & 1) reciprocal[i] = 1 / (double(sums[i]) + rule.l2), other_reciprocal[i] = 1 / (double(total - sums[i]) + rule.l2);
  }
  for (int plane = kSumPlane; plane < planes; plane++) {
    total = order.prefixes(plane, has_rest, rest_left, sums);
#pragma unroll
    for (int i = 0; i < kLaneBins; i++) {
      double sum = double(sums[i]), other_sum = double(total - sums[i]);
      double value = bounds.clamp(sum * reciprocal[i]), other_value = bounds.clamp(other_sum * other_reciprocal[i]);
      if ((kind.monotone > 0 && value > other_value) || (kind.monotone < 0 && value < other_value)) allowed &= ~(1u << i);
      score[i] += __dmul_rn(sum, value) + __dmul_rn(other_sum, other_value);
    }
  }
#pragma unroll
  for (int i = 0; i < kLaneBins; i++) {
    if (allowed >> i & 1 && score[i] > best.score)
      best = {score[i], rest_left * kBins + kLaneBins * lane_in_warp() + i, bool(most_rows_left >> i & 1), bool(is_whole >> i & 1)};
  }
}

// The whole warp calls this. at(plane, bin) reads the histogram, and scratch is kBins bytes of shared memory of the warp's own.
template <class Histogram>
DEVICE FoundSplit best_split(Histogram at, int planes, FeatureKind kind, const SplitRule& rule, Bounds bounds, uint8_t* scratch) {
  BinOrder<Histogram> order{at};
  if (kind.categorical)
    order.of_categories(rule, scratch);
  else
    order.of_numbers();
  if (order.length < 1 + kind.categorical) return {-INFINITY, 0};

  Candidate own;
  bool has_rest = __any_sync(kFullMask, order.rest);
#pragma unroll 1
  for (int rest_left = 0; rest_left <= (has_rest || kind.categorical); rest_left++)
    score_prefixes(order, has_rest, rest_left, planes, kind, rule, bounds, own);

  double score = warp_reduce<32>(own.score, [](double a, double b) { return greater(a, b); });
  int packed = own.score == score ? 4 * own.number + 2 * own.most_rows_left + own.is_whole : 8 * kBins;
  packed = warp_reduce<32>(packed, [](int a, int b) { return lesser(a, b); });
  int last = packed / 4 % kBins;
  bool rest_left = packed / 4 >= kBins, most_rows_left = packed & 2, is_whole = packed & 1;
  unsigned left = 0;
#pragma unroll
  for (int i = 0; i < kLaneBins; i++) {
    int bin = kLaneBins * lane_in_warp() + i;
    bool goes_left = kind.categorical       ? (order.place[i] < 0 ? rest_left : order.place[i] <= last)
                     : bin == kMissingBin ? rest_left || (!has_rest && most_rows_left)
                                            : bin <= last || is_whole;
    left |= unsigned(goes_left) << i;
  }
  return {score, left};
}
