// The argmin kernels of argmin.cu for up to 64 centres of up to 64 columns.
#include "../distance/gemm.cuh"
#include "prefetch.cuh"
#include "top2.cuh"

DEVICE uint32_t shift_in_sign(uint32_t bits, float v) { return __funnelshift_l(__float_as_uint(v), bits, 1); }

// A transposing reduction across the quads. Each thread brings eight values, and quad q gets the least of the q-th.
DEVICE float least_across_quads(float (&v)[8]) {
#pragma unroll
  for (int distance = 4, left = 4; left > 0; distance *= 2, left /= 2) {
    bool upper = threadIdx.x & distance;
#pragma unroll
    for (int i = 0; i < left; i++)
      v[i] = fminf(upper ? v[2 * i + 1] : v[2 * i], __shfl_xor_sync(kFullMask, upper ? v[2 * i] : v[2 * i + 1], distance));
  }
  return v[0];
}

// Transposes 8 x 8 bytes across the quads. Quad q gets the q-th byte of each, in the order that quad_of_byte gives.
DEVICE u64 bytes_across_quads(uint32_t low, uint32_t high) {
  uint32_t kept = threadIdx.x & 16 ? high : low, taken = __shfl_xor_sync(kFullMask, threadIdx.x & 16 ? low : high, 16);
  auto trade = [&](int distance, uint32_t lower_bytes, uint32_t upper_bytes) {
    uint32_t own = threadIdx.x & distance ? upper_bytes : lower_bytes, given = __byte_perm(kept, taken, own ^ lower_bytes ^ upper_bytes);
    kept = __byte_perm(kept, taken, own), taken = __shfl_xor_sync(kFullMask, given, distance);
  };
  trade(8, 0x5410, 0x7632), trade(4, 0x6240, 0x7351);
  return kept | u64(taken) << 32;
}

DEVICE int quad_of_byte(unsigned byte) { return quad_in_warp() ^ (byte % 4 * 2 + byte / 4); }

// A tile of centres as the first operand of the product, which leaves the rows' units as the second just as they are loaded.
template <int Chunks>
struct HeldCenters {
  uint32_t fragments[2 * Chunks][4][4];
  float bias[8];

  DEVICE void load(const QuantizedCenters& centers) {
#pragma unroll
    for (int r = 0; r < 8; r++) {
      bias[r] = centers.bias[8 * r + quad_in_warp()];
      // By single words, since those of a wider load would have to be moved into place for every product.
      auto* words = reinterpret_cast<const volatile uint32_t*>(centers.unit(quad_in_warp()) + 32 * r);
#pragma unroll
      for (int i = 0; i < 4 * Chunks; i++) fragments[i / 2][r / 2][r % 2 + i % 2 * 2] = words[i / 4 * 4 * kChunkUnits + i % 4];
    }
  }

  // Score [m][n][i] is for centre 16 m + i / 2 x 8 + quad_in_warp(), and row center_of(2 n + i % 2).
  DEVICE void score(float (&scores)[4][4][4], const uint4 (&rows)[Chunks][4]) const {
#pragma unroll
    for (int i = 0; i < 64; i++) scores[i / 16][i / 4 % 4][i % 4] = bias[i / 16 * 2 + i % 4 / 2];
#pragma unroll
    for (int step = 0; step < 2 * Chunks; step++) {
      uint32_t b[4][2];
#pragma unroll
      for (int n = 0; n < 4; n++) {
        uint4 unit = rows[step / 2][n];
        b[n][0] = step % 2 ? unit.z : unit.x, b[n][1] = step % 2 ? unit.w : unit.y;
      }
      mma_tiles(scores, fragments[step], b);
    }
  }
};

