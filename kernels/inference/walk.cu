// Sums the leaves that rows reach, in the layout of internal/num/packed.
//
// A block takes a tile of rows, whose keys it keeps transposed, so that a warp reads any mixture of slots without a bank
// conflict. Nodes come through L1. Narrow rows get a thread each. Of wide rows few fit in a tile, so several threads share
// a row's trees, and hand the leaves to the first of them, which adds them in order.
#include "keys.cuh"

constexpr int kWalks = 4;  // that a thread interleaves, to hide the latency of their loads
constexpr int32_t kSeveral = -1;

struct alignas(16) Tree {
  uint32_t root;
  int32_t output, unused[2];
};

struct alignas(16) Entry {
  double value;
  uint32_t output, is_last;
};

// A node is two words, so that one load fetches it.
template <class Key>
struct alignas(2 * sizeof(Key)) Node {
  Key threshold, halves;

  DEVICE uint32_t test() const { return halves & Key(-1) >> 4 * sizeof(Key); }
  DEVICE uint32_t child() const { return halves >> 4 * sizeof(Key); }
};

struct Ensemble {
  const void *nodes, *trees, *entries;
  const double *values, *base;
  const uint32_t* sets;
  const Slot* slots;
  const int32_t* lookups;
  int64_t tree_count, slot_count, last_plain, first_categorical, outputs;
};

struct Tiling {
  int64_t row_bits;  // a tile has 2^row_bits rows, and no more than a block has threads
  void* spilled;     // every tile's keys, if one row's do not fit in shared memory; otherwise null
};

// Where a walk reports the index of the first value that is past the limit.
struct Refusal {
  double limit;
  int64_t first_row;
  u64* index;
};

// One row's sums, which are stride apart. That of the latest output is in a register.
struct Sums {
  double* sums;
  int64_t stride;
  int32_t output;
  double sum;

  // A leaf of several outputs is given as the bits of its index.
  DEVICE void add(int32_t to, double leaf, const Entry* entries) {
    if (to != output) {
      flush();
      if ((output = to) != kSeveral) sum = sums[output * stride];
    }
    if (to != kSeveral) {
      sum += leaf;
      return;
    }
    for (const Entry* next = entries + __double_as_longlong(leaf);; next++) {
      Entry entry = *next;
      sums[entry.output * stride] += entry.value;
      if (entry.is_last) return;
    }
  }

  DEVICE void flush() {
    if (output != kSeveral) sums[output * stride] = sum;
  }
};

// Takes kWalks trees from first on, and repeats the last if there are too few. keys is the row's, in slot 0.
template <bool HasSets, class Key>
DEVICE void find_leaves(double (&leaves)[kWalks], const Ensemble& e, int first, const Key* keys, int row_bits) {
  auto nodes = static_cast<const Node<Key>*>(e.nodes);
  uint32_t at[kWalks], children, first_set_test = 2 * e.first_categorical, half_slot_bytes = sizeof(Key) / 2 << row_bits;
  int32_t outputs[kWalks];
  Node<Key> node[kWalks];
#pragma unroll
  for (int i = 0; i < kWalks; i++) {
    Tree tree = static_cast<const Tree*>(e.trees)[lesser<int>(first + i, e.tree_count - 1)];
    at[i] = tree.root, outputs[i] = tree.output, node[i] = nodes[at[i]];
  }
  do {
    children = 0;
#pragma unroll
    for (int i = 0; i < kWalks; i++) {
      uint32_t test = node[i].test();
      Key key = *reinterpret_cast<const Key*>(reinterpret_cast<const char*>(keys) + (test & ~1u) * half_slot_bytes);
      bool right = key + test % 2 > node[i].threshold;
      if (HasSets && test >= first_set_test && right) right = !is_in_set(e.sets + node[i].threshold, key);
      at[i] += node[i].child() + right;
    }
#pragma unroll
    for (int i = 0; i < kWalks; i++) node[i] = nodes[at[i]], children |= node[i].child();
  } while (children);
#pragma unroll
  for (int i = 0; i < kWalks; i++) leaves[i] = outputs[i] == kSeveral ? __longlong_as_double(node[i].threshold) : e.values[node[i].threshold];
}

