// The GEMM main loop. A warp scores its rows against a range of centres on the tensor cores, and hands each group of
// scores to a fused epilogue while they are still in registers. Scores are never stored.
//
// Operands go from global memory straight into fragments, and neighbouring warps share them through
// the L1 cache, so there is no shared memory and no barrier.
#pragma once

#include "filter.cuh"

// A thread's accumulators for a warp's 16 M rows and 8 N centres. Its row r is number 8 r + quad_in_warp() of the
// warp's, and its centre i is number center_of(i) of the group.
template <int M, int N>
struct Scores {
  static constexpr int kRows = 2 * M, kCenters = 2 * N, kGroup = 8 * N;
  float v[M][N][4];

  DEVICE float at(int r, int i) const { return v[r / 2][i / 2][r % 2 * 2 + i % 2]; }

  DEVICE explicit Scores(const float2 (&bias)[N]) {
#pragma unroll
    for (int m = 0; m < M; m++) {
#pragma unroll
      for (int n = 0; n < N; n++) v[m][n][0] = v[m][n][2] = bias[n].x, v[m][n][1] = v[m][n][3] = bias[n].y;
    }
  }

  DEVICE void add_chunk(const uint4 (&rows)[2 * M], const uint4 (&centers)[N]) {
#pragma unroll
    for (int step = 0; step < 2; step++) {
      uint32_t a[M][4], b[N][2];
#pragma unroll
      for (int r = 0; r < 2 * M; r++)
        a[r / 2][r % 2] = step ? rows[r].z : rows[r].x, a[r / 2][r % 2 + 2] = step ? rows[r].w : rows[r].y;
#pragma unroll
      for (int n = 0; n < N; n++) b[n][0] = step ? centers[n].z : centers[n].x, b[n][1] = step ? centers[n].w : centers[n].y;
      mma_tiles(v, a, b);
    }
  }
};

DEVICE int center_of(int i, int lane = lane_in_quad()) { return i / 2 * 8 + 2 * lane + i % 2; }

// Loads a thread's units of 8 Count consecutive vectors within a tile.
template <int Count>
DEVICE void load_units(uint4 (&to)[Count], const uint4* first) {
#pragma unroll
  for (int i = 0; i < Count; i++) to[i] = __ldg(first + 32 * i);
}

template <int N>
DEVICE void load_bias(float2 (&to)[N], const QuantizedCenters& centers, int64_t first) {
#pragma unroll
  for (int n = 0; n < N; n++) to[n] = __ldg(reinterpret_cast<const float2*>(centers.bias + first) + 4 * n + lane_in_quad());
}

// Scores one group of centres, reading the rows a chunk at a time through load_rows(to, chunk).
template <int M, int N, class LoadRows>
DEVICE Scores<M, N> score_group(LoadRows load_rows, const QuantizedCenters& centers, int64_t first) {
  float2 bias[N];
  load_bias(bias, centers, first);
  Scores<M, N> scores(bias);
  const uint4* group = centers.unit(first + quad_in_warp());
#pragma unroll 2
  for (int chunk = 0; chunk < int(centers.chunks); chunk++) {
    uint4 a[2 * M], b[N];
    load_rows(a, chunk);
    load_units(b, group + int64_t(chunk) * kChunkUnits);
    scores.add_chunk(a, b);
  }
  return scores;
}

// For rows of any length: a tile of rows is read again for each 64 centres.
class WideMainLoop {
 public:
  using Group = Scores<4, 8>;
  static constexpr bool kSplits = true;  // whether several warps may share a tile

  DEVICE WideMainLoop(const Quantized& rows, int64_t tile) : units(rows.unit(tile * kTile + quad_in_warp())) {}

