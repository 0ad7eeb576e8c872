// The nearest clusters under Ward's cost. A warp takes a packet of queries, one for each lane, through the tiles, from its own
// outwards. It skips those whose boxes are out of reach, and filters the others on the tensor cores. The pairs that pass wait
// in a queue until there are enough to measure in float64, which tightens the reach.
#include "../internal/launch/async_copy.cuh"
#include "ward.cuh"

constexpr int kSearchWarps = 2;

// A warp's shared memory.
struct PacketState {
  // A chunk of the queries and of a tile are staged here, since the sums leave too few registers to hide the latency of loading them.
  double2 queries[16][32];
  uint4 units[kTileClusters / 8][32];
  float4 terms[kTileClusters / 2];

  Candidate lists[kListLength][32];
  double leads[32][kLeads + 1];  // padded against bank conflicts
  LeadBox box;
  Candidate queue[64];  // until they are measured, each has only a place in live, as its slot
  uint8_t askers[64];   // the lane that each is for
};

// A bound on the squared distance to any cluster that matters, which grows with that cluster's weight.
struct Reach {
  double slope, intercept;

  DEVICE double at(double weight) const { return slope * weight + intercept; }
};

class PacketSearch {
 public:
  DEVICE PacketSearch(const Centroids& c, const Tiles& tiles, const Packets& packets, int64_t packet, PacketState& state)
      : c(c), tiles(tiles), state(state), centers(packets.of_thread(packet, c.chunks)) {
    int64_t query = lesser(packet * 32 + lane_in_warp(), packets.count - 1);
    list = {&state.lists[0][lane_in_warp()], tiles.live[packets.places[query]]};
    size = c.sizes[list.slot], weight = 0.5 / size, margin = packets.margins[query], limit = packets.limits[query];
    spare = query != packet * 32 + lane_in_warp();
    list.clear();
    for (int i = 0; i < kLeads; i++) {
      double v = state.leads[lane_in_warp()][i] = c.center(list.slot, c.leads[i]);
      double low = warp_reduce<32>(v, [](double a, double b) { return lesser(a, b); }), high = warp_most(v);
      if (lane_in_warp() == 0) state.box.low[i] = low, state.box.high[i] = high;
    }
    __syncwarp();
  }

  // Searches the tiles that are first, first + stride, and so on, in the order of their distance in memory from own_tile.
  DEVICE void run(int own_tile, int first, int stride) {
    int count = tiles.count;
    for (; first < count; first += 32 * stride) {
      int step = first + lane_in_warp() * stride;
      int tile = (own_tile + count + (step % 2 ? (step + 1) / 2 : -step / 2)) % count;
      Reach own = reach(), any{warp_most(own.slope), warp_most(own.intercept)};
      bool near = step < count && state.box.squared_gap(tiles.bounds[tile].box.low, tiles.bounds[tile].box.high) <= any.at(tiles.bounds[tile].weight);
      for (unsigned left = __ballot_sync(kFullMask, near); left; left &= left - 1) visit(__shfl_sync(kFullMask, tile, __ffsll(left) - 1));
    }
    measure_queued();
  }

  CandidateList<32> list;

 private:
  static DEVICE double warp_most(double v) {
    return warp_reduce<32>(v, [](double a, double b) { return greater(a, b); });
  }

  DEVICE Reach reach() const {
    double slope = spare ? 0 : kCostSlack * lesser(limit, list[kListLength - 1].cost);
    return {slope, slope * weight + margin};
  }

  DEVICE void visit(int tile) {
    const TileBounds& bounds = tiles.bounds[tile];
    const double* leads = state.leads[lane_in_warp()];
    if (!__any_sync(kFullMask, bounds.box.squared_gap(leads, leads) <= reach().at(bounds.weight))) return;
    // Until the lists are full most pairs pass. So the first tile is taken in growing parts, which spares most of that.
    unsigned part = started ? ~0u : 0x01010101;
#pragma unroll 1
    for (unsigned left = ~0u; left; left &= ~part, part = left & (part == 0x01010101 ? 0x55555555 : ~0u)) {
      unsigned hits[4];
      filter(tile, hits);
      for (unsigned& h : hits) h &= part;
      enqueue(tile, hits);
    }
    started = true;
  }

