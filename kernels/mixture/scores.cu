// The expectation step of a Gaussian mixture: each row's score for each component, and their softmax. Scores have the bits of
// simd.Whiten and simd.LogNormal.
//
// A panel of rows is first copied to float64 tiles, in which both a tensor core's fragments and a thread for each row are coalesced.
#include "../internal/launch/random.cuh"
#include "../kernelsum/exp.cuh"
#include "../linalg/mma_f64.cuh"

enum Responsibility : int64_t { kPosterior, kGreatest, kAtRandom };  // as ops.Responsibility

// As in scores.go.
constexpr int kTileRows = 32;
constexpr int kBlockTiles = 4, kBlockComponents = 8;  // which share their reads in the L1 cache
constexpr int kThreadComponents = 4;

// Rows as [tile][column][row in the tile]. Zeros fill the last tile, and the columns up to a multiple of four.
struct RowTiles {
  double* values;
  int64_t count, width;

  DEVICE double* of(int64_t tile) const { return values + tile * width * kTileRows; }
};

// A number for each component and row of a panel: first the scores, and then what becomes of them.
struct PanelScores {
  double* values;
  int64_t components, stride;

  DEVICE double& at(int64_t component, int64_t row) const { return values[component * stride + row]; }
};

// The twin of ops.Gaussians.
struct Gaussians {
  const double *bias, *means, *scales, *factors;
};

// A warp for each four columns of a tile. A value that is not usable becomes NaN, which reaches every score of its row.
KERNEL(mixture_pack, 256, 4, Rows x, double limit, RowTiles tiles) {
  int64_t tile = warp_in_grid() / (tiles.width / 4), col = warp_in_grid() % (tiles.width / 4) * 4, row = tile * kTileRows + lane_in_warp();
  if (tile >= tiles.count) return;
#pragma unroll
  for (int i = 0; i < 4; i++) {
    double v = row < x.count && col + i < x.cols ? x.at(row * x.cols + col + i) : 0;
    tiles.of(tile)[(col + i) * kTileRows + lane_in_warp()] = fabs(v) <= limit ? v : NAN;
  }
}

DEVICE int64_t triangle_size(int64_t side) { return side * (side + 4) / 2; }  // as simd.TriangleSize

// Multiplies a tile, less the mean, by a simd.Triangle, 32 outputs at a time. Thread t of quad g calls use(m, output, y) for
// row 4 g + m, and for every fourth output from t on, in order.
template <class Use>
DEVICE void whiten(const double* tile, int width, const double* mean, const double* factor, Use use) {
  int t = lane_in_quad(), g = quad_in_warp();
  for (int first = 0; first < width; first += 32) {
    double y[4][4][1][2] = {};
    // A fragment's columns alternate between two strips of the triangle. This thread's are those from rows top, top + 8 and so on.
    int top = first + g % 2 * 4;
    const double* strips = factor + triangle_size(top) + 4 * t + g / 2;
    auto add_columns = [&](int col, auto is_needed) {
      const double2* x = reinterpret_cast<const double2*>(tile + (col + t) * kTileRows + 4 * g);
      double2 low = x[0], high = x[1];
      double center = mean[col + t], a[4] = {low.x - center, low.y - center, high.x - center, high.y - center}, b[4][1];
#pragma unroll
      for (int n = 0; n < 4; n++) b[n][0] = col <= top + 8 * n && top + 8 * n < width ? strips[8 * n * (top + 4 * n + 2) + 4 * col] : 0;
#pragma unroll
      for (int n = 0; n < 4; n++)
        if (is_needed(n)) mma_doubles(y[n], a, b[n]);
    };
#pragma unroll 1
    for (int col = 0; col < first; col += 4) add_columns(col, [](int) { return true; });
    if (first + 32 <= width) {
#pragma unroll
      for (int step = 0; step < 8; step++) add_columns(first + 4 * step, [&](int n) { return n >= step / 2; });
    } else {
#pragma unroll 1
      for (int col = first; col < width; col += 4) add_columns(col, [&](int n) { return first + 8 * n < width; });
    }
#pragma unroll
    for (int i = 0; i < 8; i++) {
      if (first + 4 * i >= width) break;
#pragma unroll
      for (int m = 0; m < 4; m++) use(m, first + 4 * i + t, y[i / 2][m][0][i % 2]);
    }
  }
}

// A warp for each tile.
KERNEL(mixture_whiten, 256, 2, RowTiles tiles, const double* origin, const double* factor, double* whitened) {
  int64_t tile = warp_in_grid();
  if (tile >= tiles.count) return;
  double* out = whitened + tile * tiles.width * kTileRows + 4 * quad_in_warp();
  whiten(tiles.of(tile), tiles.width, origin, factor, [&](int m, int64_t output, double y) { out[output * kTileRows + m] = y; });
}

