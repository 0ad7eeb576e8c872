// The whole matrix of distances.
#include "tile.cuh"

// Stores a tile on both sides of the diagonal. A thread's pairs of neighbouring rows make 16-byte stores either way.
template <Term term>
DEVICE void store_tile(const Panels& panels, Band band, double* distances, int64_t stride) {
  __shared__ Stages stages;
  if (band.later_panel() < band.panel()) return;
  Sums tile = tile_keys<term>(panels, band, stages, 0);
  if (term == kSquared && !panels.inverse_norms) {
#pragma unroll
    for (int i = 0; i < kOwn * kOwn; i++) tile.of[i / kOwn][i % kOwn] = sqrt(tile.of[i / kOwn][i % kOwn]);
  }
  auto row = [&](int side, int i) { return int64_t(side ? band.later_panel() : band.panel()) * kPanel + own_row(side, i); };
#pragma unroll
  for (int i = 0; i < kOwn; i++) {
#pragma unroll
    for (int j = 0; j < kOwn; j += 2) {
      *reinterpret_cast<double2*>(distances + row(0, i) * stride + row(1, j)) = {tile.of[i][j], tile.of[i][j + 1]};
      if (band.later_panel() > band.panel())
        *reinterpret_cast<double2*>(distances + row(1, i) * stride + row(0, j)) = {tile.of[j][i], tile.of[j + 1][i]};
    }
  }
}

KERNEL(store_tiles_squared, kThreads, 2, Panels panels, Band band, double* distances, int64_t stride) { store_tile<kSquared>(panels, band, distances, stride); }
KERNEL(store_tiles_absolute, kThreads, 2, Panels panels, Band band, double* distances, int64_t stride) { store_tile<kAbsolute>(panels, band, distances, stride); }
