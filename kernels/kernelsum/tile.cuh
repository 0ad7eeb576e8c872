// A warp's tile of kernel values, for 32 queries by 64 references, as ops.KernelPlan defines them. The tile stays in registers.
// Operands come straight from global memory, in the order of the tensor cores' fragments, so warps need no barriers.
#pragma once

#include "../linalg/mma_f64.cuh"
#include "exp.cuh"

enum KernelKind : int64_t { kLinear, kPolynomial, kSigmoid, kRbf };  // as ops.KernelKind
enum ChainTerm : int64_t { kSquared, kAbsolute, kProduct };          // as simd.Term

struct KernelFunction {
  KernelKind kind;
  ChainTerm term;
  double gamma, coef0;
  int64_t degree;
};

constexpr int kTileQueries = 32, kTileReferences = 64;
constexpr int kStepValues = 4 * kTileReferences;  // a step is four columns of a panel

// Which of eight rows a fragment has in each place. In this order, a thread's results are what it supplies to the next product.
DEVICE int row_in_place(int place) { return place % 2 * 4 + place / 2; }
DEVICE int place_of_row(int row) { return row % 4 * 2 + row / 4; }

// Rows in float64, less the origin, in panels of 64. Rows and columns are padded with zeros. A panel has four groups of 16 rows, each of
// two halves, in the order that lets a main loop read whole cache lines:
//   for products, steps x 4 groups x 8 places x 4 columns x 2 halves;
//   for differences, columns x 4 groups x 8 rows x 2 halves.
struct KernelRows {
  double* values;
  double* norms;  // the squared lengths, where the kernel needs them
  int64_t count, cols, for_products;

  DEVICE int64_t steps() const { return (cols + 3) / 4; }

  // The first value of the group that holds a row.
  DEVICE double* group(int64_t row) const { return values + row / 64 * steps() * kStepValues + int(row % 64) / 16 * (for_products ? 64 : 16); }

  DEVICE double& at(int64_t row, int64_t col) const {
    int r = row % 8, half = row % 16 / 8;
    return group(row)[half + (for_products ? col / 4 * kStepValues + place_of_row(r) * 8 + col % 4 * 2 : col * kTileReferences + r * 2)];
  }
};

// A thread's part of a tile. Element [m][n][e] is of tile_query(m) and tile_reference(n, e).
using Tile = double[4][8][2];
using TileRow = double[8][2];
DEVICE int tile_query(int m) { return 8 * m + row_in_place(quad_in_warp()); }
DEVICE int tile_reference(int n, int e) { return 8 * n + 4 * e + lane_in_quad(); }

template <class Visit>
DEVICE void each_reference(Visit visit) {
#pragma unroll
  for (int i = 0; i < 16; i++) visit(i / 2, i % 2);
}

// Calls visit(c[m], m) for each m. The loop is not unrolled, which keeps the code small, so it rotates the registers instead.
template <class Visit>
DEVICE void each_tile_row(Tile& c, Visit visit) {
#pragma unroll 1
  for (int m = 0; m < 4; m++) {
    visit(c[0], m);
    each_reference([&](int n, int e) {
      double first = c[0][n][e];
      c[0][n][e] = c[1][n][e], c[1][n][e] = c[2][n][e], c[2][n][e] = c[3][n][e], c[3][n][e] = first;
    });
  }
}

// Reads one value of each half of some groups, which are Stride apart.
template <int Stride = 64, int N>
DEVICE void load_groups(double (&to)[N], const double* from) {
#pragma unroll
  for (int i = 0; i < N; i += 2) {
    double2 pair = __ldg(reinterpret_cast<const double2*>(from + Stride / 2 * i));
    to[i] = pair.x, to[i + 1] = pair.y;
  }
}

// The main loop of the tensor cores. It loads each step while it multiplies the one before.
DEVICE void add_products(Tile& c, const double* a, const double* b, int steps) {
  a += 2 * lane_in_warp(), b += 2 * lane_in_warp();
  double left[2][4], right[2][8];
  load_groups(left[0], a), load_groups(right[0], b);
#pragma unroll 1
  for (; steps > 1; steps -= 2) {
    a += kStepValues, b += kStepValues;
    load_groups(left[1], a), load_groups(right[1], b);
    mma_doubles(c, left[0], right[0]);
    if (steps > 2) a += kStepValues, b += kStepValues;
    load_groups(left[0], a), load_groups(right[0], b);
    mma_doubles(c, left[1], right[1]);
  }
  if (steps) mma_doubles(c, left[0], right[0]);
}

template <ChainTerm Term>
DEVICE double add_difference(double sum, double difference) {
  return Term == kSquared ? fma(difference, difference, sum) : sum + fabs(difference);
}

