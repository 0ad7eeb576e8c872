// The clusters of Ward's linkage, their exact costs, and the packed forms that a search reads. See ops/hierarchy_ward.go.
#pragma once

#include "../distance/gemm.cuh"
#include "../internal/input/lanes.cuh"
#include "../internal/launch/random.cuh"

constexpr int kListLength = 8;  // ops.ListLength
constexpr int kLeads = 4;       // ops.MaxLeadColumns
constexpr int kTileClusters = 128;
constexpr double kCostSlack = 1 + 0x1p-9;  // ops.CostSlack

DEVICE double centroid_margin(double squared_length) { return 0x1p-89 * squared_length + 1e-300; }

struct Centroids {
  const double* anchors;
  double* offsets;
  int* sizes;
  const double* origin;
  const int64_t* leads;  // kLeads columns, of which the spare ones are past the last
  int64_t cols, chunks;

  DEVICE double weight(int slot) const { return 0.5 / sizes[slot]; }

  // A value of a rounded centroid, or zero past the last column.
  DEVICE double center(int slot, int64_t col) const {
    return col < cols ? (anchors[slot * cols + col] - origin[col]) + offsets[slot * cols + col] : 0;
  }

  // The twin of ops.Costs.Candidate, for clusters of sizes m and n, by a quad. The whole warp calls it.
  DEVICE double cost(int a, int m, int b, int n, bool wanted) const {
    double squared = fold_lanes(
        [](double sum, double x, double y, double u, double v) {
          double difference = (x - y) + (u - v);
          return fma(difference, difference, sum);
        },
        Vector<double>(anchors, cols, a, wanted), Vector<double>(anchors, cols, b), Vector<double>(offsets, cols, a, m > 1),
        Vector<double>(offsets, cols, b, n > 1));
    return m == 1 && n == 1 ? squared : squared / (0.5 / m + 0.5 / n);
  }
};

struct alignas(16) Candidate {
  double cost;
  int slot, size;
};

// The twin of ops.Candidates, with its entries Stride apart.
template <int Stride>
struct CandidateList {
  Candidate* entries;
  int slot;  // of the cluster that it is for

  DEVICE Candidate& operator[](int i) const { return entries[i * Stride]; }

  DEVICE void clear() const {
    for (int i = 0; i < kListLength; i++) (*this)[i] = {INFINITY, -1, 0};
  }

  DEVICE uint64_t rank(int other) const { return splitmix64(uint64_t(lesser(slot, other)) << 32 | greater(slot, other), 0); }

  DEVICE bool before(Candidate a, Candidate b) const { return a.cost < b.cost || (a.cost == b.cost && rank(a.slot) < rank(b.slot)); }

  // Reports whether the candidate was kept.
  DEVICE bool insert(Candidate c) const {
    int i = kListLength - 1;
    if (!before(c, (*this)[i])) return false;
#pragma unroll 1
    for (; i > 0 && before(c, (*this)[i - 1]); i--) (*this)[i] = (*this)[i - 1];
    (*this)[i] = c;
    return true;
  }
};

// A bounding box in the lead columns.
struct LeadBox {
  double low[kLeads], high[kLeads];

  DEVICE double squared_gap(const double* other_low, const double* other_high) const {
    double sum = 0;
#pragma unroll
    for (int i = 0; i < kLeads; i++) {
      double gap = greater(greater(low[i] - other_high[i], other_low[i] - high[i]), 0.0);
      sum += gap * gap;
    }
    return sum;
  }
};

struct TileBounds {
  LeadBox box;
  double weight;          // the greatest of its clusters'
  double squared_radius;  // about its origin
};

// Lengths are scaled by a power of two to below 2^14, so that fp16 holds them with the most room for small ones. This is
// that power's exponent, for lengths whose squares are at most `squared`, a normal number or infinity.
DEVICE int scale_exponent(double squared) { return 13 - ((int(__double_as_longlong(squared) >> 52) - 1023) >> 1); }

DEVICE double power_of_two(int exponent) { return __longlong_as_double(int64_t(1023 + exponent) << 52); }

// Multiplies both squared lengths in |x|^2 + |c|^2 - 2 x.c, which makes its value from the tensor cores a lower bound. Rounding
// both vectors to fp16 changes 2 x.c by at most 2^-10 (|x|^2 + |c|^2). The rest is for subnormal values and the float32 sums.
DEVICE float shrink(int64_t chunks) { return 1 - 0x1p-10f - 0x1p-12f - chunks * 0x1p-17f; }

// Rounds a thread's eight columns of a chunk to fp16, and adds their squares to a sum. Clamping is a projection onto a box
// that holds the tile, so it brings no cluster of that farther away.
template <class Scaled>
DEVICE uint4 round_unit(float& squared, Scaled scaled) {
  uint32_t halves[8];
#pragma unroll
  for (int i = 0; i < 8; i++) {
    float v = fmaxf(-65504.0f, fminf(float(scaled(i)), 65504.0f));
    halves[i] = to_half(v), squared += v * v;
  }
  return {halves[0] | halves[1] << 16, halves[2] | halves[3] << 16, halves[4] | halves[5] << 16, halves[6] | halves[7] << 16};
}

// The live clusters, in tiles of consecutive ones. A tile has its centroids in fp16 as residuals from one of them, its origin,
// so the filter's error is in proportion to the tile's own extent.
struct Tiles {
  const int* live;
  int64_t clusters, count;
  TileBounds* bounds;
  double* origins;  // [tile][chunk][kChunkCols]
  uint4* units;     // [tile][chunk][cluster][lane of a quad]
  float2* terms;    // [tile][cluster]: the residual's squared length, shrunk, and the weight
};

// Queries, in packets of one for each lane of a warp.
struct Packets {
  const int* places;  // in live
  int64_t count;
  double2* centers;  // [packet][chunk][8 queries][pair of a thread's columns][lane], as the warp loads them
  double* margins;
  double* limits;  // which the last of a query's nearest cannot exceed in cost

  DEVICE double2* of_thread(int64_t packet, int64_t chunks) const { return centers + packet * chunks * 16 * 32 + lane_in_warp(); }
};
