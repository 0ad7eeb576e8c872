// A warp grows the whole subtree of a small node, with a lane for each row. It takes all the nodes of a level at once: each is a range of
// the lanes, and each lane scores the candidate that ends at its own row by comparing that with the others. So there are no histograms.
#include "criteria.cuh"

constexpr int kSubtreeWarps = 4;

// What each lane shows to the others of its node.
struct alignas(16) Cell {
  uint32_t key, weight;
  int64_t value;
};

// A lane's node.
struct Range {
  Cell* cells;  // the warp's
  int start, end;

  // The whole warp calls this. The lanes that take part visit the cell of each lane of their node.
  template <class Visit>
  DEVICE void exchange(bool takes_part, Cell own, Visit visit) const {
    __syncwarp();
    cells[lane_in_warp()] = own;
    __syncwarp();
    if (!takes_part) return;
#pragma unroll 2
    for (int lane = start; lane < end; lane++) visit(Cell(cells[lane]), lane);
  }

  DEVICE unsigned lanes() const { return (kFullMask >> (32 - (end - start))) << start; }
  DEVICE unsigned ballot(bool vote) const { return __ballot_sync(kFullMask, vote) & lanes(); }
};

template <class C>
struct Totals {
  uint32_t weight;
  typename C::Sum sum;
  uint32_t class_weight;  // of the lane's own class
  bool leads_class, is_pure;

  DEVICE void find(const Forest& forest, const Range& node, bool is_open, const Entry& own) {
    if (is_open) weight = sum = class_weight = 0, leads_class = is_pure = true;
    node.exchange(is_open, {0, own.weight, own.target}, [&](Cell other, int lane) {
      weight += other.weight;
      is_pure &= other.value == own.target;
      if constexpr (!C::kByClasses)
        sum += other.weight * typename C::Sum(other.value);
      else if (other.value == own.target)
        class_weight += other.weight, leads_class &= lane >= lane_in_warp();
    });
    if constexpr (C::kByClasses)
      node.exchange(is_open, {0, 0, leads_class ? C::term(forest, class_weight) : 0}, [&](Cell other, int) { sum += other.value; });
  }
};

// Scores the candidate that sends left the rows whose keys are at most the lane's.
template <class C>
DEVICE double score_own(const Forest& forest, const Range& node, bool searches, const Totals<C>& totals, const Entry& own, uint32_t key) {
  using Sum = typename C::Sum;
  Sum value = own.weight * Sum(own.target), left = 0, leaving = 0;
  if constexpr (C::kByClasses) {
    // If the rows went left one at a time, this one would change one term on each side.
    uint32_t before = 0, turn = 32 * key + lane_in_warp();
    node.exchange(searches, {turn, own.weight, own.target}, [&](Cell other, int) {
      if (other.key < turn && uint32_t(other.value) == uint32_t(own.target)) before += other.weight;
    });
    uint32_t after = totals.class_weight - before;
    value = searches ? C::term(forest, after) - C::term(forest, after - own.weight) : 0;
    node.exchange(searches, {key, 0, value}, [&](Cell other, int) { leaving += other.key <= key ? other.value : 0; });
    value = searches ? C::term(forest, before + own.weight) - C::term(forest, before) : 0;
  }
  uint32_t rows = 0, weight = 0;
  node.exchange(searches, {key, own.weight, value}, [&](Cell other, int) {
    if (other.key <= key) rows++, weight += other.weight, left += Sum(other.value);
  });
  if (!searches || lesser(rows, node.end - node.start - rows) < uint32_t(forest.min_rows)) return -INFINITY;
  if (lesser(weight, totals.weight - weight) < uint32_t(forest.min_weight)) return -INFINITY;
  return C::score(forest, left, totals.sum - (C::kByClasses ? leaving : left), weight, totals.weight - weight);
}

struct Choice {
  double score = -INFINITY;
  uint32_t position = 0;  // in the node's order of the features
  uint32_t cut = 0;       // the last bin that goes left, plus kBins if the missing values do
};

DEVICE uint32_t key_of(int bin, bool missing_left) { return (bin + missing_left) % kBins; }

// Returns the best candidate of the lane's node.
template <class C>
DEVICE Choice choose(const Forest& forest, const Range& node, bool may_split, const Totals<C>& totals, const Entry& own, const FeatureDraw& draw) {
  Choice best;
  bool searches = may_split;
  uint32_t enough = node.end - node.start == 2 ? 1 : forest.max_features;  // two rows have the same score for every feature
  int next_bin = forest.bin(forest.column(draw.at(0)), own.row);
  for (uint32_t position = 0; position < draw.features; position++) {
    if (node.ballot(best.score > -INFINITY) && position >= enough) searches = false;
    if (!__any_sync(kFullMask, searches)) break;
    int bin = next_bin;
    if (searches && position + 1 < draw.features) next_bin = forest.bin(forest.column(draw.at(position + 1)), own.row);
    int passes = 1 + __any_sync(kFullMask, searches && bin == kMissingBin);
#pragma unroll 1
    for (int missing_left = 0; missing_left < passes; missing_left++) {
      // A node with no missing values finds the same scores twice, and keeps the first.
      double score = score_own(forest, node, searches, totals, own, key_of(bin, missing_left));
      if (score > best.score && bin != kMissingBin) best = {score, position, uint32_t(missing_left * kBins + bin)};
    }
  }
  node.exchange(may_split, {best.position, best.cut, __double_as_longlong(best.score)}, [&](Cell other, int) {
    double score = __longlong_as_double(other.value);
    bool is_earlier = (uint64_t(other.key) << 32 | other.weight) < (uint64_t(best.position) << 32 | best.cut);
    if (score > best.score || (score == best.score && is_earlier)) best = {score, other.key, other.weight};
  });
  return best;
}

