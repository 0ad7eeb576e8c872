// Scores the members of the lists that a batch of queries probes. The probes are sorted by list, so that each list is one
// matrix product, and its codes are read once for 64 queries.
#include "mma_int8.cuh"
#include "probes.cuh"

constexpr int kPanelPairs = 64;

// A pair is a probe in the order of the lists. Each list's start at a multiple of 8.
struct alignas(16) Pair {
  float step, bias;
  int64_t first_tile;  // among the scores of all the queries
};

// A panel is up to 64 of one list's pairs: the work of one block.
struct alignas(16) Panel {
  int first_pair, pairs, first_tile, tiles;
};

struct Pairs {
  Codes codes;
  void *pairs, *panels;
  int* starts;  // of each list's pairs, and then the number of panels
};

// Makes each query probe every list.
KERNEL(ivf_probe_all, 256, 1, Level level, Probes probes, int64_t queries) {
  grid_stride(queries * level.lists, [&](int64_t i) {
    int query = unsigned(i) / unsigned(level.lists), list = i - query * level.lists;
    probes.of(query, list) = {list, query, level.first_tiles[list], 0};
    if (list == 0) probes.counts[2 * query] = level.lists;
    if (query == 0) probes.totals[list] = queries;
  });
}

// One block gives each list its pairs and panels, by a prefix sum of both at once.
KERNEL(ivf_place_pairs, 1024, 1, Level level, Probes probes, Pairs pairs) {
  __shared__ u64 of_warps[32];
  int each = ceil_div(level.lists, blockDim.x), first = threadIdx.x * each, end = lesser<int>(first + each, level.lists);
  auto room = [](unsigned count) { return u64((count + kPanelPairs - 1) / kPanelPairs) << 32 | (count + 7) / 8 * 8; };
  u64 own = 0;
  for (int list = first; list < end; list++) own += room(probes.totals[list]);
  u64 before = warp_exclusive_sum(own);
  if (lane_in_warp() == 31) of_warps[warp_in_block()] = before + own;
  __syncthreads();
  before += warp_sum<32>(lane_in_warp() < warp_in_block() ? of_warps[lane_in_warp()] : 0);
  for (int list = first; list < end; list++) {
    int count = probes.totals[list];
    if (count == 0) continue;
    Panel* panel = static_cast<Panel*>(pairs.panels) + (before >> 32);
    int first_tile = level.first_tiles[list], tiles = level.first_tiles[list + 1] - first_tile;
    for (int done = 0; done < count; done += kPanelPairs) *panel++ = {int(before) + done, lesser(count - done, kPanelPairs), first_tile, tiles};
    pairs.starts[list] = int(before), probes.totals[list] = 0, before += room(count);
  }
  if (threadIdx.x == blockDim.x - 1) pairs.starts[level.lists] = before >> 32;
}

// The warps of query blockIdx.x quantise its residual from each list that it probes.
KERNEL(ivf_quantize_pairs, 128, 8, Level level, Probes probes, const float* embedded, Pairs pairs) {
  int64_t query = blockIdx.x, dim = level.codes.chunks * kChunkCodes;
  int warps = blockDim.x / 32, count = probes.counts[2 * query];
  for (int i = blockIdx.y * warps + warp_in_block(); i < count; i += gridDim.y * warps) {
    Probe probe = probes.of(query, i);
    int pair = pairs.starts[probe.list] + probe.rank;
    float2 terms = quantize(pairs.codes, pair, embedded + query * dim, level.is_inner_product ? nullptr : level.centers + probe.list * dim);
    if (level.is_inner_product)
      terms.y = probe.bias;
    else
      terms.x *= 2;
    if (lane_in_warp() == 0) static_cast<Pair*>(pairs.pairs)[pair] = {terms.x, terms.y, query * probes.max_tiles + probe.first_tile};
  }
}

// This thread's 16 codes of a fragment. Those of 4 bits are left in the high halves of the bytes, which keeps their signs.
template <int Bits>
DEVICE uint4 load_members(const uint8_t* fragment) {
  if (Bits == 8) return __ldg(reinterpret_cast<const uint4*>(fragment) + lane_in_warp());
  u64 both = __ldg(reinterpret_cast<const u64*>(fragment) + lane_in_warp());
  unsigned first = both, second = both >> 32, high = 0xf0f0f0f0;
  return {first << 4 & high, first & high, second << 4 & high, second & high};
}

