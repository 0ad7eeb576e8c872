// Scores the members of the lists that a batch of queries probes. The probes are sorted by list, so that each list is one
// matrix product, and its codes are read once for 64 queries.
#include "../internal/launch/mma_int8.cuh"
#include "probes.cuh"

constexpr int kPanelPairs = 64;
constexpr int kPanelUnits = kPanelPairs * kChunkCodes / sizeof(uint4);  // in a chunk of a panel's codes

// A pair is a probe in the order of the lists. Each list's pairs start at a multiple of 8.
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

// The warps of query blockIdx.x quantise its residual from each list that it probes. A warp's lanes look up its next 32 probes at once.
KERNEL(ivf_quantize_pairs, 128, 8, Level level, Probes probes, const float* embedded, Pairs pairs) {
  int64_t query = blockIdx.x, dim = level.codes.chunks * kChunkCodes;
  int warps = blockDim.x / 32 * gridDim.y, count = probes.counts[2 * query];
  Codes codes{pairs.codes.bytes, pairs.codes.chunks, 8};
  for (int first = blockIdx.y * (blockDim.x / 32) + warp_in_block(); first < count; first += 32 * warps) {
    bool in_range = first + lane_in_warp() * warps < count;
    Probe probe = probes.of(query, in_range ? first + lane_in_warp() * warps : first);
    int pair = pairs.starts[probe.list] + probe.rank;
    float2 own = {};
    for (int lane = 0; lane < 32 && first + lane * warps < count; lane++) {
      const float* center = level.centers + __shfl_sync(kFullMask, probe.list, lane) * dim;
      float2 terms = quantize(codes, __shfl_sync(kFullMask, pair, lane), embedded + query * dim, level.is_inner_product ? nullptr : center);
      if (lane == lane_in_warp()) own = level.is_inner_product ? float2{terms.x, probe.bias} : float2{2 * terms.x, terms.y};
    }
    if (in_range) static_cast<Pair*>(pairs.pairs)[pair] = {own.x, own.y, query * probes.max_tiles + probe.first_tile};
  }
}

// This thread's 16 codes of a member. Those of 4 bits are left in the high halves of the bytes, which keeps their signs.
template <int Bits>
DEVICE uint4 load_member(const uint8_t* codes) {
  if (Bits == 8) return __ldg(reinterpret_cast<const uint4*>(codes));
  u64 both = __ldg(reinterpret_cast<const u64*>(codes));
  unsigned first = both, second = both >> 32, high = 0xf0f0f0f0;
  return {first << 4 & high, first & high, second << 4 & high, second & high};
}

// A block's panel. Its pairs are in shared memory, and so are the first chunks of their codes, which every tile reads.
struct StagedPanel : Panel {
  const Pair* records;
  const uint4 *staged, *codes;  // [chunk][pair / 8][lane] and [pair / 8][chunk][lane], from this lane on
  int staged_chunks;
};

