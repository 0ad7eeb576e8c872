// Finds the best split of each of a round's searches.
#include "page.cuh"

struct Search {
  int64_t slot;
  Bounds bounds;
  int64_t mask;  // where its bits for the features start among the masks, or -1 to allow all
};

struct Searches {
  const Search* list;
  const uint64_t* masks;
  const FeatureKind* kinds;
  double* scores;  // [search][feature]
  uint8_t* sets;   // [search][feature][lane]
};

// A warp searches one feature for search blockIdx.y.
KERNEL(boost_search, 128, 4, Searches searches, SplitRule rule, Slots slots) {
  __shared__ uint8_t scratch[4][kBins];
  int64_t feature = thread_in_grid() / 32;
  if (feature >= slots.features) return;
  Search search = searches.list[blockIdx.y];
  FoundSplit found = {-INFINITY, 0};
  if (search.mask < 0 || searches.masks[search.mask + feature / 64] >> feature % 64 & 1) {
    const int64_t* sums = slots.of(search.slot, feature);
    found = best_split([=](int plane, int bin) { return sums[plane * kBins + bin]; }, kPlanes, searches.kinds[feature], rule, search.bounds,
                       scratch[warp_in_block()]);
  }
  int64_t at = blockIdx.y * slots.features + feature;
  searches.sets[32 * at + lane_in_warp()] = found.left;
  if (lane_in_warp() == 0) searches.scores[at] = found.score;
}

// The layout of ops.Split.
struct ChosenSplit {
  double score;
  int64_t feature;
  uint8_t left[32];
  int64_t total[kPlanes], part[kPlanes];
};

// A warp chooses among the features of search blockIdx.x, and writes a ChosenSplit.
KERNEL(boost_choose, 32, 1, Searches searches, Slots slots, void* splits) {
  int64_t first = blockIdx.x * slots.features, feature = 0;
  double own = -INFINITY;
  for (int64_t f = lane_in_warp(); f < slots.features; f += 32)
    if (searches.scores[first + f] > own) own = searches.scores[first + f], feature = f;
  double score = warp_reduce<32>(own, [](double a, double b) { return greater(a, b); });
  feature = warp_reduce<32>(own == score ? feature : slots.features, [](int64_t a, int64_t b) { return lesser(a, b); });

  bool found = score > -INFINITY;
  unsigned left = found ? searches.sets[32 * (first + feature) + lane_in_warp()] : 0;
  const int64_t* sums = slots.of(searches.list[blockIdx.x].slot, feature) + kLaneBins * lane_in_warp();
  ChosenSplit& out = static_cast<ChosenSplit*>(splits)[blockIdx.x];
  out.left[lane_in_warp()] = left;
#pragma unroll
  for (int plane = 0; plane < kPlanes; plane++) {
    int64_t total = 0, part = 0;
#pragma unroll
    for (int i = 0; i < kLaneBins; i++) total += sums[plane * kBins + i], part += left >> i & 1 ? sums[plane * kBins + i] : 0;
    total = warp_sum<32>(total), part = warp_sum<32>(part);
    if (lane_in_warp() == 0) out.total[plane] = total, out.part[plane] = part;
  }
  if (lane_in_warp() == 0) out.score = found ? score : 0, out.feature = found ? feature : -1;
}
