// A block makes each open node a split or a leaf. It sums the node's rows itself, unless several blocks have summed their pieces.
#include "histograms.cuh"
#include "scan.cuh"

// What a node's totals come to.
struct Summary {
  int64_t sum;            // the criterion's
  int64_t subset_sum;     // that of ops.ForestProblem.SubsetKey
  int heaviest, present;  // the class with the most weight, or 1 in regression, and how many have any
  int slots;              // how many planes of values there are to scan
};

// One warp does this. It gives slots to the classes that are present, or to all if a large node's histogram has them all.
template <class C>
DEVICE Summary summarize(const Forest& forest, const BlockSums<C>& sums, bool is_large) {
  const uint32_t* values = sums.totals + kValueWord;
  if constexpr (!C::kByClasses) {
    int64_t sum = values[0] | (kHasWideSums<C> ? u64(values[1]) << 32 : 0), others = sums.totals[kWeightWord] - sum;
    bool is_first = forest.classes && others >= sum;
    return {sum, is_first ? others : sum, !is_first, 0, 0};
  } else {
    int64_t terms = 0;
    u64 heaviest = 0;
    int present = 0;
    for (int label = lane_in_warp(); label - lane_in_warp() < forest.classes; label += 32) {
      uint32_t weight = label < forest.classes ? values[label] : 0;
      unsigned lanes = __ballot_sync(kFullMask, weight);
      if (weight) sums.slots[label] = is_large ? label : present + __popc(lanes & lower_lanes());
      present += __popc(lanes), terms += C::term(forest, weight), heaviest = greater(heaviest, u64(weight) << 32 | uint32_t(~label));
    }
    heaviest = warp_reduce<32>(heaviest, [](u64 a, u64 b) { return greater(a, b); });
    return {warp_sum<32>(terms), int64_t(heaviest >> 32), int(~heaviest), present, is_large ? int(forest.classes) : present};
  }
}

// Offers each warp's Found the candidates of its feature, of the count from position first on.
template <class C>
DEVICE void search_group(const Forest& forest, BlockSums<C>& sums, const Summary& summary, uint32_t* histogram, const FeatureDraw& draw,
                         int first, int count, Found& found) {
  __shared__ int features[kMaxGroup];
  __shared__ CategoryOrder orders[kMaxGroup];
  int warp = warp_in_block(), tile_planes = forest.tile_planes, tiles = sums.tiles_of(summary.slots);
  draw_group(draw, first, count, features);
  bool has_feature = warp < count;
  int feature = has_feature ? features[warp] : 0;
  bool takes_subsets = has_feature && forest.subsets && forest.subsets[feature].rows && sums.rows >= forest.subsets[feature].rows;
  const uint32_t *planes = sums.planes_of(warp), *values = planes + forest.first_value_plane * kBins;
  int heaviest = C::kByClasses ? sums.slots[summary.heaviest] : 0;  // its tile comes first, since it orders categories

#pragma unroll 1
  for (int missing_left = 0; missing_left < 2; missing_left++) {
    bool scans = has_feature && (!missing_left || planes[kMissingBin]);
    if (missing_left && !(tiles > 1 ? __syncthreads_or(scans) : scans)) break;
    Scan<C> scan{forest, planes, takes_subsets ? orders + warp : nullptr, bool(missing_left)};
    for (int step = 0, tile = heaviest / tile_planes; step < tiles; step++, tile = tile + 1 < tiles ? tile + 1 : 0) {
      bool is_first = !missing_left && step == 0;
      if ((is_first || tiles > 1) && !histogram) {
        sums.sum_tile(features, count, tile, is_first);
      } else if ((is_first || tiles > 1) && scans) {
        const uint32_t* from = sums.global_planes(histogram, first + warp);
        __syncwarp();
        sums.each_word(tile, is_first, [&](uint32_t& word, int at) { word = from[at]; });
        __syncwarp();
      }
      if (is_first && takes_subsets) {
        CategorySums of_bins{planes, values + heaviest % tile_planes * kBins, kHasWideSums<C>, !C::kByClasses && !summary.heaviest};
        double mean = double(summary.subset_sum) / sums.totals[kWeightWord];
        order_categories(orders[warp], forest.subsets[feature].bins, of_bins, mean, forest.smoothing);
      }
      if (scans) scan.add_values(lesser(tile_planes, summary.slots - tile * tile_planes));
    }
    if (scans) scan.offer(found, first + warp, feature);
  }
}

