// What the kernels of exact neighbour search share: its two sides, the exact keys, and the scores that
// can be proven to matter.
#pragma once

#include "lanes.cuh"
#include "packed.cuh"

enum Metric : int64_t { kEuclidean, kCosine, kInnerProduct, kManhattan };

// A row of either precision, or an empty one.
struct AnyVector {
  const char* values;
  int64_t cols;
  bool single, aligned;

  DEVICE AnyVector(const Rows& rows, int64_t row, bool real = true)
      : values(static_cast<const char*>(rows.values) + row * rows.cols * (rows.single ? 4 : 8)),
        cols(real ? rows.cols : 0),
        single(rows.single),
        aligned(rows_aligned(rows.values, rows.cols)) {}

  template <class To>
  DEVICE void load(To (&to)[4], int64_t col) const {
    auto as = [&](auto zero) {
      decltype(zero) four[4];
      load_four(four, reinterpret_cast<const decltype(zero)*>(values) + col, cols - col, aligned);
#pragma unroll
      for (int i = 0; i < 4; i++) to[i] = four[i];
    };
    sizeof(To) == 4 || single ? as(0.0f) : as(0.0);
  }
};

// A block of the index. It is packed in a scattered order, so that its first slots are a fair sample
// however the rows are sorted.
struct Index {
  Rows rows;
  int64_t first;   // the number of its first row in the whole index
  int64_t stride;  // in rows, from one slot to the next; coprime with their count
  double* inverse_norms;  // of each row, for the cosine
  PackedCenters slots;

  Metric metric;
  const double* origin;  // of the filter's frame
  double scale;
  double key_noise;  // the round-off in an exact inner product, as a score of a query of length 1

  DEVICE int64_t row_in(int64_t slot) const { return u64(slot) * stride % u64(rows.count); }
};

// For the cosine, factor is the inverse norm. An inner product's score is factor x (key + offset).
struct QueryTerms {
  double factor, offset;
};

// A batch of queries, or some of them. What is kept for each is in the order of their positions here.
struct Queries {
  Rows rows;
  const int* list;  // the row at each position; null for all the rows
  int64_t own;      // the number in the index of the first row, or negative if they are not its rows
  QueryTerms* terms;
  PackedRows packed;

  DEVICE int64_t row_at(int64_t position) const { return list ? list[position] : position; }
};

// The key of seam.Metric, by a quad. The whole warp calls it.
DEVICE double exact_key(const Index& index, int64_t row, bool real, const Queries& queries, int64_t position) {
  AnyVector x(index.rows, row, real), q(queries.rows, queries.row_at(position));
  switch (index.metric) {
    case kEuclidean:
      return fold_lanes([](double sum, double a, double b) { return fma(a - b, a - b, sum); }, x, q);
    case kInnerProduct:
      return 0 - fold_lanes([](double sum, double a, double b) { return fma(a, b, sum); }, x, q);
    case kManhattan:
      return fold_lanes([](double sum, double a, double b) { return sum + fabs(a - b); }, x, q);
    default:
      double of_x = real ? index.inverse_norms[row] : 0, of_q = queries.terms[position].factor;
      auto term = [&](double sum, double a, double b) {
        double difference = __dmul_rn(a, of_x) - __dmul_rn(b, of_q);
        return fma(difference, difference, sum);
      };
      double squared = fold_lanes(term, x, q);
      return of_x == 0 || of_q == 0 ? 1 : squared / 2;
  }
}

// The greatest score that a row can have and still matter to one query.
class Limits {
 public:
  DEVICE Limits(const Index& index, const Queries& queries, int64_t position) : index(index), queries(queries), position(position) {}

  // If it is to be as near as any row that scored at most this.
  DEVICE float for_score(float score) const {
    if (index.metric == kManhattan) return trusted(score * (1 + 3 * sum_error()) + 1e-37f);
    if (index.metric == kInnerProduct) return trusted(score + 2 * product_error());
    return Bounds(index.slots).rival_limit(norms(), score);
  }

  // If its key is to be at most this.
  DEVICE float for_key(double key) const {
    if (index.metric == kManhattan) return for_score(key * index.scale);
    if (index.metric == kInnerProduct)
      return trusted(queries.terms[position].factor * (key + queries.terms[position].offset) + product_error());
    double radius = sqrt(greater(key, 0.0) * (index.metric == kCosine ? 2 : 1)) * index.scale;
    return Bounds(index.slots).radius_limit(norms(), radius * (1 + 0x1p-22));
  }

 private:
  DEVICE RowNorms norms() const { return queries.packed.norms[position]; }

  DEVICE static float trusted(float limit) { return limit < kNeverWins / 2 ? fmaxf(limit + fabsf(limit) * 0x1p-21f, -kNeverWins) : INFINITY; }

  // Relative, since no term is negative.
  DEVICE float sum_error() const { return index.rows.cols < 1 << 20 ? (index.rows.cols + 8) * 0x1p-24f : INFINITY; }

  DEVICE float product_error() const {
    float longest = __uint_as_float(index.slots.peaks->length), most_moved = __uint_as_float(index.slots.peaks->moved);
    float length = rough_sqrt(norms().squared), roundoff = (index.slots.chunks + 1) * 40 * 0x1p-23f;
    if (!(roundoff < 1.0f / 32)) return INFINITY;
    return 1.05f * ((length + norms().moved) * (most_moved + float(index.key_noise)) + (norms().moved + roundoff * length) * longest) + 1e-20f;
  }

  const Index& index;
  const Queries& queries;
  int64_t position;
};
