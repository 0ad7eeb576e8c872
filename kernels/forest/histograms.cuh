// A block's sums of some of a node's rows, in shared memory. All its atomics are of 32 bits, since wider ones are loops there.
#pragma once

#include "criteria.cuh"

constexpr int kMaxGroup = 8;  // a block has a warp for each feature of a group, which it sums at once

// A node's totals are words: its weight, whether its targets differ, and then as many as there are planes of values.
constexpr int kWeightWord = 0, kVariedWord = 1, kValueWord = 2;

template <class C>
constexpr bool kHasWideSums = !C::kByClasses && sizeof(typename C::Sum) == 8;

// Adds to a sum that is kept in two words, stride apart.
DEVICE void add_wide(uint32_t* low, int stride, uint64_t v) {
  uint32_t before = atomicAdd(low, uint32_t(v)), high = (v + before) >> 32;
  if (high) atomicAdd(low + stride, high);
}

DEVICE void add_sum(uint32_t* to, int stride, int64_t v) { add_wide(to, stride, v); }

DEVICE void add_sum(uint32_t* to, int, uint32_t v) {
  if (v) atomicAdd(to, v);
}

DEVICE uint32_t* histogram_of(const Forest& forest, const Level& level, const OpenNode& node) {
  return node.histogram < 0 ? nullptr : level.histograms + node.histogram * forest.histogram_words;
}

// Lists the features at count positions. Each warp has one, which it alone reads until the next barrier.
DEVICE void draw_group(const FeatureDraw& draw, int first, int count, int* features) {
  __syncwarp();
  if (lane_in_warp() == 0 && warp_in_block() < count) features[warp_in_block()] = draw.at(first + warp_in_block());
  __syncwarp();
}

template <class C>
struct BlockSums {
  const Forest& forest;
  const Entry* entries;
  uint32_t rows;
  int group, feature_words;
  uint32_t* planes;     // [feature in group][plane][bin]
  uint32_t* totals;     // only these are complete for every class
  uint32_t* tile_ends;  // of each tile's entries, once they are sorted
  uint16_t* slots;      // each class's plane of values, counted over all the tiles
  bool is_sorted = false;

  // plan.go has the size of this layout. The padding keeps one bin of different features in different banks.
  DEVICE BlockSums(const Forest& f, const Entry* from, uint32_t count) : forest(f), entries(from), rows(count), group(blockDim.x / 32) {
    feature_words = (f.first_value_plane + f.tile_planes) * kBins + 4;
    planes = dynamic_shared<uint32_t>();
    totals = planes + group * feature_words;
    tile_ends = totals + total_words();
    slots = reinterpret_cast<uint16_t*>(tile_ends + tiles_of(f.value_planes));
  }

  DEVICE int total_words() const { return kValueWord + forest.value_planes; }
  DEVICE int tiles_of(unsigned values) const { return C::kByClasses ? 1 + (values - 1) / unsigned(forest.tile_planes) : 1; }
  DEVICE uint32_t* planes_of(int feature) const { return planes + feature * feature_words; }

  // Where a large node's histogram of the feature at a position starts.
  DEVICE uint32_t* global_planes(uint32_t* histogram, int position) const {
    return histogram + total_words() + position * (forest.first_value_plane + forest.value_planes) * kBins;
  }

  // Finds the totals. some_target is that of any one row of the whole node.
  DEVICE void total(int64_t some_target) {
    for (int i = threadIdx.x; i < total_words(); i += blockDim.x) totals[i] = 0;
    __syncthreads();
    uint32_t weight = 0;
    typename C::Sum sum = 0;
    bool varied = false;
#pragma unroll 4
    for (uint32_t i = threadIdx.x; i < rows; i += blockDim.x) {
      Entry e = entries[i];
      weight += e.weight, varied |= e.target != some_target;
      if constexpr (C::kByClasses)
        atomicAdd(totals + kValueWord + e.target, e.weight);
      else
        sum += e.weight * typename C::Sum(e.target);
    }
    if (32 * warp_in_block() < rows) {
      weight = warp_sum<32>(weight), varied = __any_sync(kFullMask, varied);
      if constexpr (!C::kByClasses) sum = warp_sum<32>(sum);
      if (lane_in_warp() == 0) {
        atomicAdd(totals + kWeightWord, weight), atomicAdd(totals + kVariedWord, uint32_t(varied));
        if constexpr (!C::kByClasses) add_sum(totals + kValueWord, 1, sum);
      }
    }
    __syncthreads();
  }

