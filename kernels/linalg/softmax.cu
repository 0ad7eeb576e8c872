// The multinomial loss and its gradient on the fp16 tensor cores, from a centred and scaled copy of the rows.
//
// softmax_scores is the GEMM of rows and coefficients, whose epilogue exponentiates each tile against its own peak, as an
// online softmax does. softmax_rows merges the tiles' peaks and sums, and softmax_residuals turns the exponentials into
// derivatives. softmax_products is the split-K GEMM of those with the rows, and softmax_add adds its slices in a fixed order.
//
// Operands go from global memory straight into fragments, so there is no shared memory and no barrier.
#include "softmax.cuh"

DEVICE uint32_t word_of(const uint4& unit, int i) { return i == 0 ? unit.x : i == 1 ? unit.y : i == 2 ? unit.z : unit.w; }

// Stores (x - origin) scales, padded with zeros. Values beyond fp16's range saturate.
KERNEL(softmax_quantize_rows, 256, 4, Shifted x, const double* scales, Halves to) {
  x.typed([&](auto* values) {
    bool aligned = rows_aligned(values, x.cols);
    for (int64_t piece = blockIdx.x; piece < ceil_div(x.count, kSide) * to.chunks; piece += gridDim.x) {
      int64_t tile = piece / to.chunks, chunk = piece % to.chunks, row = tile * kSide + threadIdx.x / 4;
      float scaled[8];
#pragma unroll
      for (int half = 0; half < 2; half++) {
        int64_t col = chunk * kChunkCols + 8 * lane_in_quad() + 4 * half, left = row < x.count ? x.cols - col : 0;
        decltype(+*values) raw[4];
        double origin[4], scale[4];
        load_four(raw, values + row * x.cols + col, left, aligned);
        load_four(origin, x.origin + col, left, aligned);
        load_four(scale, scales + col, left, aligned);
#pragma unroll
        for (int i = 0; i < 4; i++) scaled[4 * half + i] = fmaxf(-65504.0f, fminf((raw[i] - origin[i]) * scale[i], 65504.0f));
      }
      *to.at(tile, chunk, threadIdx.x / 4, lane_in_quad()) = pack_halves(scaled);
    }
  });
}

// point is classes x (cols + 1). A warp takes a class, and scales it by its greatest coefficient.
KERNEL(softmax_quantize_model, 256, 4, const double* point, int64_t classes, int64_t cols, const double* units, HalfModel to) {
  constexpr double kLog2E = 1.4426950408889634;
  int64_t k = warp_in_grid();
  const double* own = point + lesser(k, classes - 1) * (cols + 1);
  auto coef = [&](int64_t col) { return k < classes && col < cols ? own[col] * units[col] : 0.0; };
  double peak = 0x1p-80;
  for (int64_t col = lane_in_warp(); col < cols; col += 32) peak = greater(peak, fabs(coef(col)));
  peak = warp_reduce<32>(peak, [](double a, double b) { return greater(a, b); });
  float factor = peak * (kLog2E / kGain);
  if (lane_in_warp() == 0) to.affine[k] = {factor, k < classes ? float(own[cols] * kLog2E) : kAbsent};

  int slot = k % kSide / 32 * 32 + k % 8 / 2 * 8 + k % 32 / 8 * 2 + k % 2;
  double scale = kLog2E / factor;
  for (int64_t chunk = quad_in_warp(); chunk < to.chunks / 2; chunk += 8) {
    float high[8], low[8];
#pragma unroll
    for (int i = 0; i < 8; i++) {
      high[i] = coef(chunk * kChunkCols + 8 * lane_in_quad() + i) * scale;
      low[i] = high[i] - from_half(to_half(high[i]));
    }
    *to.at(k / kSide, chunk, slot, lane_in_quad()) = pack_halves(low);
    *to.at(k / kSide, to.chunks / 2 + chunk, slot, lane_in_quad()) = pack_halves(high);
  }
}

// Which tile of a product a warp takes. A block's eight warps take two down by four across, and share operands in the L1 cache.
struct TileShare {
  int64_t down, across, slice;

  DEVICE TileShare(int64_t downs, int64_t acrosses) {
    uint32_t pair = warp_in_grid() / 2, pairs = ceil_div(downs, 2), line = pair / uint32_t(acrosses);
    down = line % pairs * 2 + warp_in_grid() % 2, across = pair % uint32_t(acrosses), slice = line / pairs;
  }
};