  // Sets bit 31 - i of hits[r] unless query 8 r + quad_in_warp() is proved to have no use for cluster center_of(i).
  DEVICE void filter(int tile, unsigned (&hits)[4]) const {
    const uint4* units = tiles.units + tile * c.chunks * 4 * kTileClusters + lane_in_warp();
    const float4* terms = reinterpret_cast<const float4*>(tiles.terms + int64_t(tile) * kTileClusters);
    __syncwarp();
    for (int i = 0; i < kTileClusters / 2; i += 32) start_copy(&state.terms[i + lane_in_warp()], terms + i + lane_in_warp());

    // Each query has a scale of its own, at which both the tile and its reach fit in fp16.
    const TileBounds& bounds = tiles.bounds[tile];
    Reach own = reach();
    int exponent = scale_exponent(greater(bounds.squared_radius, own.at(bounds.weight)));
    double own_scale = power_of_two(exponent);
    int shift = exponent - scale_exponent(bounds.squared_radius);
    float own_ratio = shift < -126 ? 0 : __uint_as_float((127 + shift) << 23);
    float own_slope = own.slope * own_scale * own_scale, own_intercept = float(own.intercept * own_scale * own_scale) + c.chunks * 0x1p-28f;

    double scales[4];
#pragma unroll
    for (int r = 0; r < 4; r++) scales[r] = power_of_two(__shfl_sync(kFullMask, exponent, 8 * r + quad_in_warp()));
    const float2 zeros[4] = {};
    Scores<2, 4> dots[4] = {Scores<2, 4>(zeros), Scores<2, 4>(zeros), Scores<2, 4>(zeros), Scores<2, 4>(zeros)};
    float lengths[4] = {};
    const double2* query = centers;
    const double2* origin = reinterpret_cast<const double2*>(tiles.origins + tile * c.chunks * kChunkCols) + 4 * lane_in_quad();
#pragma unroll 1
    for (int chunk = 0; chunk < int(c.chunks); chunk++, query += 16 * 32, origin += kChunkCols / 2, units += 4 * kTileClusters) {
#pragma unroll
      for (int i = 0; i < kTileClusters / 8; i++) start_copy(&state.units[i][lane_in_warp()], units + 32 * i);
      if (c.chunks > 1 || !started) {
#pragma unroll
        for (int i = 0; i < 16; i++) start_copy(&state.queries[i][lane_in_warp()], query + 32 * i);
      }
      double2 from[4] = {__ldg(origin), __ldg(origin + 1), __ldg(origin + 2), __ldg(origin + 3)};
      wait_for_copies();
      uint4 rows[4];
#pragma unroll
      for (int r = 0; r < 4; r++) {
        rows[r] = round_unit(lengths[r], [&](int i) {
          double2 x = state.queries[4 * r + i / 2][lane_in_warp()];
          return (i % 2 ? x.y - from[i / 2].y : x.x - from[i / 2].x) * scales[r];
        });
      }
#pragma unroll
      for (int group = 0; group < 4; group++) {
        uint4 others[4];
#pragma unroll
        for (int i = 0; i < 4; i++) others[i] = state.units[4 * group + i][lane_in_warp()];
        dots[group].add_chunk(rows, others);
      }
    }

    float ratios[4], slopes[4], constants[4];
#pragma unroll
    for (int r = 0; r < 4; r++) {
      int from = 8 * r + quad_in_warp();
      ratios[r] = __shfl_sync(kFullMask, own_ratio, from), slopes[r] = __shfl_sync(kFullMask, own_slope, from);
      constants[r] = warp_sum<4>(lengths[r]) * shrink(c.chunks) - __shfl_sync(kFullMask, own_intercept, from), hits[r] = 0;
    }
    __syncwarp();
#pragma unroll
    for (int i = 0; i < 32; i++) {
      float4 both = state.terms[i / 2 * 4 + lane_in_quad()];
      float length = i % 2 ? both.z : both.x, other_weight = i % 2 ? both.w : both.y;
#pragma unroll
      for (int r = 0; r < 4; r++) {
        float excess = fmaf(-2 * ratios[r], dots[i / 8].at(r, i % 8), fmaf(ratios[r] * ratios[r], length, fmaf(-slopes[r], other_weight, constants[r])));
        hits[r] = __funnelshift_l(__float_as_uint(excess), hits[r], 1);  // shifts in the sign
      }
    }
  }