  // Calls epilogue(scores, first centre) for the groups that start at first, first + step, and so on.
  template <class Epilogue>
  DEVICE void run(const QuantizedCenters& centers, int64_t first, int64_t end, int step, Epilogue epilogue) const {
    auto load_rows = [&](uint4(&to)[8], int64_t chunk) { load_units(to, units + chunk * kChunkUnits); };
    for (; first < end; first += step) epilogue(score_group<4, 8>(load_rows, centers, first), first);
  }

 private:
  const uint4* units;
};

// For rows of up to 128 columns: the tile stays in registers, and the next centres are prefetched as soon as the last
// have been used.
template <int Chunks>
class NarrowMainLoop {
 public:
  using Group = Scores<4, 2>;
  static constexpr bool kSplits = false;

  DEVICE NarrowMainLoop(const Quantized& rows, int64_t tile) {
#pragma unroll
    for (int chunk = 0; chunk < Chunks; chunk++)
      load_units(held[chunk], rows.unit(tile * kTile + quad_in_warp()) + chunk * kChunkUnits);
  }

  template <class Epilogue>
  DEVICE void run(const QuantizedCenters& centers, int64_t first, int64_t end, int step, Epilogue epilogue) const {
    if (first >= end) return;
    auto units_of = [&](uint32_t center) {
      return centers.units + size_t(center / kTile) * (Chunks * kChunkUnits) + (center % kTile * 4 + unit_in_chunk(quad_in_warp()));
    };
    float2 bias[2];
    uint4 b[Chunks][2];
    load_bias(bias, centers, first);
#pragma unroll
    for (int chunk = 0; chunk < Chunks; chunk++) load_units(b[chunk], units_of(first) + chunk * kChunkUnits);
#pragma unroll 1
    for (uint32_t at = first; at < uint32_t(end); at += step) {
      uint32_t next = at + step < uint32_t(end) ? at + step : at;
      Group scores(bias);
      load_bias(bias, centers, next);
#pragma unroll
      for (int chunk = 0; chunk < Chunks; chunk++) {
        scores.add_chunk(held[chunk], b[chunk]);
        load_units(b[chunk], units_of(next) + chunk * kChunkUnits);
      }
      epilogue(scores, at);
    }
  }

 private:
  uint4 held[Chunks][8];
};

// A band is this many tiles of rows, which one block of ring.cuh takes at once.
constexpr int kBandTiles = 3;

// The centres that one band is scored against, which start at a multiple of kCenterGroup.
struct alignas(8) CenterSpan {
  int first, count;
};

// The centres from first, a multiple of kCenterGroup, up to end. Their groups are dealt round-robin to `splits` workers.
struct CenterRange {
  int64_t first, end, splits;
  const CenterSpan* spans;  // optional, by band, for rows in cells: first and end then count within the band's span

  DEVICE CenterRange of_band(uint32_t band) const {
    if (!spans) return *this;
    CenterSpan span = spans[band];
    return {span.first + int(first), span.first + lesser(int(end), span.count), splits, nullptr};
  }
};

// Which rows and centres a warp takes, when `split` warps share each tile of rows.
struct WarpShare {
  int64_t first_tile, tile;
  int tiles, part;

  DEVICE WarpShare(const Quantized& rows, int split) : tiles(blockDim.x / 32 / split), part(warp_in_block() % split) {
    first_tile = int64_t(blockIdx.x) * tiles;
    tile = lesser(first_tile + warp_in_block() / split, (rows.count - 1) / kTile);  // spare warps repeat the last
  }
};

// Declares one kernel for each main loop, as name_1 to name_4 (by the chunks in a row) and name_wide. ByChunks in gemm.go
// chooses among them.
#define GEMM_KERNELS(name, declare)            \
  declare(name##_1, NarrowMainLoop<1>, 128, 4) \
  declare(name##_2, NarrowMainLoop<2>, 128, 3) \
  declare(name##_3, NarrowMainLoop<3>, 128, 2) \
  declare(name##_4, NarrowMainLoop<4>, 128, 2) \
  declare(name##_wide, WideMainLoop, 256, 1)
