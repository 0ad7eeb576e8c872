// Lists of rows: each tree's sample, and its partition among the children of a split.
#include "forest.cuh"

constexpr int kLaneRows = kChunkRows / 32;

struct Sample {
  uint64_t seed;
  int64_t first_tree, rows, draws;
  int64_t tree_entries;  // the room that each tree has
  const uint32_t* aliases;
  const int32_t* labels;   // or null
  const int64_t* targets;  // or null
  uint32_t* weights;       // [tree][row] if there are draws; otherwise [row], or null
  uint32_t* sizes;         // of each tree's root
};

// Counts how often each row is in the bootstrap sample of tree blockIdx.y: the twin of ops.ForestProblem.Draw.
KERNEL(forest_draw, 256, 1, Sample sample) {
  uint64_t key = splitmix64(sample.seed, 2 * (sample.first_tree + blockIdx.y));
  grid_stride(sample.draws, [&](int64_t i) {
    uint64_t bits = splitmix64(key, i), upper = (bits >> 32) * sample.rows + (uint32_t(bits) * sample.rows >> 32), row = upper >> 32;
    if (sample.aliases && uint32_t(upper) >= sample.aliases[2 * row]) row = sample.aliases[2 * row + 1];
    atomicAdd(sample.weights + blockIdx.y * sample.rows + row, 1u);
  });
}

// Lists the rows that have weight in tree blockIdx.y, with a warp for each chunk.
KERNEL(forest_list_rows, 256, 1, Sample sample, Entry* entries) {
  int64_t first = thread_in_grid() / 32 * kChunkRows + lane_in_warp();
  uint32_t weights[kLaneRows], places[kLaneRows], count = 0;
#pragma unroll
  for (int i = 0; i < kLaneRows; i++) {
    int64_t row = first + 32 * i;
    weights[i] = row >= sample.rows ? 0 : sample.weights ? sample.weights[(sample.draws ? blockIdx.y * sample.rows : 0) + row] : 1;
  }
#pragma unroll
  for (int i = 0; i < kLaneRows; i++) {
    unsigned listed = __ballot_sync(kFullMask, weights[i]);
    places[i] = count + __popc(listed & lower_lanes());
    count += __popc(listed);
  }
  entries += blockIdx.y * sample.tree_entries + __shfl_sync(kFullMask, lane_in_warp() == 0 ? atomicAdd(sample.sizes + blockIdx.y, count) : 0, 0);
#pragma unroll
  for (int i = 0; i < kLaneRows; i++) {
    uint32_t row = first + 32 * i;
    if (weights[i]) entries[places[i]] = {row, weights[i], sample.labels ? sample.labels[row] : sample.targets[row]};
  }
}

// The warp adds a node to the next level.
DEVICE void open_node(const Forest& forest, const Level& level, OpenNode node) {
  Counts* counts = level.counts;
  if (node.rows <= kSmallRows) {
    if (lane_in_warp() == 0) level.small[atomicAdd(&counts->small, u64(1))] = node;
    return;
  }
  u64 place = warp_claim(&counts->open, 1);
  if (node.rows > forest.large_rows) {
    node.histogram = warp_claim(&counts->large, 1);
    list_parts(level.pieces, &counts->pieces, place, node.rows, forest.piece_rows);
  }
  if (lane_in_warp() == 0) level.next_open[place] = node;
}

// A block of one warp opens each tree's root.
KERNEL(forest_open_roots, 32, 1, Forest forest, Level level, Sample sample) {
  int tree = blockIdx.x;
  uint64_t key = splitmix64(sample.seed, 2 * (sample.first_tree + tree) + 1);
  open_node(forest, level, {key, uint32_t(tree * sample.tree_entries), sample.sizes[tree], tree, -1});
}

// A warp moves each chunk's rows. The left child fills its parent's range from the start, and the right one from the end, in whatever
// order the chunks come. The last to come knows the children's sizes, and opens them.
KERNEL(forest_partition, 256, 4, Forest forest, Level level) {
  for (uint32_t c = thread_in_grid() / 32, chunks = level.counts->chunks; c < chunks; c += threads_in_grid() / 32) {
    Part chunk = level.chunks[c];
    OpenNode node = level.open[chunk.node];
    Move* move = level.moves + chunk.node;
    const uint8_t* column = forest.column(move->feature);
    uint32_t count = lesser<uint32_t>(node.rows - chunk.first, kChunkRows), lefts = 0, goes_left = 0;
    Entry entries[kLaneRows] = {};
#pragma unroll
    for (int i = 0; i < kLaneRows; i++)
      if (32 * i + lane_in_warp() < count) entries[i] = level.entries[node.start + chunk.first + 32 * i + lane_in_warp()];
    int bins[kLaneRows];
#pragma unroll
    for (int i = 0; i < kLaneRows; i++) bins[i] = 32 * i + lane_in_warp() < count ? forest.bin(column, entries[i].row) : -1;
#pragma unroll
    for (int i = 0; i < kLaneRows; i++)
      if (bins[i] >= 0) goes_left |= (move->left[bins[i] / 8] >> bins[i] % 8 & 1) << i;
    lefts = warp_sum<32>(__popc(goes_left));

    u64 placed = warp_claim(&move->placed, lefts | u64(count - lefts) << 32);
    uint32_t left = node.start + uint32_t(placed), right = node.start + node.rows - (placed >> 32) - (count - lefts);
    bool is_last = left + lefts == right;
#pragma unroll
    for (int i = 0; i < kLaneRows; i++) {
      if (32 * i >= count) break;
      unsigned lanes = __ballot_sync(kFullMask, goes_left >> i & 1), before = __popc(lanes & lower_lanes());
      if (bins[i] >= 0) level.next_entries[goes_left >> i & 1 ? left + before : right + lane_in_warp() - before] = entries[i];
      left += __popc(lanes), right += 32 - __popc(lanes);
    }
    if (is_last) {
      open_node(forest, level, {child_key(node.key, 0), node.start, left - node.start, move->child, -1});
      open_node(forest, level, {child_key(node.key, 1), left, node.start + node.rows - left, move->child + 1, -1});
    }
  }
}