  DEVICE void enqueue(int tile, unsigned (&hits)[4]) {
    u64 low = hits[0] | u64(hits[1]) << 32, high = hits[2] | u64(hits[3]) << 32;
    while (unsigned takers = __ballot_sync(kFullMask, low || high)) {
      if (low || high) {
        int bit = low ? __ffsll(low) - 1 : __ffsll(high) + 63;
        if (low) low &= low - 1;
        else high &= high - 1;
        int at = queued + __popc(takers & ((1u << lane_in_warp()) - 1));
        state.queue[at].slot = tile * kTileClusters + center_of(31 - bit % 32);
        state.askers[at] = bit / 32 * 8 + quad_in_warp();
      }
      if ((queued += __popc(takers)) >= 32) measure_queued();
    }
  }

  // Measures the queue, a pair for each quad at a time, and empties it into the lists.
  DEVICE void measure_queued() {
    __syncwarp();
    for (int at = lane_in_warp(); at < queued; at += 32) {
      Candidate& entry = state.queue[at];
      bool padding = entry.slot >= tiles.clusters;
      entry.slot = padding ? 0 : tiles.live[entry.slot];
      entry.size = padding ? 0 : c.sizes[entry.slot];
    }
    __syncwarp();
#pragma unroll 1
    for (int first = 0; first < queued; first += 8) {
      int at = lesser(first + quad_in_warp(), queued - 1), asker = state.askers[at];
      Candidate& entry = state.queue[at];
      bool wanted = first + quad_in_warp() < queued && entry.size > 0;
      double cost = c.cost(__shfl_sync(kFullMask, list.slot, asker), __shfl_sync(kFullMask, size, asker), entry.slot, entry.size, wanted);
      if (wanted && lane_in_quad() == 0) entry.cost = cost;
    }
    __syncwarp();
    u64 own = 0;
    for (int at = 0; at < queued; at++) own |= u64(state.askers[at] == lane_in_warp()) << at;
    for (; own; own &= own - 1) {
      Candidate found = state.queue[__ffsll(own) - 1];
      if (found.size > 0 && found.slot != list.slot) list.insert(found);
    }
    queued = 0;
    __syncwarp();
  }

  const Centroids& c;
  const Tiles& tiles;
  PacketState& state;
  const double2* centers;
  double weight, margin, limit;
  int size;
  bool spare;  // whether this lane is past the last query
  bool started = false;  // whether a tile has been searched
  int queued = 0;
};

// Each row of the grid is a split, which takes a share of the tiles. lists is [split][query][kListLength].
KERNEL(search_clusters, 32 * kSearchWarps, 4, Centroids c, Tiles tiles, Packets packets, Candidate* lists) {
  __shared__ PacketState states[kSearchWarps];
  int64_t packet = thread_in_grid() / 32;
  if (packet * 32 >= packets.count) return;
  PacketSearch search(c, tiles, packets, packet, states[warp_in_block()]);
  search.run(packets.places[lesser(packet * 32 + 16, packets.count - 1)] / kTileClusters, blockIdx.y, gridDim.y);
  if (thread_in_grid() >= packets.count) return;
  for (int i = 0; i < kListLength; i++) lists[(blockIdx.y * packets.count + thread_in_grid()) * kListLength + i] = search.list[i];
}
