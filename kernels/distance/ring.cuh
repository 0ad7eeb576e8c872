// The GEMM main loop of gemm.cuh for many centres on Hopper: a warp-specialised producer-consumer pipeline.
//
// The producer warp streams chunks of rows and centres into a ring buffer in shared memory. Plain bulk copies do, since
// the quantised layout is the one that wgmma reads. Three consumer warpgroups each take a tile of rows. They start their
// products in turn (ping-pong scheduling), so that the tensor cores stay busy while each runs its epilogue.
#pragma once

#include "gemm.cuh"
#include "hopper.cuh"

constexpr int kRowTiles = kBandTiles, kCenterTiles = kCenterGroup / kTile, kStages = 8;
constexpr int kChunkBytes = 16 * kChunkUnits, kStageBytes = (kRowTiles + kCenterTiles) * kChunkBytes;

// A position in the ring buffer. Each stage has two mbarriers: filled by the producer, and drained by the consumers.
struct Ring {
  uint32_t stages, barriers;
  uint32_t step = 0;

  DEVICE uint32_t stage() const { return stages + step % kStages * kStageBytes; }
  DEVICE uint32_t parity() const { return step / kStages % 2; }
  DEVICE Barrier filled() const { return {barriers + 8 * (step % kStages)}; }
  DEVICE Barrier drained(uint32_t back = 0) const { return {barriers + 8 * (kStages + (step - back) % kStages)}; }
};

DEVICE int tiles_of(const Quantized& quantized) { return ceil_div(quantized.count, kTile); }

// Gives a persistent block its tasks: each is kRowTiles tiles of rows, and one split of the range of centres.
template <class Visit>
DEVICE void each_task(const Quantized& rows, const CenterRange& range, Visit visit) {
  uint32_t bands = (tiles_of(rows) + kRowTiles - 1) / kRowTiles;
  for (uint32_t task = blockIdx.x; task < bands * uint32_t(range.splits); task += gridDim.x)
    visit(task % bands * kRowTiles, task / bands, range.of_band(task % bands));
}

template <class Visit>
DEVICE void each_group(const CenterRange& range, uint32_t split, Visit visit) {
#pragma unroll 1
  for (uint32_t first = range.first + split * kCenterGroup; first < uint32_t(range.end); first += range.splits * kCenterGroup) visit(first);
}

// The producer. Each of the first lanes copies one tile's chunks. Tiles past the end repeat the last.
template <int Halves>
DEVICE void fill_ring(Ring ring, const QuantizedRows& rows, const QuantizedCenters& centers, const CenterRange& range) {
  constexpr int kCopied = kRowTiles + kCenterTiles / 2 * Halves;
  int lane = lane_in_warp(), chunks = rows.chunks, last = tiles_of(lane < kRowTiles ? Quantized(rows) : Quantized(centers)) - 1;
  each_task(rows, range, [&](int row_tile, int split, const CenterRange& range) {
    // If the chunks of a row divide the stages, a stage always holds the same chunk of the rows, which is copied only once.
    uint32_t rows_until = kStages % chunks == 0 ? ring.step + kStages : ~0u;
    each_group(range, split, [&](uint32_t first) {
      int tile = lesser<int>(lane < kRowTiles ? row_tile + lane : first / kTile + lane - kRowTiles, last);
      const uint4* from = (lane < kRowTiles ? rows.units : centers.units) + int64_t(tile) * chunks * kChunkUnits;
#pragma unroll 1
      for (int chunk = 0; chunk < chunks; chunk++, ring.step++, from += kChunkUnits) {
        int skipped = ring.step < rows_until ? 0 : kRowTiles;
        ring.drained().wait(ring.parity() ^ 1);
        if (lane == 0) ring.filled().arrive_expecting((kCopied - skipped) * kChunkBytes);
        __syncwarp();
        if (lane >= skipped && lane < kCopied) bulk_copy(ring.stage() + lane * kChunkBytes, from, kChunkBytes, ring.filled());
      }
    });
  });
}

using RingGroup = Scores<1, kCenterGroup / 8>;

// A consumer's products over all the chunks, for one group of centres.
template <int Halves>
DEVICE void add_chunks(RingGroup& scores, Ring& ring, int chunks, int tile_in_block) {
  constexpr int kHeadStart = 3;  // chunks that a warpgroup starts before the next may; all three must fit in the ring together
  pin<Halves>(scores.v[0]);
  await_turn(tile_in_block);
#pragma unroll 1
  for (int chunk = 0; chunk < chunks; chunk++, ring.step++) {
    ring.filled().wait(ring.parity());
    uint32_t a = ring.stage() + tile_in_block * kChunkBytes, b = ring.stage() + kRowTiles * kChunkBytes;
    begin_products();
#pragma unroll
    for (int offset = 0; offset < 64; offset += 32) {
      start_product<0>(scores.v[0], operand_at(a + offset), operand_at(b + offset));
      if (Halves == 2) start_product<1>(scores.v[0], operand_at(a + offset), operand_at(b + 2 * kChunkBytes + offset));
    }
    commit_products();
    if (chunk + 1 == lesser(chunks, kHeadStart)) pass_turn((tile_in_block + 1) % kRowTiles);
    await_products<1>();
    if (chunk > 0 && lane_in_warp() == 0) ring.drained(1).arrive();
  }
  await_products<0>();
  pin<Halves>(scores.v[0]);
  if (lane_in_warp() == 0) ring.drained(1).arrive();
}

// Calls work(row, split, main_loop) for each task of each consumer thread, whose rows are row and row + 8.
// work calls main_loop(epilogue) once, which calls epilogue(scores, first centre) for each group of centres.
// With one half, only the first half of each group is scored.
template <int Halves = 2, class Work>
DEVICE void ring_main_loop(const QuantizedRows& rows, const QuantizedCenters& centers, const CenterRange& range, Work work) {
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
    if (warp_in_block() == 4 * kRowTiles) fill_ring<Halves>(ring, rows, centers, range);
  } else {
    claim_registers<160>();
    int tile_in_block = __shfl_sync(kFullMask, threadIdx.x / 128, 0);
    if (tile_in_block == kRowTiles - 1) pass_turn(0);
    each_task(rows, range, [&](int row_tile, int split, const CenterRange& range) {
      work(int64_t(row_tile + tile_in_block) * kTile + warp_in_block() % 4 * 16 + quad_in_warp(), split, [&](auto epilogue) {
        each_group(range, split, [&](uint32_t first) {
          float2 bias[kCenterGroup / 8];
          load_bias(bias, centers, first);
          RingGroup scores(bias);
          add_chunks<Halves>(scores, ring, rows.chunks, tile_in_block);
          epilogue(scores, first);
        });
      });
    });
    if (tile_in_block == 0) await_turn(0);  // takes the last turn that was passed, so that no barrier is left pending
  }
}

// Declares a kernel that calls ring_main_loop. RingGrid in gemm.go gives its launch shape.
#define RING_KERNEL(name, ...) KERNEL(name, 128 * (kRowTiles + 1), 1, __VA_ARGS__)
