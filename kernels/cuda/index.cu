// Packs both sides of a neighbour search. For the cosine they are first scaled to length 1.
#include "packing.cuh"
#include "search.cuh"

// Packs (x factor - origin) scale. A null origin is zero.
DEVICE RowNorms pack_framed(const Packed& to, int64_t vector, const AnyVector& x, double factor, const double* origin, double scale,
                            double limit, unsigned* unusable) {
  auto check = [&](double v) {
    if (!(fabs(v) <= limit)) *unusable = 1;
  };
  // The Manhattan distance has no packed copy, whose making would check the values.
  for (int64_t col = 4 * lane_in_quad(); to.chunks == 0 && col < x.cols; col += 16) {
    double values[4];
    x.load(values, col);
    for (double v : values) check(v);
  }
  return pack_vector(to, vector, [&](float(&framed)[4], int64_t col) {
    double values[4], shift[4] = {};
    x.load(values, col);
    if (origin) load_four(shift, origin + col, x.cols - col, x.cols % 4 == 0);
#pragma unroll
    for (int i = 0; i < 4; i++) {
      check(values[i]);
      framed[i] = (__dmul_rn(values[i], factor) - shift[i]) * scale;
    }
  });
}

KERNEL(pack_index, 256, 2, Index index, double limit, unsigned* unusable) {
  pack_as_centers(index.slots, index.metric != kInnerProduct, [&](int64_t slot) {
    int64_t row = index.row_in(slot);
    AnyVector x(index.rows, row, slot < index.rows.count);
    double factor = index.metric == kCosine ? inverse_norm(x) : 1;
    RowNorms norms = pack_framed(index.slots, slot, x, factor, index.origin, -index.scale, limit, unusable);
    if (index.metric == kCosine && x.cols > 0) {
      if (lane_in_quad() == 0) index.inverse_norms[row] = factor;
      // A row of zeros is at right angles to every query, as if it had a column of its own.
      if (factor == 0) norms.squared += float(index.scale * index.scale);
    }
    return norms;
  });
}

KERNEL(pack_queries, 256, 2, Index index, Queries queries, double limit, unsigned* unusable) {
  each_quad(ceil_div(queries.packed.count, kTile) * kTile, [&](int64_t position) {
    bool real = position < queries.packed.count;
    AnyVector q(queries.rows, real ? queries.row_at(position) : 0, real);
    QueryTerms terms{index.metric == kCosine ? inverse_norm(q) : 1, 0};
    RowNorms norms;
    if (index.metric == kInnerProduct) {
      // A query's own scale and the index's origin change every product alike.
      double scale = lesser(inverse_norm(q), 0x1p480);
      terms = {scale * index.scale, fold_lanes([](double sum, double a, double b) { return fma(a, b, sum); }, q, Vector(index.origin, index.rows.cols))};
      norms = pack_framed(queries.packed, position, q, 1, nullptr, scale, limit, unusable);
    } else {
      norms = pack_framed(queries.packed, position, q, terms.factor, index.origin, index.scale, limit, unusable);
    }
    if (terms.factor == 0) norms.moved = INFINITY;  // its scores say nothing
    if (real && lane_in_quad() == 0) queries.packed.norms[position] = norms, queries.terms[position] = terms;
  });
}