template <ChainTerm Term>
DEVICE void add_differences(Tile& c, const double* a, const double* b, int cols) {
  a += 2 * row_in_place(quad_in_warp()), b += 2 * lane_in_quad();
#pragma unroll 1
  for (; cols > 0; cols--, a += kTileReferences, b += kTileReferences) {
    double left[4], right[2][8];
    load_groups<16>(left, a), load_groups<16>(right[0], b), load_groups<16>(right[1], b + 8);
#pragma unroll
    for (int m = 0; m < 4; m++) each_reference([&](int n, int e) { c[m][n][e] = add_difference<Term>(c[m][n][e], left[m] - right[e][n]); });
  }
}

// The tile's dot products or distances, of which Euclidean ones are squared. first_a is a multiple of 32, and first_b of 64.
template <bool MayBeAbsolute = false>
DEVICE void key_tile(Tile& c, const KernelFunction& k, const KernelRows& a, int64_t first_a, const KernelRows& b, int64_t first_b) {
#pragma unroll
  for (int m = 0; m < 4; m++) each_reference([&](int n, int e) { c[m][n][e] = 0; });
  if (k.term != kProduct) {
    if (MayBeAbsolute && k.term == kAbsolute)
      add_differences<kAbsolute>(c, a.group(first_a), b.group(first_b), a.cols);
    else
      add_differences<kSquared>(c, a.group(first_a), b.group(first_b), a.cols);
    return;
  }
  add_products(c, a.group(first_a), b.group(first_b), a.steps());
  if (k.kind != kRbf) return;
  double own[4];
#pragma unroll
  for (int m = 0; m < 4; m++) own[m] = __ldg(a.norms + first_a + tile_query(m));
  each_reference([&](int n, int e) {
    double other = __ldg(b.norms + first_b + tile_reference(n, e));
#pragma unroll
    for (int m = 0; m < 4; m++) {
      double squared = fma(-2.0, c[m][n][e], own[m] + other);
      c[m][n][e] = __double_as_longlong(squared) < 0 ? 0 : squared;  // in integers, which leaves the float64 units free
    }
  });
}

// These two are the twins of functions in fallback/kernelsum/values.go.

DEVICE void apply_polynomial(TileRow& row, const KernelFunction& k) {
  TileRow base;
  each_reference([&](int n, int e) { row[n][e] = base[n][e] = fma(k.gamma, row[n][e], k.coef0); });
#pragma unroll 1
  for (unsigned bit = 0x40000000u >> __clz(k.degree); bit; bit >>= 1)
    each_reference([&](int n, int e) { row[n][e] = __dmul_rn(row[n][e] * row[n][e], k.degree & bit ? base[n][e] : 1); });
}

static DEVICE_CALL double portable_tanh(double z) {
  double square = z * z, decayed = decay(fabs(z), 0, 2);
  if (fabs(z) < 0x1p-7) return z * fma(square, fma(square, fma(square, -17. / 315, 2. / 15), -1. / 3), 1.0);
  return copysign((1 - decayed) / (1 + decayed), z);
}

// The kernel's values for the rows of a from first_a, a multiple of 32, and those of b from first_b, a multiple of 64. The whole warp
// calls it.
DEVICE void kernel_tile(Tile& c, const KernelFunction& k, const KernelRows& a, int64_t first_a, const KernelRows& b, int64_t first_b) {
  key_tile(c, k, a, first_a, b, first_b);
  if (k.kind == kLinear) return;
  each_tile_row(c, [&](TileRow& row, int) {
    if (k.kind == kRbf)
      each_reference([&](int n, int e) { row[n][e] = decay(row[n][e], 0, k.gamma); });
    else if (k.kind == kPolynomial)
      apply_polynomial(row, k);
    else
      each_reference([&](int n, int e) { row[n][e] = portable_tanh(fma(k.gamma, row[n][e], k.coef0)); });
  });
}

// Multiplies a tile by 64 x 8 weights, which weight(reference, output) gives. Each sum is a chain from zero in the order of the
// references. sums[m][0][e] is of tile_query(m), and of the output 2 lane_in_quad() + e.
template <class Weight>
DEVICE void weigh_tile(double (&sums)[4][1][2], const Tile& c, Weight weight) {
  TileRow weights;
  each_reference([&](int n, int e) { weights[n][e] = weight(tile_reference(n, e), quad_in_warp()); });
#pragma unroll
  for (int m = 0; m < 4; m++) sums[m][0][0] = sums[m][0][1] = 0;
  each_reference([&](int n, int e) {
    const double left[] = {c[0][n][e], c[1][n][e], c[2][n][e], c[3][n][e]}, right[] = {weights[n][e]};
    mma_doubles(sums, left, right);
  });
}

// A warp's work in a grid of queries by parts of the references. A block has up to four strips of queries by two parts, and its warps
// share their operands through the first-level cache. Blocks that run together have the same parts.
struct TileTask {
  int64_t first_query, part;
  bool in_range;

  DEVICE TileTask(int64_t queries, int64_t parts) {
    unsigned strips = blockDim.x / 64, across = ceil_div(queries, kTileQueries * strips);
    first_query = int64_t(blockIdx.x % across * strips + warp_in_block() % strips) * kTileQueries;
    part = blockIdx.x / across * 2 + warp_in_block() / strips;
    in_range = first_query < queries && part < parts;
  }
};