// With split, the products include the coefficients' rounding errors.
KERNEL(softmax_scores, 256, 1, Halves x, HalfModel model, int64_t split, SoftmaxBlock block) {
  TileShare share(block.row_tiles, model.tiles);
  if (share.slice > 0 || share.down >= block.row_tiles) return;
  int chunks = x.chunks, first = split ? 0 : chunks;
  const uint4* rows = x.at(share.down, 0, quad_in_warp(), lane_in_quad());
  const uint4* coefs = model.at(share.across, 0, quad_in_warp(), lane_in_quad());
  uint4 a[2][8], b[2][4];
  auto load_rows = [&](uint4(&to)[8], int chunk) {
#pragma unroll
    for (int r = 0; r < 8; r++) to[r] = __ldg(rows + int64_t(chunk < chunks ? chunk : chunk - chunks) * kChunkUnits + 32 * r);
  };
  auto load_coefs = [&](int half, int chunk) {
#pragma unroll
    for (int n = 0; n < 4; n++) b[half][n] = __ldg(coefs + int64_t(chunk) * kChunkUnits + 32 * (4 * half + n));
  };
  float sums[2][4][4][4] = {};
  load_rows(a[0], first), load_coefs(0, first), load_coefs(1, first);
#pragma unroll 1
  for (int chunk = first; chunk < 2 * chunks; chunk += 2) {
#pragma unroll
    for (int turn = 0; turn < 2; turn++) {
      int next = lesser(chunk + turn + 1, 2 * chunks - 1);
      load_rows(a[1 - turn], next);
#pragma unroll
      for (int half = 0; half < 2; half++) {
#pragma unroll
        for (int step = 0; step < 2; step++) {
          uint32_t left[4][4], right[4][2];
#pragma unroll
          for (int i = 0; i < 16; i++) left[i / 4][i % 4] = word_of(a[turn][i / 4 * 2 + i % 2], 2 * step + i % 4 / 2);
#pragma unroll
          for (int i = 0; i < 8; i++) right[i / 2][i % 2] = word_of(b[half][i / 2], 2 * step + i % 2);
          mma_tiles(sums[half], left, right);
        }
        load_coefs(half, next);
      }
    }
  }

  int labels[8];
#pragma unroll
  for (int r = 0; r < 8; r++) labels[r] = block.label(share.down * kSide + 8 * r + quad_in_warp());
#pragma unroll
  for (int r = 0; r < 8; r++)
    exponentiate(block, model, share.down, 8 * r + quad_in_warp(), share.across, labels[r],
                 [&](int i) { return sums[i / 8][r / 2][i % 8 / 2][r % 2 * 2 + i % 2]; });
}

// Fills in the rows' totals. Each warp writes its partial sum of the loss.
KERNEL(softmax_rows, 256, 4, SoftmaxBlock block, Weights weights, double* partials) {
  constexpr double kLn2 = 0.6931471805599453;
  double value = 0;
  grid_stride(block.row_tiles * kSide, [&](int64_t row) {
    float score = block.own[row], peak = score, others = 0;
    for (int64_t tile = 0; tile < block.class_tiles; tile++) peak = fmaxf(peak, block.tile(tile, row).x);
    for (int64_t tile = 0; tile < block.class_tiles; tile++) others += block.tile(tile, row).y * exp2f(block.tile(tile, row).x - peak);
    float own = exp2f(score - peak), log_total = log1pf(others + (own - 1));
    double weight = row < block.rows ? weights.at(row) : 0;
    if (weight > 0) value += weight * ((peak - score) * kLn2 + log_total);
    block.totals[row] = {peak + log_total * float(1 / kLn2), float(weight), own / (own + others), others / (own + others)};
  });
  value = warp_sum<32>(value);
  if (lane_in_warp() == 0) partials[warp_in_grid()] = value;
}