// At this size the epilogue costs more than the GEMM. With one tile of centres, all of a row's scores are in registers at
// once. So it finds the row's limit first, and then keeps one bit for each score: half the work of tracking the top-2.
template <int Chunks>
DEVICE void argmin_few(const QuantizedRows& rows, const Slots& slots, const QuantizedCenters& centers, const float* longest_by_bin, int* labels,
                       AmbiguousRows ambiguous) {
  constexpr int kRows = 32;
  uint32_t count = rows.count, own = center_of(quad_in_warp()), step = threads_in_grid() / 32 * kRows, first = thread_in_grid() / 32 * kRows;
  if (slots.rows) {  // a block then takes consecutive slots, so that it seldom changes cell
    uint32_t share = (count + step - 1) / step * blockDim.x;
    step = blockDim.x, first = blockIdx.x * share + warp_in_block() * kRows, count = lesser(count, (blockIdx.x + 1) * share);
  }
  // The step is a whole number of tiles, so a thread's units are a constant distance apart.
  const uint4* next = rows.units + size_t(first / kTile) * (Chunks * kChunkUnits) + (first % kTile * 4 + unit_in_chunk(quad_in_warp()));
  uint4 units[Chunks][4];
  RowNorms next_norms;
  auto fetch = [&](uint32_t from) {
    if (from >= count) return;
#pragma unroll
    for (int chunk = 0; chunk < Chunks; chunk++) load_units(units[chunk], next + chunk * kChunkUnits);
    next_norms = rows.norms[from + own];
    next += step / kTile * (Chunks * kChunkUnits);
    if (from + step >= count) return;
#pragma unroll
    for (int chunk = 0; chunk < Chunks; chunk++) prefetch(next + chunk * kChunkUnits + 32 * lane_in_quad());
    prefetch(rows.norms + (from + step + own));
  };
  HeldCenters<Chunks> held;
  held.load(centers);
  ErrorBounds bounds = bounds_in_cell(centers, longest_by_bin, 0);
  fetch(first);
  for (int cell = 0; first < count; first += step) {
    if (slots.rows && slots.cell(first) != cell) {
      held.load(in_cell(centers, cell = slots.cell(first)));
      bounds = bounds_in_cell(centers, longest_by_bin, cell);
    }
    int row = first + own < count ? slots.row(first + own) : -1;
    float scores[4][4][4], least[8];
    held.score(scores, units);
    RowNorms norms = next_norms;
    fetch(first + step);

    auto score = [&](int center, int i) { return scores[center / 2][i / 2][center % 2 * 2 + i % 2]; };
#pragma unroll
    for (int i = 0; i < 8; i++) {
      least[i] = score(0, i);
#pragma unroll
      for (int center = 1; center < 8; center++) least[i] = fminf(least[i], score(center, i));
    }
    float limit = bounds.runner_up_limit(norms, least_across_quads(least)) + 0.0f;  // turns -0 into +0, since the sign bit is the result
    uint32_t beyond[2] = {};
#pragma unroll
    for (int i = 7; i >= 0; i--) {
      float its_limit = __shfl_sync(kFullMask, limit, 4 * i + lane_in_quad());
#pragma unroll
      for (int center = 7; center >= 0; center--) beyond[i / 4] = shift_in_sign(beyond[i / 4], its_limit - score(center, i));
    }
    u64 within = ~bytes_across_quads(beyond[0], beyond[1]);

    if (row < 0) continue;
    auto first_of = [](u64 bits) { return unsigned(__ffsll(bits) - 1) % 8 * 8 + quad_of_byte(unsigned(__ffsll(bits) - 1) / 8); };
    labels[row] = first_of(within);
    if (u64 others = within & (within - 1); others & (others - 1))
      ambiguous.add_many(first + own, limit);
    else if (others)
      ambiguous.add_pair(row, first_of(others));
  }
}

#define FEW_PARAMS QuantizedRows rows, Slots slots, QuantizedCenters centers, const float* longest_by_bin, int* labels, AmbiguousRows ambiguous

// The plain kernels are for one cell and no table, and are compiled without the code for those.
#define FEW_KERNELS(chunks, blocks)                                                                                                \
  KERNEL(argmin_few_##chunks, 128, blocks, FEW_PARAMS) { argmin_few<chunks>(rows, Slots{}, centers, nullptr, labels, ambiguous); } \
  KERNEL(argmin_few_cells_##chunks, 128, blocks, FEW_PARAMS) { argmin_few<chunks>(rows, slots, centers, longest_by_bin, labels, ambiguous); }
FEW_KERNELS(1, 3)
FEW_KERNELS(2, 2)
