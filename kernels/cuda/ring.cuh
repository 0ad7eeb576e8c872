// The sweep of sweep.cuh on Hopper's warpgroup products, for many centres.
//
// One warp streams chunks of rows and centres into a ring in shared memory, by plain bulk copies:
// they are packed in the layout that the products read. Three warpgroups each take a tile of rows.
// They start their products in turn, so that the tensor cores stay busy while each digests its scores.
#pragma once

#include "hopper.cuh"
#include "sweep.cuh"

constexpr int kRowTiles = 3, kCenterTiles = kCenterGroup / kTile, kStages = 8;
constexpr int kChunkBytes = 16 * kChunkUnits, kStageBytes = (kRowTiles + kCenterTiles) * kChunkBytes;

// A position in the ring.
struct Ring {
  uint32_t stages, barriers;
  uint32_t step = 0;

  DEVICE uint32_t stage() const { return stages + step % kStages * kStageBytes; }
  DEVICE uint32_t parity() const { return step / kStages % 2; }
  DEVICE Barrier filled() const { return {barriers + 8 * (step % kStages)}; }
  DEVICE Barrier drained(uint32_t back = 0) const { return {barriers + 8 * (kStages + (step - back) % kStages)}; }
};

DEVICE int tiles_of(const Packed& packed) { return ceil_div(packed.count, kTile); }

// Gives the block its tasks: each is kRowTiles tiles of rows, and one split of the span.
template <class Visit>
DEVICE void each_task(const Packed& rows, const Span& span, Visit visit) {
  uint32_t bands = (tiles_of(rows) + kRowTiles - 1) / kRowTiles;
  for (uint32_t task = blockIdx.x; task < bands * uint32_t(span.splits); task += gridDim.x) visit(task % bands * kRowTiles, task / bands);
}

template <class Visit>
DEVICE void each_group(const Span& span, uint32_t split, Visit visit) {
#pragma unroll 1
  for (uint32_t first = span.first + split * kCenterGroup; first < uint32_t(span.end); first += span.splits * kCenterGroup) visit(first);
}

// Each of the first lanes copies one tile's chunks. Tiles past the end repeat the last.
DEVICE void fill_ring(Ring ring, const PackedRows& rows, const PackedCenters& centers, const Span& span) {
  int lane = lane_in_warp(), chunks = rows.chunks, last = tiles_of(lane < kRowTiles ? Packed(rows) : Packed(centers)) - 1;
  each_task(rows, span, [&](int row_tile, int split) {
    // Where the chunks divide the ring, each stage keeps its chunk of the rows after one turn.
    uint32_t rows_until = kStages % chunks == 0 ? ring.step + kStages : ~0u;
    each_group(span, split, [&](uint32_t first) {
      int tile = lesser<int>(lane < kRowTiles ? row_tile + lane : first / kTile + lane - kRowTiles, last);
      const uint4* from = (lane < kRowTiles ? rows.units : centers.units) + int64_t(tile) * chunks * kChunkUnits;
#pragma unroll 1
      for (int chunk = 0; chunk < chunks; chunk++, ring.step++, from += kChunkUnits) {
        int skipped = ring.step < rows_until ? 0 : kRowTiles;
        ring.drained().wait(ring.parity() ^ 1);
        if (lane == 0) ring.filled().arrive_expecting(kStageBytes - skipped * kChunkBytes);
        __syncwarp();
        if (lane >= skipped && lane < kRowTiles + kCenterTiles) bulk_copy(ring.stage() + lane * kChunkBytes, from, kChunkBytes, ring.filled());
      }
    });
  });
}

using RingGroup = Scores<1, kCenterGroup / 8>;

DEVICE void add_chunks(RingGroup& scores, Ring& ring, int chunks, int tile_in_block) {
  constexpr int kHeadStart = 3;  // chunks; the three must fit in the ring together
  pin(scores.v[0]);
  await_turn(tile_in_block);
#pragma unroll 1
  for (int chunk = 0; chunk < chunks; chunk++, ring.step++) {
    ring.filled().wait(ring.parity());
    uint32_t a = ring.stage() + tile_in_block * kChunkBytes, b = ring.stage() + kRowTiles * kChunkBytes;
    begin_products();
#pragma unroll
    for (int offset = 0; offset < 64; offset += 32) {
      start_product<0>(scores.v[0], operand_at(a + offset), operand_at(b + offset));
      start_product<1>(scores.v[0], operand_at(a + offset), operand_at(b + 2 * kChunkBytes + offset));
    }
    commit_products();
    if (chunk + 1 == lesser(chunks, kHeadStart)) pass_turn((tile_in_block + 1) % kRowTiles);
    await_products<1>();
    if (chunk > 0 && lane_in_warp() == 0) ring.drained(1).arrive();
  }
  await_products<0>();
  pin(scores.v[0]);
  if (lane_in_warp() == 0) ring.drained(1).arrive();
}

// Calls work(row, split, sweep) for each task of each scoring thread, whose rows are row and row + 8.
// work calls sweep(digest) once, which calls digest(scores, first centre) for each group.
template <class Work>
DEVICE void sweep_through_ring(const PackedRows& rows, const PackedCenters& centers, const Span& span, Work work) {
  extern __shared__ char stages[];
  __shared__ uint64_t barriers[2 * kStages];
  Ring ring{(shared_address(stages) + 1023) / 1024 * 1024, shared_address(barriers)};
  if (threadIdx.x == 0) {
    for (Ring each = ring; each.step < kStages; each.step++) each.filled().init(1), each.drained().init(4 * kRowTiles);
    publish_barriers();
  }
  __syncthreads();
  if (warp_in_block() >= 4 * kRowTiles) {
    shed_registers<32>();
    if (warp_in_block() == 4 * kRowTiles) fill_ring(ring, rows, centers, span);
  } else {
    claim_registers<160>();
    int tile_in_block = __shfl_sync(kWholeWarp, threadIdx.x / 128, 0);
    if (tile_in_block == kRowTiles - 1) pass_turn(0);
    each_task(rows, span, [&](int row_tile, int split) {
      work(int64_t(row_tile + tile_in_block) * kTile + warp_in_block() % 4 * 16 + quad_in_warp(), split, [&](auto digest) {
        each_group(span, split, [&](uint32_t first) {
          float2 bias[kCenterGroup / 8];
          load_bias(bias, centers, first);
          RingGroup scores(bias);
          add_chunks(scores, ring, rows.chunks, tile_in_block);
          digest(scores, first);
        });
      });
    });
    if (tile_in_block == 0) await_turn(0);  // which leaves no barrier half met
  }
}

// It takes kStages x kStageBytes + 1024 bytes of dynamic shared memory, and one block a multiprocessor.
#define RING_KERNEL(name, ...) KERNEL(name, 128 * (kRowTiles + 1), 1, __VA_ARGS__)