template <class C>
DEVICE void grow_subtree(const Forest& forest, const Level& level, const OpenNode& root, Cell* cells) {
  int lane = lane_in_warp();
  bool has_row = lane < root.rows, is_open = has_row;
  Entry own = level.entries[root.start + (has_row ? lane : 0)];
  Range node{cells, has_row ? 0 : lane, has_row ? int(root.rows) : lane + 1};
  uint64_t key = root.key;
  Totals<C> totals{};

  // A split is kept by the first lane of its right child, and a leaf by its own first lane. A node's place is twice the lane
  // that keeps its parent, plus its side.
  constexpr int kRootPlace = -1;
  int place = kRootPlace, split_place = 0;
  GrownNode split{};
  for (int64_t depth = level.depth; __any_sync(kFullMask, is_open); depth++) {
    totals.find(forest, node, is_open, own);
    is_open &= !totals.is_pure && forest.may_split(depth, node.end - node.start) && totals.weight / 2 >= forest.min_weight;
    if (!__any_sync(kFullMask, is_open)) break;
    FeatureDraw draw(key, forest.features);
    Choice best = choose(forest, node, is_open, totals, own, draw);
    float gain = (is_open &= best.score > -INFINITY) ? C::gain(forest, best.score, totals.sum, totals.weight) : 0;
    is_open &= gain >= forest.min_decrease;

    int feature = draw.at(best.position), bin = forest.bin(forest.column(feature), own.row);
    uint32_t last = best.cut % kBins, next = kMissingBin;
    bool missing_left = best.cut >= kBins, goes_left = bin == kMissingBin ? missing_left : bin <= last;
    unsigned lefts = node.ballot(goes_left), missing = node.ballot(bin == kMissingBin);
    int middle = node.start + __popc(lefts), lefts_before = __popc(lefts & lower_lanes());
    node.exchange(is_open && lane == middle, {goes_left ? next : bin, 0, 0}, [&](Cell other, int) { next = lesser(next, other.key); });
    if (is_open && lane == middle) {
      split = {1, int32_t(totals.weight), feature, gain, last | next << 8 | (missing ? kHasMissing : 0) | (missing_left ? kMissingLeft : 0)};
      split_place = place;
    }

    __syncwarp();
    cells[!is_open ? lane : goes_left ? node.start + lefts_before : middle + lane - node.start - lefts_before] = {own.row, own.weight, own.target};
    __syncwarp();
    own = {cells[lane].key, cells[lane].weight, cells[lane].value};
    if (is_open) {
      int side = lane >= middle;
      node = {cells, side ? middle : node.start, side ? node.end : middle};
      key = child_key(key, side), place = 2 * middle + side;
    }
  }

  unsigned splits = __ballot_sync(kFullMask, split.child);
  int first = splits ? warp_claim(&level.counts->nodes, 2 * __popc(splits)) : 0;
  auto index_of = [&](int p) { return p == kRootPlace ? root.index : first + 2 * __popc(splits & ((1u << p / 2) - 1)) + p % 2; };
  if (split.child) {
    split.child = index_of(2 * lane);
    level.nodes[index_of(split_place)] = split;
  }
  int64_t detail = totals.sum;
  if constexpr (C::kByClasses) {
    unsigned listed = __ballot_sync(kFullMask, has_row && totals.leads_class);
    if (forest.classes == 2) {
      detail = own.target ? totals.class_weight : totals.weight - totals.class_weight;
    } else {
      u64 at = warp_claim(&level.counts->class_weights, __popc(listed)) + __popc(listed & lower_lanes());
      if (listed >> lane & 1) level.class_weights[at] = {uint32_t(own.target), totals.class_weight};
      detail = at << 32 | __popc(listed & node.lanes());
    }
  }
  if (has_row && lane == node.start) level.nodes[index_of(place)] = {0, int32_t(totals.weight), 0, 0, detail};
}

#define SUBTREES(name, Criterion)                                                                        \
  KERNEL(forest_subtrees_##name, 32 * kSubtreeWarps, 6, Forest forest, Level level, int64_t count) {     \
    __shared__ Cell cells[kSubtreeWarps][32];                                                            \
    int64_t i = thread_in_grid() / 32;                                                                   \
    if (i < count) grow_subtree<Criterion>(forest, level, OpenNode(level.small[i]), cells[warp_in_block()]); \
  }
FOR_EACH_CRITERION(SUBTREES)
