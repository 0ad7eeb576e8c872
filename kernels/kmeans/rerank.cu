// Labels the rows that the argmin kernels left ambiguous, by measuring their candidates in float64. Most have just two. Those
// that have more are scored again, to find them all.
#include "../distance/gemm.cuh"
#include "../internal/input/rows.cuh"
#include "top2.cuh"

// Re-ranks the rows that have two candidates, with the blocks from first_block on. A warp takes four rows at a time, with
// a quad for each candidate.
DEVICE void rerank_pairs(const Rows& rows, const double* centers, const AmbiguousRows& ambiguous, int* labels, int first_block) {
  int64_t count = ambiguous.counts[1], skipped = int64_t(first_block) * blockDim.x;
  if (thread_in_grid() < skipped) return;
  for (int64_t first = (thread_in_grid() - skipped) / 32 * 4; first < count; first += (threads_in_grid() - skipped) / 8) {
    int64_t number = first + quad_in_warp() / 2;
    bool in_range = number < count;
    AmbiguousRow pair = in_range ? ambiguous.pair(number) : AmbiguousRow{};
    int center = !in_range ? 0 : quad_in_warp() % 2 ? pair.runner_up : labels[pair.row];
    double distance = rows.distance(in_range ? pair.row : rows.count, centers, center), other = __shfl_xor_sync(kFullMask, distance, 4);
    int other_center = __shfl_xor_sync(kFullMask, center, 4);
    if (in_range && lane_in_quad() == 0 && (distance < other || (distance == other && center < other_center))) labels[pair.row] = center;
  }
}

using Group = Scores<2, 4>;
constexpr int kBatchRows = 8 * Group::kRows, kNoCell = 1 << 30, kNoCenter = 0x7fffffff;

// Rows::distance for rows of up to four columns, which one thread can measure by itself.
DEVICE double short_distance(const Rows& rows, int64_t row, const double* center) {
  double squares[4];
#pragma unroll
  for (int i = 0; i < 4; i++) {
    double difference = i < rows.cols ? rows.at(row * rows.cols + i) - center[i] : 0;
    squares[i] = __dmul_rn(difference, difference);
  }
  return (squares[0] + squares[1]) + (squares[2] + squares[3]);
}

// A warp's shared memory: the pairs of a row and a centre that it has yet to measure, and each row's nearest so far. Rows
// differ widely in their candidates, and the queue keeps all the quads busy nonetheless.
struct PairQueue {
  static constexpr int kFull = 256, kSpan = 65536 / kBatchRows;

  uint16_t pairs[kFull + kBatchRows * Group::kGroup];  // kBatchRows x a centre's place in a span of kSpan + the row's in the batch
  u64 distances[kBatchRows];                           // as bits, which order as the distances do
  int centers[kBatchRows], rows[kBatchRows];
};

// Empties the queue, whose centres count from first_center.
static DEVICE_CALL void measure_queued(PairQueue& queue, int queued, Rows rows, const double* centers, int first_center) {
  __syncwarp();
  for (int first = 0; first < queued; first += 32) {
    int own = first + 8 * lane_in_quad() + quad_in_warp(), pair = queue.pairs[lesser(own, queued - 1)];
    int place = pair % kBatchRows, row = queue.rows[place], center = first_center + pair / kBatchRows;
    double distance = 0;
    if (rows.cols <= 4) distance = short_distance(rows, row, centers + center * rows.cols);
    for (int i = 0; rows.cols > 4 && i < 4 && first + 8 * i < queued; i++) {
      int lane = 4 * quad_in_warp() + i;
      double measured = rows.distance(__shfl_sync(kFullMask, row, lane), centers, __shfl_sync(kFullMask, center, lane));
      if (i == lane_in_quad()) distance = measured;
    }
    // The least distance first, and then the least centre at that distance.
    u64 bits = __double_as_longlong(distance);
    bool nearer = own < queued && bits < queue.distances[place];
    __syncwarp();
    if (nearer) atomicMin(&queue.distances[place], bits), atomicMax(&queue.centers[place], kNoCenter);
    __syncwarp();
    if (own < queued && bits == queue.distances[place]) atomicMin(&queue.centers[place], center);
    __syncwarp();
  }
}

// A warp's batch of rows that have many candidates. Each quad holds four of them.
struct Batch {
  int slot[Group::kRows], cell[Group::kRows];
  float limit[Group::kRows];

  // The list fills roughly in the order of the slots, so a batch has few cells.
  DEVICE int cell_after(int previous) const {
    int next = kNoCell;
#pragma unroll
    for (int r = 0; r < Group::kRows; r++) next = cell[r] > previous ? lesser(next, cell[r]) : next;
    return warp_reduce<32>(next, [](int a, int b) { return lesser(a, b); });
  }