// A warp scores a tile of members for 16 x M of a panel's pairs. The members go to the columns of the product in such
// an order that a thread's scores are of slots 4t to 4t + 3 in each half of the tile.
template <int Bits, int M>
DEVICE void scan_tile(const Level& level, const Probes& probes, const uint64_t* allowed, const StagedPanel& panel, int offset) {
  constexpr int N = kTileSlots / 8, kMemberBytes = kChunkCodes / 8 * Bits;
  int tile = panel.first_tile + offset, chunks = level.codes.chunks, products[M][N][4] = {};
  const uint8_t* b = level.codes.at(tile * kTileSlots + quad_in_warp() / 2 * 4 + quad_in_warp() % 2) + lane_in_quad() * kMemberBytes / 4;
  auto load = [&](int n, int chunk) { return load_member<Bits>(b + ((n / 2 * 2 * chunks + chunk) * 8 + n % 2 * 2) * kMemberBytes); };
  // The members come from device memory, so they are loaded a chunk ahead.
  uint4 next[N];
#pragma unroll
  for (int n = 0; n < N; n++) next[n] = load(n, 0);
  auto multiply = [&](int chunk, const uint4* a, int stride) {
    uint4 members[N];
#pragma unroll
    for (int n = 0; n < N; n++) {
      members[n] = next[n];
      if (chunk + 1 < chunks) next[n] = load(n, chunk + 1);
    }
#pragma unroll
    for (int m = 0; m < M; m++) mma_int8(products[m], a[2 * m * stride], a[(2 * m + 1) * stride], members);
  };
#pragma unroll 1
  for (int chunk = 0; chunk < panel.staged_chunks; chunk++) multiply(chunk, panel.staged + chunk * kPanelUnits, 32);
#pragma unroll 1
  for (int chunk = panel.staged_chunks; chunk < chunks; chunk++) multiply(chunk, panel.codes + chunk * 32, chunks * 32);

  float4 terms[N];  // of two members
#pragma unroll
  for (int n = 0; n < N; n++) {
    int64_t slot = int64_t(tile) * kTileSlots + n / 2 * 16 + 4 * lane_in_quad() + n % 2 * 2;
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
    Pair pair = panel.records[in_range ? 8 * row + quad_in_warp() : 0];
    auto two_scores = [&](int n) {
      auto score = [&](float step, float bias, int i) {
        return (pair.bias + bias) - __fmul_rn(__fmul_rn(pair.step, step), float(products[row / 2][n][row % 2 * 2 + i] >> (8 - Bits)));
      };
      return float2{score(terms[n].x, terms[n].y, 0), score(terms[n].z, terms[n].w, 1)};
    };
    float least = INFINITY;
    float4* out = reinterpret_cast<float4*>(probes.scores + (pair.first_tile + offset) * kTileSlots) + lane_in_quad();
#pragma unroll
    for (int half = 0; half < 2; half++) {
      float2 low = two_scores(2 * half), high = two_scores(2 * half + 1);
      least = fminf(least, fminf(fminf(low.x, low.y), fminf(high.x, high.y)));
      if (in_range) out[4 * half] = {low.x, low.y, high.x, high.y};
    }
    least = warp_reduce<4>(least, [](float x, float y) { return fminf(x, y); });
    if (in_range && lane_in_quad() == 0) probes.minima[pair.first_tile + offset] = score_key(least, tile);
  }
}

// The gridDim.y blocks of panel blockIdx.x share its list's tiles.
template <int Bits>
DEVICE void scan(const Level& level, const Probes& probes, const Pairs& pairs, const uint64_t* allowed, int staged_chunks) {
  if (blockIdx.x >= pairs.starts[level.lists]) return;
  Panel own = static_cast<const Panel*>(pairs.panels)[blockIdx.x];
  int warps = blockDim.x / 32, chunks = level.codes.chunks;
  if (int(blockIdx.y) * warps >= own.tiles) return;
  Pair* records = dynamic_shared<Pair>();
  uint4* staged = reinterpret_cast<uint4*>(records + kPanelPairs) + lane_in_warp();
  const uint4* codes = reinterpret_cast<const uint4*>(pairs.codes.at(own.first_pair)) + lane_in_warp();
  if (threadIdx.x < own.pairs) records[threadIdx.x] = static_cast<const Pair*>(pairs.pairs)[own.first_pair + threadIdx.x];
  for (int group = warp_in_block(); 8 * group < own.pairs; group += warps) {
#pragma unroll 6
    for (int chunk = 0; chunk < staged_chunks; chunk++) staged[chunk * kPanelUnits + group * 32] = __ldg(codes + (group * chunks + chunk) * 32);
  }
  __syncthreads();
  StagedPanel panel{own, records, staged, codes, staged_chunks};
  for (int offset = blockIdx.y * warps + warp_in_block(); offset < panel.tiles; offset += gridDim.y * warps) {
    if (panel.pairs > 32)
      scan_tile<Bits, 4>(level, probes, allowed, panel, offset);
    else if (panel.pairs > 16)
      scan_tile<Bits, 2>(level, probes, allowed, panel, offset);
    else
      scan_tile<Bits, 1>(level, probes, allowed, panel, offset);
  }
}

#define SCAN_KERNEL(bits)                                                                                                         \
  KERNEL(ivf_scan_##bits, 128, 4, Level level, Probes probes, Pairs pairs, const uint64_t* allowed, int64_t staged_chunks) { \
    scan<bits>(level, probes, pairs, allowed, staged_chunks);                                                                     \
  }

SCAN_KERNEL(8)
SCAN_KERNEL(4)
