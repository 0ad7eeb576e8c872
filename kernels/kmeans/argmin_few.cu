// The argmin kernels of argmin.cu for up to 64 centres of up to 64 columns.
#include "../distance/gemm.cuh"
#include "top2.cuh"

DEVICE uint32_t shift_in_sign(uint32_t bits, float v) { return __funnelshift_l(__float_as_uint(v), bits, 1); }

// A transposing reduction. Each thread of a quad brings a value for each of four rows. Thread r gets the four values of
// row r, joined in the order of the threads.
template <class T, class Near, class Far>
DEVICE auto join_in_quad(const T (&v)[4], Near join_near, Far join_far) {
  auto trade = [](auto even, auto odd, int distance, auto join) {
    bool upper = threadIdx.x & distance;
    auto given = __shfl_xor_sync(kFullMask, upper ? even : odd, distance);
    return join(upper ? given : even, upper ? odd : given);
  };
  auto low = trade(v[0], v[1], 1, join_near), high = trade(v[2], v[3], 1, join_near);
  return trade(low, high, 2, join_far);
}

// At this size the epilogue costs more than the GEMM. With one tile of centres, all of a row's scores are in registers at
// once. So it finds the row's limit first, and then keeps one bit for each score: half the work of tracking the top-2.
template <int Chunks>
DEVICE void argmin_few(const QuantizedRows& rows, const QuantizedCenters& centers, int* labels, AmbiguousRows ambiguous) {
  using Group = Scores<2, 8>;
  constexpr int kRows = 8 * Group::kRows;
  float2 bias[8];
  uint4 b[Chunks][8], a[Chunks][Group::kRows];
  RowNorms next_norms;
  load_bias(bias, centers, 0);
#pragma unroll
  for (int chunk = 0; chunk < Chunks; chunk++) load_units(b[chunk], centers.unit(quad_in_warp()) + chunk * kChunkUnits);
  uint32_t count = rows.count, own = 8 * lane_in_quad() + quad_in_warp(), step = threads_in_grid() / 32 * kRows;
  auto fetch = [&](uint32_t first) {
    if (first >= count) return;
    const uint4* units = rows.units + size_t(first / kTile) * (Chunks * kChunkUnits) + (first % kTile * 4 + unit_in_chunk(quad_in_warp()));
#pragma unroll
    for (int chunk = 0; chunk < Chunks; chunk++) load_units(a[chunk], units + chunk * kChunkUnits);
    next_norms = rows.norms[first + own];
  };
  ErrorBounds bounds(centers);
  fetch(thread_in_grid() / 32 * kRows);
  for (uint32_t first = thread_in_grid() / 32 * kRows; first < count; first += step) {
    Group scores(bias);
#pragma unroll
    for (int chunk = 0; chunk < Chunks; chunk++) scores.add_chunk(a[chunk], b[chunk]);
    RowNorms norms = next_norms;
    fetch(first + step);

    float least[4];
    uint32_t beyond[4] = {};
#pragma unroll
    for (int r = 0; r < 4; r++) {
      least[r] = scores.at(r, 0);
#pragma unroll
      for (int i = 1; i < Group::kCenters; i++) least[r] = fminf(least[r], scores.at(r, i));
    }
    auto smaller = [](float x, float y) { return fminf(x, y); };
    float limit = bounds.runner_up_limit(norms, join_in_quad(least, smaller, smaller));
#pragma unroll
    for (int r = 0; r < 4; r++) {
      float its_limit = __shfl_sync(kFullMask, limit, 4 * quad_in_warp() + r) + 0.0f;  // turns -0 into +0, since the sign bit is the result
#pragma unroll
      for (int i = Group::kCenters - 1; i >= 0; i--) beyond[r] = shift_in_sign(beyond[r], its_limit - scores.at(r, i));
    }
    u64 within = ~join_in_quad(beyond, [](uint32_t x, uint32_t y) { return x | y << 16; }, [](uint32_t x, uint32_t y) { return x | u64(y) << 32; });

    if (first + own >= count) continue;
    auto first_of = [](u64 bits) { return center_of(unsigned(__ffsll(bits) - 1) % 16, unsigned(__ffsll(bits) - 1) / 16); };
    labels[first + own] = first_of(within);
    if (u64 others = within & (within - 1); others & (others - 1))
      ambiguous.add_many(first + own, limit);
    else if (others)
      ambiguous.add_pair(first + own, first_of(others));
  }
}

KERNEL(argmin_few_1, 128, 3, QuantizedRows rows, QuantizedCenters centers, int* labels, AmbiguousRows ambiguous) { argmin_few<1>(rows, centers, labels, ambiguous); }
KERNEL(argmin_few_2, 128, 2, QuantizedRows rows, QuantizedCenters centers, int* labels, AmbiguousRows ambiguous) { argmin_few<2>(rows, centers, labels, ambiguous); }
