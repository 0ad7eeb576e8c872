// The two GEMMs of softmax.cu on Hopper: a warp-specialised producer-consumer pipeline, like that of distance/ring.cuh.
//
// A block's task is three tiles of the result down by four across, with a consumer warpgroup for each tile down. Plain bulk
// copies fill the ring buffer, and wgmma reads the same layout either way round: along rows for the scores, and across them
// for the products.
#include "../internal/launch/device.cuh"

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#include "../distance/hopper.cuh"
#include "softmax.cuh"

constexpr int kDown = 3, kAcross = 4, kStages = 8;
constexpr int kOperandBytes = 16 * kChunkUnits, kStageBytes = (kDown + kAcross) * kOperandBytes;  // an operand is 64 by 32 deep

// A position in the ring buffer. Each stage has two mbarriers: filled by the producer, and drained by the consumers.
struct Stages {
  uint32_t memory, barriers;
  uint32_t step = 0;

  DEVICE uint32_t stage() const { return memory + step % kStages * kStageBytes; }
  DEVICE uint32_t parity() const { return step / kStages % 2; }
  DEVICE Barrier filled() const { return {barriers + 8 * (step % kStages)}; }
  DEVICE Barrier drained(uint32_t back = 0) const { return {barriers + 8 * (kStages + (step - back) % kStages)}; }
};

// The first tile of a task each way, its slice of the sum, and whether it needs more than two tiles across.
struct Task {
  int down, across, slice;
  bool wide;
};

// The descriptor of a transposed operand: two pieces of 32 rows by 32 columns, one after the other.
DEVICE uint64_t transposed_at(uint32_t address) {
  constexpr uint64_t kLeadingOffset = uint64_t(0x3fff) << 16;
  return (operand_at(address) & ~kLeadingOffset) | kOperandBytes / 2 >> 4 << 16;
}

template <bool Transposed, int Half>
DEVICE void start_half(float (&sums)[32][4], uint32_t a, uint32_t b) {
  b += Half * 2 * kOperandBytes;
  asm volatile(
      "wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 {"
      "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,"
      "%22,%23,%24,%25,%26,%27,%28,%29,%30,%31,%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,"
      "%44,%45,%46,%47,%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63"
      "}, %64, %65, 1, 1, 1, %66, %66;"
      : THIRTY_TWO(16 * Half), THIRTY_TWO(16 * Half + 8)
      : "l"(Transposed ? transposed_at(a) : operand_at(a)), "l"(Transposed ? transposed_at(b) : operand_at(b)), "n"(int(Transposed)));
}

template <bool Transposed, bool Wide>
DEVICE void consume(float (&sums)[32][4], Stages& ring, int steps, int consumer) {
  constexpr int kStepBytes = Transposed ? 16 * 64 : 32;  // from one 16 terms of the sum to the next
  pin<2>(sums);
#pragma unroll 1
  for (int step = 0; step < steps; step++, ring.step++) {
    ring.filled().wait(ring.parity());
    uint32_t a = ring.stage() + consumer * kOperandBytes, b = ring.stage() + kDown * kOperandBytes;
    begin_products();
#pragma unroll
    for (int offset = 0; offset < 2 * kStepBytes; offset += kStepBytes) {
      start_half<Transposed, 0>(sums, a + offset, b + offset);
      if constexpr (Wide) start_half<Transposed, 1>(sums, a + offset, b + offset);
    }
    commit_products();
    await_products<1>();
    if (step > 0 && lane_in_warp() == 0) ring.drained(1).arrive();
  }
  await_products<0>();
  pin<2>(sums);
  if (lane_in_warp() == 0) ring.drained(1).arrive();
}

