// What the kernels of k-means++ share: the rows' masses, and what the prefilter finds.
#pragma once

#include "../distance/slots.cuh"
#include "../internal/input/rows.cuh"

constexpr int kMassBlock = 1024, kMaxPool = 128;  // as in internal/ops

// A row's mass is its weight times its squared distance: its share of the sampling. It is scaled and rounded down to an
// integer, so that sums do not depend on their order.
struct Masses {
  double* nearest;  // each row's squared distance to the centres so far
  int64_t count;
  Weights weights;
  double scale;

  DEVICE u64 of(int64_t row, double distance) const { return u64(weights.at(row) * distance * scale); }
  DEVICE u64 at(int64_t row) const { return row < count ? of(row, nearest[row]) : 0; }
};

constexpr int kBoundCopies = 8;

// What the prefilter finds.
struct Prefiltered {
  u64* flags;   // [tile][kMaxPool]: a word for each tile of rows and candidate. Bit 8 q + r stands for row 8 r + q of the tile
  u64* bounds;  // [kBoundCopies][kMaxPool], from zero. The copies, which spread the atomics, add up to a bound on each gain

  DEVICE static int bit_of(uint32_t slot) { return slot % 8 * 8 + slot % kTile / 8; }

  // sum is of RowTerms::gain_bound, and went through at most this many additions.
  DEVICE void add_bound(int candidate, float sum, int additions) const {
    if (sum > 0) atomicAdd(&bounds[blockIdx.x % kBoundCopies * kMaxPool + candidate], u64(sum * (1 + (additions + 16) * 0x1p-23f)));
  }
};

// What a score means to a row. A candidate that scores above the limit is no nearer than the row's centre. One that scores below
// it lowers the squared distance by at most twice the difference, and never by more than all of it.
struct alignas(16) RowTerms {
  float limit, slope, offset, mass;

  // scale is the filter's.
  DEVICE static RowTerms of(int64_t slot, const QuantizedRows& rows, const Slots& slots, const ErrorBounds& bounds, const Masses& masses,
                            double scale) {
    int64_t row = slot < rows.count ? slots.row(slot) : -1;
    if (row < 0) return {-INFINITY, 0, 0, 0};
    double nearest = masses.nearest[row];
    float squared = nearest * scale * scale, limit = bounds.radius_limit(rows.norms[slot], approx_sqrt(squared));
    float mass = masses.weights.at(row) * nearest * masses.scale;
    if (!(limit < INFINITY && squared > 1e-25f && squared < 1e30f)) return {limit, 0, 1, mass};
    return {limit, -2 / squared, limit * (2 / squared), mass};
  }

  DEVICE bool flags(float score) const { return !(score > limit); }
  DEVICE float gain_bound(float score) const { return mass * fminf(fmaxf(score * slope + offset, 0.0f), 1.0f); }
};
