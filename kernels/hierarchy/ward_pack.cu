// What comes before and after a search among Ward's clusters.
#include "ward.cuh"

// Stores the sizes and offsets of the clusters that have changed.
KERNEL(update_centroids, 256, 1, Centroids c, const int* slots, const int* sizes, const double* offsets, int64_t count) {
  grid_stride(count * c.cols, [&](int64_t i) {
    int64_t at = i / c.cols, col = i % c.cols;
    c.offsets[slots[at] * c.cols + col] = offsets[i];
    if (col == 0) c.sizes[slots[at]] = sizes[at];
  });
}

// A block takes a tile, and a quad a cluster. The last cluster fills the last tile.
KERNEL(pack_cluster_tiles, 4 * kTileClusters, 1, Centroids c, Tiles tiles) {
  __shared__ double values[kLeads + 2][kTileClusters];  // each cluster's share of the TileBounds
  int64_t tile = blockIdx.x, first = tile * kTileClusters;
  int own = threadIdx.x / 4, count = lesser<int64_t>(kTileClusters, tiles.clusters - first);
  int slot = tiles.live[first + lesser(own, count - 1)], middle = tiles.live[first + count / 2];
  double* origin = tiles.origins + tile * c.chunks * kChunkCols;
  for (int64_t col = threadIdx.x; col < c.chunks * kChunkCols; col += blockDim.x) origin[col] = c.center(middle, col);
  __syncthreads();

  double squared = 0;
  for (int64_t col = lane_in_quad(); col < c.cols; col += 4) {
    double residual = c.center(slot, col) - origin[col];
    squared += residual * residual;
  }
  squared = warp_sum<4>(squared);
  values[lane_in_quad()][own] = c.center(slot, c.leads[lane_in_quad()]);
  if (lane_in_quad() == 0) values[kLeads][own] = c.weight(slot), values[kLeads + 1][own] = squared + centroid_margin(0);
  __syncthreads();

  TileBounds& bounds = tiles.bounds[tile];
  if (int i = threadIdx.x; i < kLeads + 2) {
    double least = values[i][0], most = least;
    for (double v : values[i]) least = lesser(least, v), most = greater(most, v);
    if (i < kLeads) bounds.box.low[i] = least;
    (i < kLeads ? bounds.box.high[i] : i == kLeads ? bounds.weight : bounds.squared_radius) = most;
  }
  __syncthreads();

  double scale = power_of_two(scale_exponent(bounds.squared_radius));
  float length = 0;
  for (int64_t chunk = 0; chunk < c.chunks; chunk++) {
    int64_t col = chunk * kChunkCols + 8 * lane_in_quad();
    tiles.units[(tile * c.chunks + chunk) * blockDim.x + threadIdx.x] =
        round_unit(length, [&](int i) { return (c.center(slot, col + i) - origin[col + i]) * scale; });
  }
  length = warp_sum<4>(length);
  if (lane_in_quad() == 0) tiles.terms[first + own] = {length * shrink(c.chunks), float(c.weight(slot))};
}

// Any kListLength clusters bound the costs of the nearest, and those just before or after a place in live are usually near it.
// Without this bound, a query that meets a far group's tiles first would measure every cluster in them. The whole warp calls it.
DEVICE double cost_limit(const Centroids& c, const Tiles& tiles, int place) {
  int slot = tiles.live[place];
  double limit = INFINITY;
#pragma unroll 1
  for (int side = -1; side <= 1; side += 2) {
    double most = 0;
#pragma unroll 1
    for (int i = 1; i <= kListLength; i++) {
      int at = place + side * i;
      bool exists = at >= 0 && at < tiles.clusters;
      int other = exists ? tiles.live[at] : slot;
      double cost = c.cost(slot, c.sizes[slot], other, c.sizes[other], true);
      most = exists ? greater(most, cost) : INFINITY;
    }
    limit = lesser(limit, most);
  }
  return limit;
}

// A block takes a packet, and a quad a query. The last query fills the last packet.
KERNEL(pack_query_packets, 128, 1, Centroids c, Tiles tiles, Packets packets) {
  int64_t query = thread_in_grid() / 4;
  int place = packets.places[lesser(query, packets.count - 1)], slot = tiles.live[place];
  double2* to = packets.of_thread(blockIdx.x, c.chunks) + warp_in_block() * 4 * 32;
  double squared = 0;
  for (int64_t chunk = 0; chunk < c.chunks; chunk++) {
    for (int pair = 0; pair < 4; pair++) {
      int64_t col = chunk * kChunkCols + 8 * lane_in_quad() + 2 * pair;
      double2 v = to[(chunk * 16 + pair) * 32] = {c.center(slot, col), c.center(slot, col + 1)};
      squared += v.x * v.x + v.y * v.y;
    }
  }
  squared = warp_sum<4>(squared);
  double limit = cost_limit(c, tiles, place);
  if (lane_in_quad() == 0) packets.margins[query] = centroid_margin(squared), packets.limits[query] = limit;
}

// Makes each query's list from those of the splits of its search, which are [split][query][kListLength].
KERNEL(join_candidate_lists, 128, 1, Tiles tiles, Packets packets, const Candidate* parts, int64_t splits, Candidate* lists) {
  __shared__ Candidate entries[kListLength][128];
  int64_t query = thread_in_grid();
  if (query >= packets.count) return;
  CandidateList<128> list{&entries[0][threadIdx.x], tiles.live[packets.places[query]]};
  list.clear();
  for (int64_t split = 0; split < splits; split++) {
    const Candidate* part = parts + (split * packets.count + query) * kListLength;
    for (int i = 0; i < kListLength && part[i].slot >= 0 && list.insert(part[i]);) i++;
  }
  for (int i = 0; i < kListLength; i++) lists[query * kListLength + i] = list[i];
}