// Runs a block's share of the tasks. A task's sum has steps(slice) stages. source(is_down, tile, piece, slice, step) is where a piece of a
// stage comes from, and epilogue(sums, tile down, task) takes a consumer's result. Tiles past the end repeat the last.
template <bool Transposed, class Steps, class Source, class Epilogue>
DEVICE void pipeline(int downs, int acrosses, int slices, Steps steps, Source source, Epilogue epilogue) {
  constexpr int kPieces = Transposed ? 2 : 1, kPieceBytes = kOperandBytes / kPieces;
  extern __shared__ char memory[];
  __shared__ uint64_t barriers[2 * kStages];
  Stages ring{(shared_address(memory) + 1023) / 1024 * 1024, shared_address(barriers)};
  if (threadIdx.x == 0) {
    for (Stages each = ring; each.step < kStages; each.step++) each.filled().init(1), each.drained().init(4 * kDown);
    publish_barriers();
  }
  __syncthreads();
  auto each_task = [&](auto visit) {
    uint32_t bands = (downs + kDown - 1) / kDown, groups = (acrosses + kAcross - 1) / kAcross;
#pragma unroll 1
    for (uint32_t i = blockIdx.x; i < bands * groups * slices; i += gridDim.x) {
      int across = i % groups * kAcross;
      visit(Task{int(i / groups % bands * kDown), across, int(i / groups / bands), acrosses - across > 2});
    }
  };
  if (warp_in_block() >= 4 * kDown) {
    shed_registers<32>();
    if (warp_in_block() == 4 * kDown) {
      each_task([&](Task task) {
        int lane = lane_in_warp(), operand = lane / kPieces, operands = kDown + (task.wide ? 4 : 2), count = steps(task.slice);
        int tile = operand < kDown ? lesser(task.down + operand, downs - 1) : lesser(task.across + operand - kDown, acrosses - 1);
#pragma unroll 1
        for (int step = 0; step < count; step++, ring.step++) {
          const uint4* from = source(operand < kDown, tile, lane % kPieces, task.slice, step);
          ring.drained().wait(ring.parity() ^ 1);
          if (lane == 0) ring.filled().arrive_expecting(operands * kOperandBytes);
          __syncwarp();
          if (operand < operands) bulk_copy(ring.stage() + lane * kPieceBytes, from, kPieceBytes, ring.filled());
        }
      });
    }
  } else {
    claim_registers<160>();
    int consumer = __shfl_sync(kFullMask, threadIdx.x / 128, 0);
    each_task([&](Task task) {
      float sums[32][4] = {};
      if (task.wide)
        consume<Transposed, true>(sums, ring, steps(task.slice), consumer);
      else
        consume<Transposed, false>(sums, ring, steps(task.slice), consumer);
      if (task.down + consumer < downs) epilogue(sums, task.down + consumer, task);
    });
  }
}

// A consumer thread has this row of its tile, and the one eight further.
DEVICE int first_row_in_tile() { return warp_in_block() % 4 * 16 + quad_in_warp(); }

KERNEL(softmax_scores_hopper, 128 * (kDown + 1), 1, Halves x, HalfModel model, int64_t split, SoftmaxBlock block) {
  int chunks = x.chunks, first = split ? 0 : chunks;
  pipeline<false>(
      block.row_tiles, model.tiles, 1, [&](int) { return 2 * chunks - first; },
      [&](bool is_row, int tile, int, int, int step) {
        int chunk = first + step;
        return is_row ? x.at(tile, chunk < chunks ? chunk : chunk - chunks, 0, 0) : model.at(tile, chunk, 0, 0);
      },
      [&](const float(&sums)[32][4], int row_tile, Task task) {
        int labels[2];
#pragma unroll
        for (int r = 0; r < 2; r++) labels[r] = block.label(int64_t(row_tile) * kSide + first_row_in_tile() + 8 * r);
#pragma unroll
        for (int tile = 0; tile < kAcross; tile++) {
          if (task.across + tile >= model.tiles) break;
#pragma unroll
          for (int r = 0; r < 2; r++)
            exponentiate(block, model, row_tile, first_row_in_tile() + 8 * r, task.across + tile, labels[r],
                         [&](int i) { return sums[8 * tile + i / 2][2 * r + i % 2]; });
        }
      });
}

KERNEL(softmax_products_hopper, 128 * (kDown + 1), 1, Halves x, Halves terms, int64_t row_tiles, SlicedProduct out) {
  auto first_tile = [&](int slice) { return int(uint32_t(slice) * uint32_t(row_tiles) / uint32_t(out.slices)); };
  pipeline<true>(
      out.col_tiles, out.term_tiles, out.slices, [&](int slice) { return 2 * (first_tile(slice + 1) - first_tile(slice)); },
      [&](bool is_col, int tile, int piece, int slice, int step) {
        return (is_col ? x : terms).at(first_tile(slice) + step / 2, 2 * tile + piece, step % 2 * 32, 0);
      },
      [&](const float(&sums)[32][4], int col_tile, Task task) {
#pragma unroll
        for (int n = 0; n < 32; n++) {
          if (task.across + n / 8 >= out.term_tiles) break;
#pragma unroll
          for (int i = 0; i < 4; i++)
            *out.at(task.slice, task.across * kSide + 8 * n + 2 * lane_in_quad() + i % 2, col_tile * kSide + first_row_in_tile() + i / 2 * 8) = sums[n][i];
        }
      });
}
#endif