// Checks a tile's values and fills in its keys. A quad reads four slots of a row, which halves the harm of both the scattered
// reads and the bank conflicts of a transposition.
template <class Key, class T>
DEVICE void fill_tile(Key* keys, int row_bits, const T* x, int rows, int64_t cols, const Ensemble& e, const Refusal& refusal, int64_t first) {
  T limit = sizeof(T) == 4 ? 0x1.fffffep127 : refusal.limit;
  for (int64_t i = threadIdx.x; i < rows * cols; i += blockDim.x)
    if (fabs(x[i]) > limit) atomicMin(refusal.index, u64((refusal.first_row + first) * cols + i));
  for (int i = threadIdx.x; i < ceil_div(e.slot_count, 4) * 4 << row_bits; i += blockDim.x) {
    int row = i / 4 & (1 << row_bits) - 1, slot = (i / 4 >> row_bits) * 4 + i % 4;
    if (slot >= e.slot_count) continue;
    Key key = 0;
    if (const Slot& s = e.slots[slot]; slot > 0 && row < rows) {
      T v = x[row * cols + s.col];
      key = slot <= e.last_plain ? number_key<Key>(v) : s.key_of<Key>(v, e.lookups);
    }
    keys[(slot << row_bits) + row] = key;
  }
}

template <bool HasSets, class Key>
DEVICE void sum_tile(Key* keys, const Rows& x, const Ensemble& e, int row_bits, const Refusal& refusal, double* sums) {
  int64_t first = int64_t(blockIdx.x) << row_bits;
  int rows = lesser<int64_t>(1 << row_bits, x.count - first), row = threadIdx.x & (1 << row_bits) - 1;
  int share = threadIdx.x >> row_bits, shares = blockDim.x >> row_bits, tree_count = e.tree_count;
  x.typed([&](auto* values) { fill_tile(keys, row_bits, values + first * x.cols, rows, x.cols, e, refusal, first); });
  for (int64_t k = share; k < e.outputs && row < rows; k += shares) sums[k * x.count + first + row] = e.base[k];
  __syncthreads();

  auto trees = static_cast<const Tree*>(e.trees);
  auto entries = static_cast<const Entry*>(e.entries);
  double* handed = dynamic_shared<double>() + row;
  bool adds = share == 0 && row < rows;
  Sums own{sums + first + row, x.count, kSeveral, 0};
  for (int tree = 0; tree < tree_count; tree += shares * kWalks) {
    double leaves[kWalks] = {};
    if (tree + share * kWalks < tree_count) find_leaves<HasSets>(leaves, e, tree + share * kWalks, keys + row, row_bits);
    if (shares == 1) {
#pragma unroll
      for (int i = 0; i < kWalks; i++)
        if (adds && tree + i < tree_count) own.add(trees[tree + i].output, leaves[i], entries);
      continue;
    }
#pragma unroll
    for (int i = 0; i < kWalks; i++) handed[share * kWalks + i << row_bits] = leaves[i];
    __syncthreads();
    for (int i = 0; adds && i < lesser(shares * kWalks, tree_count - tree); i++) own.add(trees[tree + i].output, handed[i << row_bits], entries);
    __syncthreads();
  }
  own.flush();
}

// Shared memory has the leaves that are handed over, if any are, and then the keys.
template <class Key>
DEVICE void sum_leaves(const Rows& x, const Ensemble& e, const Tiling& tiling, const Refusal& refusal, double* sums) {
  int row_bits = tiling.row_bits;
  Key* keys = reinterpret_cast<Key*>(dynamic_shared<double>() + (blockDim.x >> row_bits > 1 ? kWalks * blockDim.x : 0));
  if (tiling.spilled)
    sum_tile<true>(static_cast<Key*>(tiling.spilled) + (blockIdx.x * e.slot_count << row_bits), x, e, row_bits, refusal, sums);
  else if (e.first_categorical < e.slot_count)
    sum_tile<true>(keys, x, e, row_bits, refusal, sums);
  else
    sum_tile<false>(keys, x, e, row_bits, refusal, sums);
}

// sums has a plane of x.count for each output.
KERNEL(sum_leaves_narrow, 1024, 1, Rows x, Ensemble ensemble, Tiling tiling, Refusal refusal, double* sums) {
  sum_leaves<uint32_t>(x, ensemble, tiling, refusal, sums);
}

KERNEL(sum_leaves_wide, 1024, 1, Rows x, Ensemble ensemble, Tiling tiling, Refusal refusal, double* sums) {
  sum_leaves<u64>(x, ensemble, tiling, refusal, sums);
}