  // Scores the rows of one cell against a group of centres. Bit kCenters r + i is set if this thread's centre i is
  // within the limit of its row r.
  DEVICE unsigned within_limits(const QuantizedRows& rows, const QuantizedCenters& centers, int now, int first) const {
    auto load_rows = [&](uint4(&to)[Group::kRows], int64_t chunk) {
#pragma unroll
      for (int r = 0; r < Group::kRows; r++) to[r] = __ldg(rows.unit(uint32_t(slot[r])) + chunk * kChunkUnits);
    };
    Group scores = score_group<2, 4>(load_rows, in_cell(centers, now), first);
    unsigned bits = 0, present = 0;
#pragma unroll
    for (int i = 0; i < Group::kCenters; i++) present |= unsigned(first + center_of(i) < int(centers.count)) << i;
#pragma unroll
    for (int r = 0; r < Group::kRows; r++) {
      unsigned own = 0;
#pragma unroll
      for (int i = 0; i < Group::kCenters; i++) own |= unsigned(!(scores.at(r, i) > limit[r])) << i;
      if (cell[r] == now) bits |= (own & present) << r * Group::kCenters;
    }
    return bits;
  }
};

// Batches are usually too few to fill the device, so that latency is what counts: they are made shorter, and a block's warps share
// the centres of one. Where ties make them many, each warp takes its own.
constexpr int kRerankWarps = 8;
KERNEL(rerank, 32 * kRerankWarps, 2, Rows rows, QuantizedRows quantized, Slots slots, const double* exact_centers, QuantizedCenters centers,
       AmbiguousRows ambiguous, int* labels) {
  __shared__ PairQueue queues[kRerankWarps];
  PairQueue& queue = queues[warp_in_block()];
  int64_t count = ambiguous.counts[0];
  int batch_rows = lesser<int64_t>(1 + 2 * count / gridDim.x, kBatchRows), parts = 1;
  while (parts < kRerankWarps && parts * Group::kGroup < centers.count && 2 * parts * count <= threads_in_grid() / 32 * batch_rows) parts *= 2;
  int share = ceil_div(centers.count, parts * Group::kGroup) * Group::kGroup, block_rows = kRerankWarps / parts * batch_rows;
  int begin = warp_in_block() % parts * share, end = lesser<int64_t>(begin + share, centers.count);

  // If enough blocks have no batch, they take all the pairs.
  int64_t busy = ceil_div(count, block_rows);
  rerank_pairs(rows, exact_centers, ambiguous, labels, 2 * busy <= gridDim.x ? busy : 0);

  for (int64_t base = int64_t(blockIdx.x) * block_rows; base < count; base += int64_t(gridDim.x) * block_rows) {
    int64_t number = base + warp_in_block() / parts * batch_rows + lane_in_warp();
    bool in_batch = lane_in_warp() < batch_rows && number < count;
    AmbiguousRow entry = ambiguous.list[in_batch ? number : base];
    int row = slots.row(entry.row), cell = in_batch ? slots.cell(entry.row) : kNoCell;
    queue.rows[lane_in_warp()] = row, queue.distances[lane_in_warp()] = ~0ull, queue.centers[lane_in_warp()] = 0;
    Batch batch;
#pragma unroll
    for (int r = 0; r < Group::kRows; r++) {
      auto take = [&](auto v) { return __shfl_sync(kFullMask, v, 8 * r + quad_in_warp()); };
      batch.slot[r] = take(entry.row), batch.limit[r] = take(entry.limit), batch.cell[r] = take(cell);
    }
    for (int span = begin; span < end; span += PairQueue::kSpan) {
      int queued = 0;
      for (int now = batch.cell_after(-1); now != kNoCell; now = batch.cell_after(now)) {
        for (int first = span; first < lesser(end, span + PairQueue::kSpan); first += Group::kGroup) {
          unsigned bits = batch.within_limits(quantized, centers, now, first);
          if (!__any_sync(kFullMask, bits != 0)) continue;
          int at = queued + warp_exclusive_sum(__popc(bits));
          for (; bits != 0; bits &= bits - 1) {
            int bit = __ffsll(bits) - 1;
            queue.pairs[at++] = (first - span + center_of(bit % Group::kCenters)) * kBatchRows + bit / Group::kCenters * 8 + quad_in_warp();
          }
          if (queued = __shfl_sync(kFullMask, at, 31); queued >= PairQueue::kFull) measure_queued(queue, queued, rows, exact_centers, span), queued = 0;
        }
      }
      measure_queued(queue, queued, rows, exact_centers, span);
    }
    __syncthreads();
    if (warp_in_block() % parts == 0 && in_batch) {
      const PairQueue* winner = &queue;
      for (const PairQueue* other = winner + 1; other < &queue + parts; other++)
        if (other->distances[lane_in_warp()] < winner->distances[lane_in_warp()]) winner = other;
      labels[row] = winner->centers[lane_in_warp()];
    }
    __syncthreads();
  }
}