// A warp scores a tile of members for 16 x M of a panel's pairs.
template <int Bits, int M>
DEVICE void scan_tile(const Level& level, const Probes& probes, const Pairs& pairs, const uint64_t* allowed, const Panel& panel, int offset) {
  constexpr int N = kTileSlots / 8, kFragmentBytes = 8 * kChunkCodes / 8 * Bits;
  int tile = panel.first_tile + offset, chunks = level.codes.chunks, products[M][N][4] = {};
  const uint4* a = reinterpret_cast<const uint4*>(pairs.codes.bytes) + int64_t(panel.first_pair / 8) * chunks * 32 + lane_in_warp();
  const uint8_t* b = level.codes.bytes + int64_t(tile) * N * chunks * kFragmentBytes;
  // The members come from device memory, so they are loaded a chunk ahead. The block's pairs stay in the cache.
  uint4 members[N], next[N];
#pragma unroll
  for (int n = 0; n < N; n++) next[n] = load_members<Bits>(b + n * chunks * kFragmentBytes);
#pragma unroll 1
  for (int chunk = 0; chunk < chunks; chunk++) {
#pragma unroll
    for (int n = 0; n < N; n++) {
      members[n] = next[n];
      if (chunk + 1 < chunks) next[n] = load_members<Bits>(b + (n * chunks + chunk + 1) * kFragmentBytes);
    }
#pragma unroll
    for (int m = 0; m < M; m++) mma_int8(products[m], __ldg(a + (2 * m * chunks + chunk) * 32), __ldg(a + ((2 * m + 1) * chunks + chunk) * 32), members);
  }

  float4 terms[N];  // of two members
#pragma unroll
  for (int n = 0; n < N; n++) {
    int64_t slot = int64_t(tile) * kTileSlots + 8 * n + 2 * lane_in_quad();
    terms[n] = __ldg(reinterpret_cast<const float4*>(level.terms + slot));
    if (allowed || offset == panel.tiles - 1) {
      auto is_out = [&](int row) { return row < 0 || (allowed && !(allowed[row / 64] >> row % 64 & 1)); };
      if (is_out(level.members[slot])) terms[n].x = 0, terms[n].y = INFINITY;
      if (is_out(level.members[slot + 1])) terms[n].z = 0, terms[n].w = INFINITY;
    }
  }
#pragma unroll
  for (int row = 0; row < 2 * M; row++) {
    bool in_range = 8 * row + quad_in_warp() < panel.pairs;
    Pair pair = static_cast<const Pair*>(pairs.pairs)[panel.first_pair + (in_range ? 8 * row + quad_in_warp() : 0)];
    auto score = [&](float step, float bias, int product) {
      return (pair.bias + bias) - __fmul_rn(__fmul_rn(pair.step, step), float(product >> (8 - Bits)));
    };
    float least = INFINITY;
    float2* out = reinterpret_cast<float2*>(probes.scores + (pair.first_tile + offset) * kTileSlots) + lane_in_quad();
#pragma unroll
    for (int n = 0; n < N; n++) {
      const int* two = products[row / 2][n] + row % 2 * 2;
      float2 scores = {score(terms[n].x, terms[n].y, two[0]), score(terms[n].z, terms[n].w, two[1])};
      least = fminf(least, fminf(scores.x, scores.y));
      if (in_range) out[4 * n] = scores;
    }
    least = warp_reduce<4>(least, [](float x, float y) { return fminf(x, y); });
    if (in_range && lane_in_quad() == 0) probes.minima[pair.first_tile + offset] = score_key(least, tile);
  }
}

// The gridDim.y blocks of panel blockIdx.x share its list's tiles.
template <int Bits>
DEVICE void scan(const Level& level, const Probes& probes, const Pairs& pairs, const uint64_t* allowed) {
  if (blockIdx.x >= pairs.starts[level.lists]) return;
  Panel panel = static_cast<const Panel*>(pairs.panels)[blockIdx.x];
  int warps = blockDim.x / 32;
  for (int offset = blockIdx.y * warps + warp_in_block(); offset < panel.tiles; offset += gridDim.y * warps) {
    if (panel.pairs > 32)
      scan_tile<Bits, 4>(level, probes, pairs, allowed, panel, offset);
    else if (panel.pairs > 16)
      scan_tile<Bits, 2>(level, probes, pairs, allowed, panel, offset);
    else
      scan_tile<Bits, 1>(level, probes, pairs, allowed, panel, offset);
  }
}

KERNEL(ivf_scan_8, 128, 4, Level level, Probes probes, Pairs pairs, const uint64_t* allowed) { scan<8>(level, probes, pairs, allowed); }
KERNEL(ivf_scan_4, 128, 4, Level level, Probes probes, Pairs pairs, const uint64_t* allowed) { scan<4>(level, probes, pairs, allowed); }
