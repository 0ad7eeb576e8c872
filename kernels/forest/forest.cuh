// What a forest's kernels share. ops.ForestProblem specifies the trees, and forest.go explains how they are grown.
#pragma once

#include "../histogram/bins.cuh"
#include "../internal/launch/random.cuh"

constexpr int kSmallRows = 32;   // a warp grows the whole subtree of a node that has at most this many rows
constexpr int kChunkRows = 256;  // a warp partitions this many rows

// A row of a tree's sample. Its target is a class, or a number in fixed point.
struct alignas(16) Entry {
  uint32_t row, weight;
  int64_t target;
};

// A node that has yet to become a split or a leaf. Its entries are consecutive.
struct OpenNode {
  uint64_t key;
  uint32_t start, rows;
  int32_t index;      // among the grown nodes
  int32_t histogram;  // a large node's, in global memory; otherwise -1
};

// The twins of package grown's Node, ClassWeight and flags.
struct GrownNode {
  int32_t child, weight, feature;
  float gain;
  int64_t detail;
};

struct alignas(8) ClassWeight {
  uint32_t label, weight;
};

constexpr int64_t kHasMissing = 1 << 16, kMissingLeft = 1 << 17, kIsSubset = 1 << 18;

// How an open node's rows go to its children.
struct Move {
  u64 placed;  // how many have gone left, plus 2^32 times how many have gone right
  int32_t feature, child;
  uint8_t left[kBins / 8];  // a bit for each bin
};

// An open node's rows from one on.
struct alignas(8) Part {
  uint32_t node, first;
};

struct Subsets {
  int64_t rows, bins;  // ops.ForestProblem.SubsetRows, and how many bins a node then orders
};

struct Forest {
  const uint8_t* bins;
  int64_t row_stride, strip_stride;  // either strips or plain rows
  int64_t features, max_features, classes;
  int64_t min_split_rows, min_rows, min_weight, max_depth;
  double min_decrease, smoothing;
  const Subsets* subsets;  // for each feature, or null
  const int64_t* x_log_x;  // a table of it, for the entropy
  int64_t x_log_x_count;

  // A feature's histogram is planes of kBins words: the weights, the rows if min_rows needs them, and then the values, which are the
  // halves of a sum or the weights of classes. Shared memory holds one tile of those at a time.
  int64_t first_value_plane, value_planes, tile_planes;
  int64_t large_rows, piece_rows;  // a node of more than large_rows is summed in pieces, with a block for each
  int64_t histogram_words;         // a large node's totals, and the planes of each of its first max_features features

  DEVICE const uint8_t* column(unsigned feature) const { return bins + feature / kStripFeatures * strip_stride + feature % kStripFeatures; }
  DEVICE int bin(const uint8_t* column, uint32_t row) const { return __ldg(column + uint64_t(row) * uint32_t(row_stride)); }
  DEVICE bool may_split(int64_t depth, uint32_t rows) const { return depth < max_depth && rows >= min_split_rows; }
};

// The lengths of a batch's arrays. The first two grow from level to level.
struct Counts {
  u64 nodes, class_weights;
  u64 sets, chunks;
  u64 open, small, large, pieces;  // of the next level
};

// One level of a batch of trees. Partitioning moves its entries to the same range of next_entries.
struct Level {
  int64_t depth, first_set;
  Entry *entries, *next_entries;
  OpenNode *open, *next_open, *small;
  Move* moves;  // for each open node
  Part *pieces, *chunks;
  uint32_t* histograms;
  GrownNode* nodes;
  ClassWeight* class_weights;
  uint8_t* sets;
  Counts* counts;
};

static_assert(sizeof(Entry) == 16 && sizeof(OpenNode) == 24 && sizeof(GrownNode) == 24 && sizeof(Move) == 48, "batch.go has these sizes");

DEVICE uint64_t child_key(uint64_t key, int side) { return splitmix64(key, 1 + side); }

DEVICE unsigned lower_lanes() { return (1u << lane_in_warp()) - 1; }

// Takes count places at the end of an array for the whole warp, and returns the first.
DEVICE u64 warp_claim(u64* length, u64 count) { return __shfl_sync(kFullMask, lane_in_warp() == 0 ? atomicAdd(length, count) : 0, 0); }

// The warp lists the parts of a node's rows.
DEVICE void list_parts(Part* parts, u64* length, uint32_t node, uint32_t rows, uint32_t part_rows) {
  uint32_t count = (rows + part_rows - 1) / part_rows;
  parts += warp_claim(length, count);
  for (uint32_t i = lane_in_warp(); i < count; i += 32) parts[i] = {node, i * part_rows};
}

// The twin of ops.FeatureDraw.
struct FeatureDraw {
  uint64_t random;
  uint32_t features, mask, shift, rotation;

  DEVICE FeatureDraw(uint64_t key, uint32_t count) : random(splitmix64(key, 0)), features(count), rotation((key >> 32) * count >> 32) {
    int width = greater(32 - __clz(count - 1), 4);
    mask = (1u << width) - 1, shift = width / 2;
  }

  DEVICE int at(uint32_t x) const {
    do {
#pragma unroll
      for (int round = 0; round < 6; round++) {
        uint32_t k = random >> 9 * round;
        x = (x * (k >> 4 | 1) + k) & mask;
        x ^= x >> shift;
      }
    } while (x >= features);
    x += rotation;
    return x >= features ? x - features : x;
  }
};