// Replaces the exponentials by w (p - y), and with curvature also stores w p (1 - p). A warp takes one chunk of classes and one slice
// of the rows. A slice's partial result is the sums of the first for each class, and then those of the second.
KERNEL(softmax_residuals, 256, 2, SoftmaxBlock block, int64_t slices, int64_t curvature, double* partials) {
  int64_t chunks = 2 * block.class_tiles, chunk = warp_in_grid() % chunks, slice = warp_in_grid() / chunks;
  if (slice >= slices) return;
  int first_class = chunk * kChunkCols + 8 * lane_in_quad();
  float sums[2][8] = {};
  for (int64_t tile = slice; tile < block.row_tiles; tile += slices) {
    uint4 *units = block.terms.at(tile, chunk, quad_in_warp(), lane_in_quad()), exponentials[8];
#pragma unroll
    for (int r = 0; r < 8; r++) exponentials[r] = units[32 * r];
#pragma unroll
    for (int r = 0; r < 8; r++) {
      int64_t row = tile * kSide + 8 * r + quad_in_warp();
      float4 total = __ldg(block.totals + row);
      float scale = exp2f(__ldg(&block.tile(chunk / 2, row).x) - total.x - kLog2Gain), weight = total.y * kGain, terms[2][8];
      int label = block.label(row) - first_class;
#pragma unroll
      for (int i = 0; i < 8; i++) {
        float p = from_half(word_of(exponentials[r], i / 2) >> i % 2 * 16) * scale;
        sums[0][i] += terms[0][i] = weight * (i == label ? -total.w : p);
        sums[1][i] += terms[1][i] = weight * (i == label ? total.z * total.w : p * (1 - p));
      }
      units[32 * r] = pack_halves(terms[0]);
      if (curvature) units[chunks * kChunkUnits + 32 * r] = pack_halves(terms[1]);
    }
  }
#pragma unroll
  for (int i = 0; i < 16; i++) {
    double sum = sums[i / 8][i % 8];
    for (int distance = 4; distance < 32; distance *= 2) sum += __shfl_xor_sync(kFullMask, sum, distance);
    if (quad_in_warp() == 0) partials[(2 * slice + i / 8) * chunks * kChunkCols + first_class + i % 8] = sum;
  }
}

// The sum runs over rows, so a fragment pairs values from two rows. A thread loads units of four rows and interleaves them.
KERNEL(softmax_products, 256, 1, Halves x, Halves terms, int64_t row_tiles, SlicedProduct out) {
  TileShare share(out.col_tiles, out.term_tiles);
  if (share.slice >= out.slices || share.down >= out.col_tiles) return;
  int64_t begin = share.slice * row_tiles / out.slices, end = (share.slice + 1) * row_tiles / out.slices;
  int row = lane_in_quad() % 2 + lane_in_quad() / 2 * 4, chunk = quad_in_warp() / 4, unit = quad_in_warp() % 4;
  uint4 a[2][4], b[2][4];
  auto load = [&](int64_t tile, int step) {
#pragma unroll
    for (int j = 0; j < 4; j++) {
      int offset = 4 * (16 * step + j / 2 * 8);
      a[step % 2][j] = __ldg(terms.at(tile, 2 * share.across + chunk, row + j % 2 * 2, unit) + offset);
      b[step % 2][j] = __ldg(x.at(tile, 2 * share.down + chunk, row + j % 2 * 2, unit) + offset);
    }
  };
  auto interleave = [](const uint4* rows, int i) { return __byte_perm(word_of(rows[0], i / 2), word_of(rows[1], i / 2), i % 2 ? 0x7632 : 0x5410); };
  float sums[4][8][4] = {};
  load(begin, 0), load(begin, 1);
#pragma unroll 1
  for (int64_t tile = begin; tile < end; tile++) {
#pragma unroll
    for (int step = 0; step < 4; step++) {
      uint32_t left[4][4], right[8][2];
#pragma unroll
      for (int i = 0; i < 16; i++) {
        left[i / 4][i % 4] = interleave(a[step % 2] + i % 4 / 2 * 2, i / 4 * 2 + i % 2);
        right[i / 2][i % 2] = interleave(b[step % 2] + i % 2 * 2, i / 2);
      }
      load(lesser(tile + step / 2, end - 1), (step + 2) % 4);
      mma_tiles(sums, left, right);
    }
  }
#pragma unroll
  for (int i = 0; i < 32; i++) {
    auto sum = [&](int n) { return sums[i / 8][i % 2 * 4 + n][i % 8 / 2]; };
    float* to = out.at(share.slice, share.across * kSide + 8 * quad_in_warp() + i / 4, share.down * kSide + 16 * lane_in_quad() + 4 * (i % 4));
    *reinterpret_cast<float4*>(to) = {sum(0), sum(1), sum(2), sum(3)};
  }
}

// Adds a block's products to totals, which is `parts` matrices of classes x (cols + 1), and sets their last columns from term_sums.
KERNEL(softmax_add, 256, 4, SlicedProduct product, const double* term_sums, const double* units, int64_t parts, int64_t classes, int64_t cols,
       double* totals) {
  grid_stride(parts * classes * (cols + 1), [&](int64_t i) {
    int64_t line = i / (cols + 1), col = i % (cols + 1), term = line < classes ? line : line - classes + product.term_tiles / 2 * kSide;
    if (col == cols) {
      totals[i] = term_sums[term] / kGain;
      return;
    }
    double sum = 0;
#pragma unroll 8
    for (int64_t slice = 0; slice < product.slices; slice++) sum += *product.at(slice, term, col);
    totals[i] += sum / kGain * units[col];
  });
}
