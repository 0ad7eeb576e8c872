// Quantises the index and the queries of a neighbour search. For the cosine they are first scaled to length 1.
#include "../distance/quantize.cuh"
#include "search.cuh"
#include "shuffle.cuh"

// Quantises (x factor - origin) scale. A null origin is zero. Sets *unusable if a value is NaN or past the limit.
DEVICE RowNorms quantize_centered(const Quantized& to, int64_t vector, const AnyVector& x, double factor, const double* origin, double scale,
                            double limit, unsigned* unusable) {
  auto check = [&](double v) {
    if (!(fabs(v) <= limit)) *unusable = 1;
  };
  // The Manhattan distance has no quantised copy (no chunks), so its values are checked here.
  for (int64_t col = 4 * lane_in_quad(); to.chunks == 0 && col < x.cols; col += 16) {
    double values[4];
    x.load(values, col);
    for (double v : values) check(v);
  }
  return quantize_vector(to, vector, [&](float(&centered)[4], int64_t col) {
    double values[4], shift[4] = {};
    x.load(values, col);
    if (origin) load_four(shift, origin + col, x.cols - col, x.cols % 4 == 0);
#pragma unroll
    for (int i = 0; i < 4; i++) {
      check(values[i]);
      centered[i] = (__dmul_rn(values[i], factor) - shift[i]) * scale;
    }
  });
}

// The last cell that starts at or before a slot.
DEVICE int cell_of(const Index& index, int slot) {
  int low = 0;
  for (int step = 128; step > 0; step /= 2)
    if (low + step < index.cell_count && index.cells[low + step].first <= slot) low += step;
  return low;
}

// Fills the slots. Their rows are those of `order`, cell after cell, or without cells all the rows shuffled.
KERNEL(quantize_index, 256, 2, Index index, const int* order, double limit, unsigned* unusable) {
  quantize_as_centers(index.slots, index.metric != kInnerProduct, [&](int64_t slot) {
    int number = cell_of(index, slot);
    Cell cell = index.cell(number);
    int offset = slot - cell.first, row = offset >= cell.count ? -1 : order ? order[cell.rows_before + offset] : shuffled(offset, cell.count);
    AnyVector x(index.rows, greater(row, 0), row >= 0);
    double factor = index.metric == kCosine ? inverse_norm(x) : 1;
    RowNorms norms = quantize_centered(index.slots, slot, x, factor, index.origin(number), -index.scale, limit, unusable);
    if (index.cell_count > 1) warp_atomic_max(&index.cells[number].radius, __float_as_uint(true_length(norms, index.slots)));
    if (lane_in_quad() == 0) index.slot_rows[slot] = row;
    if (row < 0) return RowNorms{NAN, 0};  // which never wins
    if (index.metric == kCosine) {
      if (lane_in_quad() == 0) index.inverse_norms[row] = factor;
      // A row of zeros is at right angles to every query, as if it had a column of its own.
      if (factor == 0) norms.squared += float(index.scale * index.scale);
    }
    return norms;
  });
}

KERNEL(quantize_queries, 256, 2, Index index, Queries queries, double limit, unsigned* unusable) {
  each_quad(ceil_div(queries.quantized.count, kTile) * kTile, [&](int64_t vector) {
    Band rest = queries.bands.rest_from(vector);
    bool in_range = rest.count > 0;
    AnyVector q(queries.rows, in_range ? queries.row_at(rest.first) : 0, in_range);
    QueryTerms terms{index.metric == kCosine ? inverse_norm(q) : 1, 0, rest.cell};
    RowNorms norms;
    if (index.metric == kInnerProduct) {
      // Neither a query's own scale nor the index's origin changes the order of its products.
      double scale = lesser(inverse_norm(q), 0x1p480);
      terms.factor = scale * index.scale;
      terms.offset = fold_lanes([](double sum, double a, double b) { return fma(a, b, sum); }, q, Vector(index.origins, index.rows.cols));
      norms = quantize_centered(queries.quantized, vector, q, 1, nullptr, scale, limit, unusable);
    } else {
      norms = quantize_centered(queries.quantized, vector, q, terms.factor, index.origin(rest.cell), index.scale, limit, unusable);
    }
    if (terms.factor == 0) norms.residual = INFINITY;  // a query with no direction: its scores prove nothing
    if (in_range && lane_in_quad() == 0) queries.quantized.norms[rest.first] = norms, queries.terms[rest.first] = terms;
  });
}
