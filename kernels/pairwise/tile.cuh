// The exact keys between two panels. This is a register-tiled GEMM with the metric's term in place of the product, as
// RAFT's unexpanded distances are. It takes two float64 instructions a term where tensor cores would take half of one,
// but |a|^2 + |b|^2 - 2ab cancels for near rows and cannot tell ties, so there every doubtful pair would be measured again.
#pragma once

#include "../internal/launch/async_copy.cuh"
#include "panels.cuh"

constexpr int kThreads = 256;
constexpr int kOwn = 4;         // a thread has kOwn x kOwn pairs
constexpr int kStageSteps = 16;  // steps that are in shared memory together

// One launch's tiles: each of count panels from first, against itself and every later panel.
struct Band {
  int64_t first, count;

  // The block of a tile. Neighbouring blocks share the later panel, so it is read from memory once.
  DEVICE int64_t block_of(int64_t panel, int64_t later) const { return (later - first) * count + panel - first; }
  DEVICE int panel() const { return first + blockIdx.x % unsigned(count); }
  DEVICE int later_panel() const { return first + blockIdx.x / unsigned(count); }
};

// Where a thread's rows are in the two panels: side 0 is the band's, and side 1 the later one. Lanes that differ only in
// bit 0 share the rows of side 0, and in bit 1 those of side 1, which halves the cost of each 16-byte read.
DEVICE int own_row(int side, int i) {
  int lane = lane_in_warp(), warp = warp_in_block();
  if (side == 0) return warp % 2 * 32 + i / 2 * 16 + (lane / 8 * 2 + lane / 2 % 2) * 2 + i % 2;
  return warp / 2 * 16 + i / 2 * 8 + (lane / 4 % 2 * 2 + lane % 2) * 2 + i % 2;
}

DEVICE void finish_copies() {
  wait_for_copies();
  __syncthreads();
}

// A double buffer of both panels' steps.
struct Stages {
  double2 values[2][2][kStageSteps][kPanel / 2];  // by buffer, side, step and pair of rows
};

struct Sums {
  double of[kOwn][kOwn];

  DEVICE void operator+=(const Sums& other) {
#pragma unroll
    for (int i = 0; i < kOwn * kOwn; i++) of[i / kOwn][i % kOwn] += other.of[i / kOwn][i % kOwn];
  }
};

template <Term term>
struct TileLoop {
  const Panels& panels;
  Band band;
  Stages& stages;
  int lane = 0, step = 0;

  DEVICE void fetch(int first) {
    if (first >= panels.steps) return;
#pragma unroll
    for (int side = 0; side < 2; side++) {
      auto* from = reinterpret_cast<const double2*>(panels.values + ((side ? band.later_panel() : band.panel()) * panels.steps + first) * kPanel);
      double2* to = stages.values[first / kStageSteps % 2][side][0];
#pragma unroll
      for (int i = 0; i < kStageSteps * kPanel / 2; i += kThreads) start_copy(to + i + threadIdx.x, from + i + threadIdx.x);
    }
  }

  DEVICE Sums next_lane() {
    Sums sums = {};
    for (int end = panels.first_step(++lane); step < end;) {
      unsigned in_stage = unsigned(step) % kStageSteps;
      if (in_stage == 0) {
        finish_copies();
        fetch(step + kStageSteps);
      }
      auto& stage = stages.values[unsigned(step) / kStageSteps % 2];
      const double2 *left = &stage[0][in_stage][own_row(0, 0) / 2], *right = &stage[1][in_stage][own_row(1, 0) / 2];
      int count = lesser<int>(end - step, kStageSteps - in_stage);
      step += count;
#pragma unroll 1
      for (; count > 0; count--, left += kPanel / 2, right += kPanel / 2) {
        double a[kOwn] = {left[0].x, left[0].y, left[8].x, left[8].y}, b[kOwn] = {right[0].x, right[0].y, right[4].x, right[4].y};
#pragma unroll
        for (int i = 0; i < kOwn * kOwn; i++) sums.of[i / kOwn][i % kOwn] = add_term<term>(sums.of[i / kOwn][i % kOwn], a[i / kOwn], b[i % kOwn]);
      }
    }
    return sums;
  }

  // The pairwise sum of the next Count lanes. The outer levels are loops, to keep the code short.
  template <int Count>
  DEVICE Sums next_lanes() {
    if constexpr (Count == 1) {
      return next_lane();
    } else if constexpr (Count <= 4) {
      Sums sums = next_lanes<Count / 2>();
      sums += next_lanes<Count / 2>();
      return sums;
    } else {
      Sums sums = {};
#pragma unroll 1
      for (int half = 0; half < 2 && lane < panels.cols; half++) sums += next_lanes<Count / 2>();
      return sums;
    }
  }
};

// Returns this thread's keys in its block's tile, with other_key for a row and itself, and for rows past the last. The
// block may then reuse the stages.
template <Term term>
DEVICE Sums tile_keys(const Panels& panels, Band band, Stages& stages, double other_key) {
  TileLoop<term> loop{panels, band, stages};
  loop.fetch(0);
  Sums keys = loop.template next_lanes<kLanes>();
#pragma unroll
  for (int i = 0; i < kOwn * kOwn; i++) {
    int a = band.panel() * kPanel + own_row(0, i / kOwn), b = band.later_panel() * kPanel + own_row(1, i % kOwn);
    double& key = keys.of[i / kOwn][i % kOwn];
    key = panels.key<term>(key, panels.has_direction(a) & panels.has_direction(b));
    if (a == b || greater(a, b) >= int(panels.rows)) key = other_key;
  }
  __syncthreads();
  return keys;
}
