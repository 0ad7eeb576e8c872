// Scores queries against a range of the index's slots, and lists the hits. A warp takes a tile of queries and one split
// of the range.
#include "hits.cuh"
#include "search.cuh"

template <class MainLoop, class MakeMainLoop>
DEVICE void collect(const Quantized& queries, Bands bands, const QuantizedCenters& slots, CenterRange range, const Hits& hits,
                    MakeMainLoop make_main_loop) {
  using Group = typename MainLoop::Group;
  // Neighbouring warps take the same slots, or where queries are few, the same queries.
  int64_t tiles = ceil_div(queries.count, kTile), tile = thread_in_grid() / 32 % tiles, split = thread_in_grid() / 32 / tiles;
  if (split >= range.splits || bands.rest_from(tile * kTile).count <= 0) return;
  range = range.of_band(tile / kBandTiles);
  Collector<Group> collector(hits, bands.rest_from(tile * kTile + quad_in_warp()), split);
  make_main_loop(tile).run(slots, range.first + split * Group::kGroup, range.end, range.splits * Group::kGroup,
                       [&](const Group& scores, uint32_t first) { collector.epilogue(scores, first); });
  collector.finish();
}

#define COLLECT_KERNEL(name, MainLoop, threads, blocks)                                                                                        \
  KERNEL(name, 128, (blocks > 2 ? blocks - 1 : 2), QuantizedRows queries, Bands bands, QuantizedCenters slots, CenterRange range, Hits hits) { \
    collect<MainLoop>(queries, bands, slots, range, hits, [&](int64_t tile) { return MainLoop(queries, tile); });                              \
  }
GEMM_KERNELS(collect, COLLECT_KERNEL)

// Takes the GEMM's place for the Manhattan distance. Scores are distances times the filter's scale, summed in T from the
// original rows. There is one cell, so a query's position is also its place in the tiles.
template <class T>
struct ManhattanMainLoop {
  using Group = Scores<4, 2>;
  const Index& index;
  const Queries& queries;
  int64_t tile;

  template <class Epilogue>
  DEVICE void run(const QuantizedCenters&, int64_t first, int64_t end, int step, Epilogue epilogue) const {
    int query_rows[Group::kRows];
#pragma unroll
    for (int r = 0; r < Group::kRows; r++) query_rows[r] = queries.row_at(lesser(tile * kTile + 8 * r + quad_in_warp(), queries.count() - 1));
    for (; first < end; first += step) {
      int rows[Group::kCenters];
#pragma unroll
      for (int i = 0; i < Group::kCenters; i++) rows[i] = greater(index.row_in(first + center_of(i)), 0);
      T sums[Group::kRows][Group::kCenters] = {};
#pragma unroll 1
      for (int64_t col = 0; col < index.rows.cols; col += 4) {
        T x[Group::kCenters][4], q[4];
#pragma unroll
        for (int i = 0; i < Group::kCenters; i++) AnyVector(index.rows, rows[i]).load(x[i], col);
#pragma unroll
        for (int r = 0; r < Group::kRows; r++) {
          AnyVector(queries.rows, query_rows[r]).load(q, col);
#pragma unroll
          for (int i = 0; i < 4 * Group::kCenters; i++) sums[r][i / 4] += fabs(x[i / 4][i % 4] - q[i % 4]);
        }
      }
      constexpr double kGreatest = sizeof(T) == 4 ? 3.4e38 : 1e308;  // a sum that overflowed was at least this
      Group scores({});
#pragma unroll
      for (int r = 0; r < Group::kRows; r++) {
#pragma unroll
        for (int i = 0; i < Group::kCenters; i++)
          scores.v[r / 2][i / 2][r % 2 * 2 + i % 2] =
              first + center_of(i) < end ? fminf(lesser(kGreatest, double(sums[r][i])) * index.scale, kNeverWins) : kNeverWins;
      }
      epilogue(scores, first);
    }
  }
};

#define MANHATTAN_KERNEL(name, T)                                                                         \
  KERNEL(name, 128, 2, Index index, Queries queries, CenterRange range, Hits hits) {                      \
    collect<ManhattanMainLoop<T>>(queries.quantized, queries.bands, index.slots, range, hits,             \
                               [&](int64_t tile) { return ManhattanMainLoop<T>{index, queries, tile}; }); \
  }
MANHATTAN_KERNEL(collect_manhattan_f32, float)  // where both sides are float32
MANHATTAN_KERNEL(collect_manhattan_f64, double)
