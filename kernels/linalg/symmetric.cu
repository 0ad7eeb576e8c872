// Symmetric float64 matrices that stay on the device: products with them, and their Cholesky factors.
//
// The factorisation is the blocked right-looking algorithm (LAPACK's dpotrf). For each panel of 64 rows, one block
// factors its diagonal block, substitution gives the rest of its rows, and a GEMM subtracts their products from the
// rows below. The factor U is stored with its transpose below the diagonal, so the same two kernels solve with either.
#include "mma_f64.cuh"

constexpr int kPanel = 64;

// A row-major matrix. Its rows and columns are padded with zeros to multiples of kPanel.
struct Padded {
  double* values;
  int64_t stride;

  DEVICE double& at(int64_t row, int64_t col) const { return values[row * stride + col]; }
};

// Writes count columns of x from first on, less their origin unless that is null, as the rows of out, which needs no
// padding. A block transposes 32 x 32 values.
KERNEL(transpose_columns, 256, 4, Shifted x, int64_t first, int64_t count, Padded out) {
  __shared__ double square[32][33];
  int64_t across = ceil_div(count, 32), top = blockIdx.x / across * 32, left = blockIdx.x % across * 32;
  int lane = lane_in_warp();
  int64_t col = first + left + lane;
  for (int i = warp_in_block(); i < 32; i += 8)
    if (top + i < x.count && left + lane < count) square[i][lane] = x.at((top + i) * x.cols + col) - (x.origin ? x.origin[col] : 0);
  __syncthreads();
  for (int i = warp_in_block(); i < 32; i += 8)
    if (left + i < count && top + lane < x.count) out.at(left + i, top + lane) = square[lane][i];
}

// out = base + sign A' B, where A and B have depth rows, a multiple of 4. out may be base, and a null base is zeros.
// A block forms 64 x 64 values, and skips them if upper is set and they lie below the diagonal. As in cross.cu, a
// thread's four neighbouring values of a row serve as fragments just as they lie.
KERNEL(add_product, 128, 3, Padded a, Padded b, int64_t depth, double sign, int64_t upper, Padded base, Padded out) {
  if (upper && blockIdx.x < blockIdx.y) return;
  int64_t top = int64_t(blockIdx.y) * kPanel + warp_in_block() / 2 * 32, left = int64_t(blockIdx.x) * kPanel + warp_in_block() % 2 * 32;
  double sums[4][4][2] = {};
#pragma unroll 4
  for (int64_t first = 0; first < depth; first += 4) {
    double from_a[4], from_b[4];
    load_four(from_a, &a.at(first + lane_in_quad(), top + 4 * quad_in_warp()), 4, true);
    load_four(from_b, &b.at(first + lane_in_quad(), left + 4 * quad_in_warp()), 4, true);
    mma_doubles(sums, from_a, from_b);
  }
  double before[8][4] = {};
  auto place = [&](Padded matrix, int i) { return &matrix.at(top + 4 * quad_in_warp() + i / 2, left + 8 * lane_in_quad() + i % 2 * 4); };
#pragma unroll
  for (int i = 0; base.values && i < 8; i++) load_four(before[i], place(base, i), 4, true);
#pragma unroll
  for (int i = 0; i < 8; i++) {
    auto value = [&](int n) { return fma(sign, sums[i / 2][n][i % 2], before[i][n]); };
    double2* to = reinterpret_cast<double2*>(place(out, i));
    to[0] = {value(0), value(1)}, to[1] = {value(2), value(3)};
  }
}

// Writes a linalg.Submatrix of count variables with its padding, and each row's sum of magnitudes. A warp takes a row.
KERNEL(scale_submatrix, 256, 4, Padded from, const int64_t* chosen, const double* scale, int64_t count, double diagonal, Padded out, double* norms) {
  int64_t row = warp_in_grid();
  double norm = 0;
#pragma unroll 4
  for (int64_t col = lane_in_warp(); col < out.stride; col += 32) {
    double v = row >= count || col >= count ? 0 : row == col ? diagonal : from.at(chosen[row], chosen[col]) * (scale[row] * scale[col]);
    out.at(row, col) = v, norm += fabs(v);
  }
  norm = warp_sum<32>(norm);
  if (lane_in_warp() == 0) norms[row] = norm;
}

// Factors a diagonal block in place, and writes the reciprocal of each pivot of U, or zero where a variable is skipped.
// A thread keeps 16 values of one column in registers, and each step shares one row.
KERNEL(factor_block, 256, 1, Padded block, double least_pivot, double* reciprocals) {
  __shared__ double rows[2][kPanel];
  int col = threadIdx.x % kPanel, first = threadIdx.x / kPanel;
  double own[kPanel / 4];
#pragma unroll
  for (int i = 0; i < kPanel / 4; i++) own[i] = block.at(first + 4 * i, col);
#pragma unroll 1
  for (int step = 0; step < kPanel; step++) {
    double* row = rows[step % 2];
#pragma unroll
    for (int i = 0; i < kPanel / 4; i++)
      if (first + 4 * i == step) row[col] = own[i];
    __syncthreads();
    bool kept = row[step] > least_pivot && row[step] < INFINITY;
    double reciprocal = kept ? 1 / sqrt(row[step]) : 0, u = kept ? row[col] * reciprocal : 0;
    if (first == 0 && col >= step) block.at(step, col) = block.at(col, step) = u;
    if (threadIdx.x == 0) reciprocals[step] = reciprocal;
#pragma unroll
    for (int i = 0; kept && i < kPanel / 4; i++) own[i] = fma(-(row[first + 4 * i] * reciprocal), u, own[i]);
  }
}

// Multiplies 64 rows of x by the inverse of a factored diagonal block's U', or of its U if backward. It also writes the
// result's transpose to mirror, unless that is null. A warp takes a column, and each of its lanes two rows.
KERNEL(substitute, 512, 2, Padded block, const double* reciprocals, int64_t backward, Padded x, Padded mirror) {
  // Backward substitution is forward substitution with the variables in reverse order.
  auto place = [&](int i) { return backward ? kPanel - 1 - i : i; };
  __shared__ double factor[kPanel][kPanel];
  for (int i = threadIdx.x; i < kPanel * kPanel; i += blockDim.x) {
    int row = i / kPanel, col = i % kPanel;
    factor[row][col] = row == col ? reciprocals[place(row)] : block.at(place(row), place(col));
  }
  int lane = lane_in_warp();
  int64_t col = warp_in_grid();
  double own[2] = {x.at(place(lane), col), x.at(place(32 + lane), col)};
  __syncthreads();
#pragma unroll
  for (int half = 0; half < 2; half++) {
#pragma unroll 8
    for (int i = 0; i < 32; i++) {
      const double* row = factor[32 * half + i];
      double solved = __shfl_sync(kFullMask, own[half], i) * row[32 * half + i];
      if (lane >= i) own[half] = lane == i ? solved : fma(-solved, row[32 * half + lane], own[half]);
      if (half == 0) own[1] = fma(-solved, row[32 + lane], own[1]);
    }
  }
#pragma unroll
  for (int half = 0; half < 2; half++) {
    x.at(place(32 * half + lane), col) = own[half];
    if (mirror.values) mirror.at(col, place(32 * half + lane)) = own[half];
  }
}
