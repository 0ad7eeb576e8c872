// The first pass of nearest.cu on Hopper's warpgroup products, for many centres.
//
// One warp streams chunks of rows and centres into a ring in shared memory, by plain bulk copies:
// they are packed in the layout that the products read. Three warpgroups each take a tile of rows.
// They start their products in turn, so that the tensor cores stay busy while each digests its scores.
#include "device.cuh"

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#include "doubts.cuh"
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

// Each of the first lanes copies one tile's chunks. Tiles past the end repeat the last.
DEVICE void fill_ring(Ring ring, const PackedRows& rows, const PackedCenters& centers) {
  int lane = lane_in_warp(), chunks = rows.chunks;
  for (int row_tile = blockIdx.x * kRowTiles; row_tile < tiles_of(rows); row_tile += gridDim.x * kRowTiles) {
    for (int center_tile = 0; center_tile < tiles_of(centers); center_tile += kCenterTiles) {
      int tile = lane < kRowTiles ? lesser(row_tile + lane, tiles_of(rows) - 1) : lesser(center_tile + lane - kRowTiles, tiles_of(centers) - 1);
      const uint4* from = (lane < kRowTiles ? rows.units : centers.units) + int64_t(tile) * chunks * kChunkUnits;
#pragma unroll 1
      for (int chunk = 0; chunk < chunks; chunk++, ring.step++, from += kChunkUnits) {
        ring.drained().wait(ring.parity() ^ 1);
        if (lane == 0) ring.filled().arrive_expecting(kStageBytes);
        __syncwarp();
        if (lane < kRowTiles + kCenterTiles) bulk_copy(ring.stage() + lane * kChunkBytes, from, kChunkBytes, ring.filled());
      }
    }
  }
}

using Group = Scores<1, kCenterGroup / 8>;

DEVICE void add_chunks(Group& scores, Ring& ring, int chunks, int tile_in_block) {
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

DEVICE void drain_ring(Ring ring, const PackedRows& rows, const PackedCenters& centers, int* labels, Doubts doubts) {
  int tile_in_block = __shfl_sync(kWholeWarp, threadIdx.x / 128, 0);
  if (tile_in_block == kRowTiles - 1) pass_turn(0);
  for (int row_tile = blockIdx.x * kRowTiles; row_tile < tiles_of(rows); row_tile += gridDim.x * kRowTiles) {
    Lead leads[2];
    for (uint32_t first = 0; first < uint32_t(centers.count); first += kCenterGroup) {
      float2 bias[kCenterGroup / 8];
      load_bias(bias, centers, first);
      Group scores(bias);
      add_chunks(scores, ring, rows.chunks, tile_in_block);
      LeastTwo found[2];
#pragma unroll
      for (int i = 0; i < Group::kCenters; i++) found[0].enter(scores.at(0, i), i), found[1].enter(scores.at(1, i), i);
#pragma unroll
      for (int r = 0; r < 2; r++) leads[r].enter(found[r], first + center_of(found[r].index()));
    }
    // Lanes exchange a row each, so that the even ones conclude the first and the odd ones the second.
    int r = lane_in_quad() % 2;
    Lead lead = r ? leads[1] : leads[0], given = r ? leads[0] : leads[1];
#pragma unroll
    for (int distance = 1; distance < 4; distance *= 2, given = lead) {
      auto take = [&](auto v) { return __shfl_xor_sync(kWholeWarp, v, distance); };
      lead.enter({take(given.scores.least), take(given.scores.second)}, take(given.center));
    }
    int64_t row = int64_t(row_tile + tile_in_block) * kTile + warp_in_block() % 4 * 16 + 8 * r + quad_in_warp();
    if (lane_in_quad() < 2 && row < rows.count)
      doubts.conclude(row, lead, Bounds(centers).rival_limit(rows.norms[row], lead.scores.least), labels);
  }
  if (tile_in_block == 0) await_turn(0);  // which leaves no barrier half met
}

// It takes kStages x kStageBytes + 1024 bytes of dynamic shared memory, and one block a multiprocessor.
KERNEL(lead_hopper, 128 * (kRowTiles + 1), 1, PackedRows rows, PackedCenters centers, int* labels, Doubts doubts) {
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
    if (warp_in_block() == 4 * kRowTiles) fill_ring(ring, rows, centers);
  } else {
    claim_registers<160>();
    drain_ring(ring, rows, centers, labels, doubts);
  }
}
#endif
