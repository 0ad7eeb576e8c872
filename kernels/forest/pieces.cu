// A block adds each piece of a large node to that node's histogram in global memory.
#include "histograms.cuh"

template <class C>
DEVICE void sum_piece(const Forest& forest, const Level& level) {
  __shared__ int features[kMaxGroup];
  Part piece = level.pieces[blockIdx.x];
  OpenNode node = level.open[piece.node];
  uint32_t *histogram = histogram_of(forest, level, node), start = node.start + piece.first;
  auto add = [&](uint32_t* to, int stride, bool is_first_value, uint32_t word) {
    if (word && is_first_value && kHasWideSums<C>)
      add_wide(to, stride, word);
    else if (word)
      atomicAdd(to, word);
  };

  BlockSums<C> sums(forest, level.entries + start, lesser<uint32_t>(node.rows - piece.first, forest.piece_rows));
  for (int label = threadIdx.x; C::kByClasses && label < forest.classes; label += blockDim.x) sums.slots[label] = label;
  sums.total(level.entries[node.start].target);
  for (int i = threadIdx.x; i < sums.total_words(); i += blockDim.x) add(histogram + i, 1, i == kValueWord, sums.totals[i]);
  if (!forest.may_split(level.depth, node.rows)) return;

  int tiles = sums.tiles_of(forest.value_planes);
  sums.sort_by_tile(tiles, level.next_entries + start);
  FeatureDraw draw(node.key, forest.features);
  for (int first = 0; first < forest.max_features; first += sums.group) {
    int count = lesser<int>(sums.group, forest.max_features - first);
    draw_group(draw, first, count, features);
    for (int tile = 0; tile < tiles; tile++) {
      sums.sum_tile(features, count, tile, tile == 0);
      if (warp_in_block() >= count) continue;
      uint32_t* to = sums.global_planes(histogram, first + warp_in_block());
      sums.each_word(tile, tile == 0, [&](uint32_t word, int at) { add(to + at, kBins, at / kBins == forest.first_value_plane, word); });
    }
  }
}

#define SUM(name, Criterion) \
  KERNEL(forest_sum_##name, 32 * kMaxGroup, 4, Forest forest, Level level) { sum_piece<Criterion>(forest, level); }
FOR_EACH_CRITERION(SUM)