// Blocks that follow each other have the same tiles, so those are read from memory once.
KERNEL(mixture_score_factors, 256, 2, RowTiles tiles, Gaussians g, PanelScores scores) {
  unsigned groups = ceil_div(scores.components, kBlockComponents);
  int64_t tile = int64_t(blockIdx.x / groups) * kBlockTiles + warp_in_block() % kBlockTiles, first = blockIdx.x % groups * kBlockComponents;
  if (tile >= tiles.count) return;
  int64_t end = lesser<int64_t>(first + kBlockComponents, scores.components);
  for (int64_t k = first + warp_in_block() / kBlockTiles; k < end; k += blockDim.x / 32 / kBlockTiles) {
    double squares[4] = {}, own = 0;
    whiten(tiles.of(tile), tiles.width, g.means + k * tiles.width, g.factors + k * triangle_size(tiles.width),
           [&](int m, int, double y) { squares[m] = fma(y, y, squares[m]); });
#pragma unroll
    for (int m = 0; m < 4; m++) {
      double sum = warp_sum<4>(squares[m]);
      if (m == lane_in_quad()) own = sum;
    }
    scores.at(k, tile * kTileRows + lane_in_warp()) = fma(own, -0.5, g.bias[k]);
  }
}

// A thread for each row and few components.
KERNEL(mixture_score_scales, 256, 2, RowTiles tiles, Gaussians g, PanelScores scores) {
  int64_t groups = ceil_div(scores.components, kThreadComponents), tile = warp_in_grid() / groups, first = warp_in_grid() % groups * kThreadComponents;
  if (tile >= tiles.count) return;
  double squares[kThreadComponents][4] = {};
  for (int64_t col = 0; col < tiles.width; col += 4) {
    double x[4], mean[4], scale[4];
#pragma unroll
    for (int i = 0; i < 4; i++) x[i] = tiles.of(tile)[(col + i) * kTileRows + lane_in_warp()];
#pragma unroll
    for (int k = 0; k < kThreadComponents; k++) {
      int64_t at = lesser(first + k, scores.components - 1) * tiles.width + col;
      load_four(mean, g.means + at, 4, true), load_four(scale, g.scales + at, 4, true);
#pragma unroll
      for (int i = 0; i < 4; i++) {
        double y = __dmul_rn(x[i] - mean[i], scale[i]);
        squares[k][i] = fma(y, y, squares[k][i]);
      }
    }
  }
#pragma unroll
  for (int k = 0; k < kThreadComponents; k++) {
    double sum = (squares[k][0] + squares[k][1]) + (squares[k][2] + squares[k][3]);
    if (first + k < scores.components) scores.at(first + k, tile * kTileRows + lane_in_warp()) = fma(sum, -0.5, g.bias[first + k]);
  }
}

// Replaces a row's scores by the exponentials of their differences from the greatest. The total is NaN if a score is, or if none is finite.
struct RowSoftmax {
  double greatest = -INFINITY, total = 0;
  int label = 0;

  DEVICE void exponentiate(const PanelScores& scores, int64_t row) {
#pragma unroll 4
    for (int64_t k = 0; k < scores.components; k++)
      if (scores.at(k, row) > greatest) greatest = scores.at(k, row), label = k;
    for (int64_t k = 0; k < scores.components; k++) total += scores.at(k, row) = negative_exp(scores.at(k, row) - greatest);
  }
};

// Replaces the scores by the responsibilities times the rows' weights. Each warp adds its rows' weighted log densities to a sum of its own.
KERNEL(mixture_responsibilities, 256, 4, PanelScores scores, int64_t rows, Weights weights, Responsibility rule, uint64_t seed, int64_t first_row,
       double negligible, double* likelihoods) {
  double likelihood = 0;
  grid_stride(rows, [&](int64_t row) {
    RowSoftmax softmax;
    double weight = weights.at(row);
    if (rule == kAtRandom) {  // the twin of ops.RandomShare
      for (int64_t k = 0; k < scores.components; k++)
        softmax.total += scores.at(k, row) = double((splitmix64(seed, (first_row + row) * scores.components + k) >> 11) + 1) * 0x1p-53;
    } else {
      softmax.exponentiate(scores, row);
      likelihood += weight * (rule == kPosterior ? softmax.greatest + log(softmax.total) : softmax.total);
    }
    double least = softmax.total * negligible, factor = weight / softmax.total;
    for (int64_t k = 0; k < scores.components; k++) {
      double share = scores.at(k, row);
      scores.at(k, row) = rule == kGreatest ? (k == softmax.label) * weight : share >= least ? share * factor : 0;
    }
  });
  likelihood = warp_sum<32>(likelihood);
  if (lane_in_warp() == 0) likelihoods[warp_in_grid()] += likelihood;
}

// probabilities, which is rows x components, may be null.
KERNEL(mixture_memberships, 256, 4, PanelScores scores, int64_t rows, int* labels, double* greatest, double* totals, double* probabilities,
       unsigned* non_finite) {
  grid_stride(rows, [&](int64_t row) {
    RowSoftmax softmax;
    softmax.exponentiate(scores, row);
    labels[row] = softmax.label, greatest[row] = softmax.greatest, totals[row] = softmax.total;
    if (softmax.total != softmax.total) *non_finite = 1;
    double inverse = 1 / softmax.total;
    for (int64_t k = 0; probabilities && k < scores.components; k++) probabilities[row * scores.components + k] = scores.at(k, row) * inverse;
  });
}