  // With many tiles, a counting sort into spare saves each from reading the others' rows.
  DEVICE void sort_by_tile(int tiles, Entry* spare) {
    if (tiles <= 2) return;
    auto end_of = [&](const Entry& e) { return tile_ends + slots[e.target] / unsigned(forest.tile_planes); };
    for (int i = threadIdx.x; i < tiles; i += blockDim.x) tile_ends[i] = 0;
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < rows; i += blockDim.x) atomicAdd(end_of(entries[i]), 1u);
    __syncthreads();
    if (warp_in_block() == 0) {
      for (uint32_t i = lane_in_warp(), start = 0; i - lane_in_warp() < tiles; i += 32) {
        uint32_t count = i < tiles ? tile_ends[i] : 0, before = start + warp_exclusive_sum(count);
        if (i < tiles) tile_ends[i] = before;
        start = __shfl_sync(kFullMask, before + count, 31);
      }
    }
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < rows; i += blockDim.x) {
      Entry e = entries[i];
      spare[atomicAdd(end_of(e), 1u)] = e;
    }
    entries = spare, is_sorted = true;
  }

  // Sums a tile of values for count features, and with_weights the planes before those too. Each warp must have finished
  // with its own feature's planes. Neighbouring threads take the features of one row, which lie in few sectors of memory.
  DEVICE void sum_tile(const int* features, int count, int tile, bool with_weights) {
    constexpr int kAtOnce = 4;
    int first_value = forest.first_value_plane * kBins;
    uint4* own = reinterpret_cast<uint4*>(planes_of(warp_in_block()));
    __syncwarp();
    for (int i = (with_weights ? 0 : first_value / 4) + lane_in_warp(); i < feature_words / 4 - 1; i += 32) own[i] = {};
    __syncthreads();

    int feature = threadIdx.x % group;
    uint32_t start = 0, end = feature < count ? rows : 0;
    if (is_sorted && !with_weights && end) start = tile ? tile_ends[tile - 1] : 0, end = tile_ends[tile];
    const uint8_t* column = forest.column(features[feature < count ? feature : 0]);
    uint32_t* to = planes_of(feature);
    for (uint32_t first = start + threadIdx.x / group; first < end; first += 32 * kAtOnce) {
      Entry e[kAtOnce];
      int bins[kAtOnce];
#pragma unroll
      for (int i = 0; i < kAtOnce; i++) e[i] = entries[lesser(first + 32 * i, end - 1)];
#pragma unroll
      for (int i = 0; i < kAtOnce; i++) {
        if constexpr (C::kByClasses) e[i].target = uint32_t(slots[e[i].target] - tile * int(forest.tile_planes));
        bool is_wanted = first + 32 * i < end && (with_weights || e[i].target < forest.tile_planes);
        bins[i] = is_wanted ? forest.bin(column, e[i].row) : -1;
      }
#pragma unroll
      for (int i = 0; i < kAtOnce; i++) {
        if (bins[i] < 0) continue;
        if (with_weights) {
          atomicAdd(to + bins[i], e[i].weight);
          if (first_value > kBins) atomicAdd(to + kBins + bins[i], 1u);
        }
        if constexpr (!C::kByClasses)
          add_sum(to + first_value + bins[i], kBins, e[i].weight * typename C::Sum(e[i].target));
        else if (e[i].target < forest.tile_planes)
          atomicAdd(to + first_value + uint32_t(e[i].target) * kBins + bins[i], e[i].weight);
      }
    }
    __syncthreads();
  }

  // Visits the words that sum_tile makes of the warp's feature, with each one's place among all of that feature's planes.
  template <class Visit>
  DEVICE void each_word(int tile, bool with_weights, Visit visit) const {
    int first_value = forest.first_value_plane * kBins, skipped = tile * forest.tile_planes;
    int end = first_value + lesser(forest.tile_planes, forest.value_planes - skipped) * kBins;
#pragma unroll 8
    for (int i = (with_weights ? 0 : first_value) + lane_in_warp(); i < end; i += 32)
      visit(planes_of(warp_in_block())[i], i < first_value ? i : i + skipped * kBins);
  }
};