// One warp does this.
template <class C>
DEVICE void make_leaf(const Forest& forest, const Level& level, const OpenNode& node, const uint32_t* totals, const Summary& summary) {
  int64_t detail = C::kByClasses ? totals[kValueWord + 1] : summary.sum;
  if (C::kByClasses && forest.classes > 2) {
    u64 at = warp_claim(&level.counts->class_weights, summary.present);
    detail = at << 32 | summary.present;
    for (uint32_t label = lane_in_warp(); label - lane_in_warp() < forest.classes; label += 32) {
      uint32_t weight = label < forest.classes ? totals[kValueWord + label] : 0;
      unsigned lanes = __ballot_sync(kFullMask, weight);
      if (weight) level.class_weights[at + __popc(lanes & lower_lanes())] = {label, weight};
      at += __popc(lanes);
    }
  }
  if (lane_in_warp() == 0) level.nodes[node.index] = {0, int32_t(totals[kWeightWord]), 0, 0, detail};
}

// One warp does this.
DEVICE void make_split(const Forest& forest, const Level& level, const OpenNode& node, uint32_t weight, const Found& best, float gain) {
  int lane = lane_in_warp(), child = lane == 0 ? atomicAdd(&level.counts->nodes, u64(2)) : 0;
  int64_t detail = best.detail;
  if (detail & kIsSubset) {
    u64 set = warp_claim(&level.counts->sets, 1);
    int bins = lesser<int>(greater<int>(forest.subsets[best.feature].bins - kLaneBins * lane, 0), kLaneBins);
    level.sets[32 * set + lane] = best.left[lane] & ((1 << bins) - 1);
    detail |= (level.first_set + set) << 32;
  }
  list_parts(level.chunks, &level.counts->chunks, blockIdx.x, node.rows, kChunkRows);
  Move& move = level.moves[blockIdx.x];
  move.left[lane] = best.left[lane];
  if (lane == 0) {
    move.placed = 0, move.feature = best.feature, move.child = child;
    level.nodes[node.index] = {child, int32_t(weight), best.feature, gain, detail};
  }
}

template <class C>
DEVICE void close_node(const Forest& forest, const Level& level) {
  __shared__ Summary summary;
  __shared__ Found found[kMaxGroup];
  OpenNode node = level.open[blockIdx.x];
  uint32_t* histogram = histogram_of(forest, level, node);
  BlockSums<C> sums(forest, level.entries + node.start, node.rows);
  if (histogram) {
    for (int i = threadIdx.x; i < sums.total_words(); i += blockDim.x) sums.totals[i] = histogram[i];
    __syncthreads();
  } else {
    sums.total(sums.entries[0].target);
  }
  if (warp_in_block() == 0) {
    Summary own = summarize(forest, sums, histogram);
    if (lane_in_warp() == 0) summary = own;
  }
  if (lane_in_warp() == 0) found[warp_in_block()].score = -INFINITY;
  __syncthreads();

  uint32_t weight = sums.totals[kWeightWord];
  int searched = 0, drawn = forest.max_features;
  if (sums.totals[kVariedWord] && forest.may_split(level.depth, node.rows) && weight / 2 >= forest.min_weight) {
    FeatureDraw draw(node.key, forest.features);
    while (searched < draw.features) {
      int count = lesser<int>(sums.group, (searched < drawn ? drawn : draw.features) - searched);
      if (searched == (histogram ? drawn : 0)) sums.sort_by_tile(sums.tiles_of(summary.slots), level.next_entries + node.start);
      search_group(forest, sums, summary, searched < drawn ? histogram : nullptr, draw, searched, count, found[warp_in_block()]);
      if ((searched += count) >= drawn && __syncthreads_or(found[warp_in_block()].score > -INFINITY)) break;
    }
  }
  if (warp_in_block() > 0) return;

  // Beyond max_features, the first feature that has any candidate wins.
  const Found* best = found;
  for (const Found* other = found + 1; other < found + sums.group; other++) {
    if (other->score == -INFINITY) continue;
    bool is_tie = best->score > -INFINITY && (searched > drawn || other->score == best->score);
    if (is_tie ? other->position < best->position : other->score > best->score) best = other;
  }
  float gain = best->score > -INFINITY ? C::gain(forest, best->score, summary.sum, weight) : 0;
  if (best->score > -INFINITY && gain >= forest.min_decrease)
    make_split(forest, level, node, weight, *best, gain);
  else
    make_leaf<C>(forest, level, node, sums.totals, summary);
}

#define CLOSE(name, Criterion)                                                                             \
  KERNEL(forest_close_##name, 32 * kMaxGroup, Criterion::kByClasses ? 2 : 3, Forest forest, Level level) { \
    close_node<Criterion>(forest, level);                                                                  \
  }
FOR_EACH_CRITERION(CLOSE)
