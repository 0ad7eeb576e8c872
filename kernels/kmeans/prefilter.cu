// The prefilter of k-means++: one GEMM that flags the rows that each of a pool of candidate centres might be nearest to, and
// bounds the mass that each would remove.
#include "prefetch.cuh"
#include "seeding.cuh"

template <class MainLoop, int Threads>
DEVICE void prefilter(const QuantizedRows& rows, const Slots& slots, QuantizedCenters pool, int split, const Masses& masses, double scale,
                      Prefiltered found) {
  using Group = typename MainLoop::Group;
  __shared__ float tile_bounds[Threads / 32][kMaxPool];
  __shared__ RowTerms row_terms[Threads / 32][kTile];
  WarpShare share(rows, split);
  MainLoop main_loop(rows, share.tile);
  pool = in_cell(pool, slots.cell(share.tile * kTile));
  ErrorBounds bounds(pool);
  // A warp loads a narrow tile all at once and then only computes, so it asks for the tile of a warp that has yet to start.
  constexpr int kAheadBytes = 4 << 20;
  int tile_bytes = rows.chunks * kChunkUnits * sizeof(uint4);
  if (int64_t later = share.tile + kAheadBytes / tile_bytes; !MainLoop::kSplits && (later + 1) * kTile <= rows.count) {
    warp_prefetch(rows.units + later * rows.chunks * kChunkUnits, tile_bytes);
    warp_prefetch(rows.norms + later * kTile, kTile * sizeof(RowNorms));
    if (!slots.rows) warp_prefetch(masses.nearest + later * kTile, kTile * sizeof(double));
  }
  int tile_in_block = warp_in_block() / split;
#pragma unroll
  for (int place = lane_in_warp(); place < kTile; place += 32)
    row_terms[warp_in_block()][place] = RowTerms::of(share.tile * kTile + place, rows, slots, bounds, masses, scale);
  __syncwarp();
  auto* bytes = reinterpret_cast<uint8_t*>(found.flags + share.tile * kMaxPool) + quad_in_warp();
  main_loop.run(pool, share.part * Group::kGroup, pool.count, split * Group::kGroup, [&](const Group& scores, uint32_t first) {
#pragma unroll
    for (int four = 0; four < Group::kCenters; four += 4) {
      unsigned bits[4] = {};
      float sums[4] = {};
#pragma unroll
      for (int r = 0; r < Group::kRows; r++) {
        RowTerms terms = row_terms[warp_in_block()][8 * r + quad_in_warp()];
#pragma unroll
        for (int i = 0; i < 4; i++) {
          bits[i] |= unsigned(terms.flags(scores.at(r, four + i))) << r;
          sums[i] += terms.gain_bound(scores.at(r, four + i));
        }
      }
#pragma unroll
      for (int i = 0; i < 4; i++) bytes[8 * (first + center_of(four + i))] = bits[i];
      // A transposing reduction over the quads, which leaves quad q with centre q % 4.
      auto trade = [](float even, float odd, int distance) {
        bool upper = threadIdx.x & distance;
        return (upper ? odd : even) + __shfl_xor_sync(kFullMask, upper ? even : odd, distance);
      };
      float low = trade(sums[0], sums[1], 4), high = trade(sums[2], sums[3], 4), sum = trade(low, high, 8);
      sum += __shfl_xor_sync(kFullMask, sum, 16);
      if (quad_in_warp() < 4) tile_bounds[tile_in_block][first + center_of(four + quad_in_warp())] = sum;
    }
  });
  __syncthreads();
  if (threadIdx.x >= pool.count) return;
  float sum = 0;
  for (int tile = 0; tile < share.tiles && (share.first_tile + tile) * kTile < rows.count; tile++) sum += tile_bounds[tile][threadIdx.x];
  found.add_bound(threadIdx.x, sum, kTile);
}

#define PREFILTER_KERNEL(name, MainLoop, threads, blocks)                                                                           \
  KERNEL(name, threads, blocks, QuantizedRows rows, Slots slots, QuantizedCenters pool, int64_t split, Masses masses, double scale, \
         Prefiltered found) {                                                                                                       \
    prefilter<MainLoop, threads>(rows, slots, pool, MainLoop::kSplits ? split : 1, masses, scale, found);                           \
  }
GEMM_KERNELS(prefilter, PREFILTER_KERNEL)
