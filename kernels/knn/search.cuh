// What the kernels of exact neighbour search share: the index, the queries, the exact keys, and the limits on the scores
// that can matter. A key is the float64 number that ops.Metric ranks rows by; a score is the filter's estimate.
#pragma once

#include "../distance/filter.cuh"
#include "../internal/input/lanes.cuh"
#include "bands.cuh"

enum Metric : int64_t { kEuclidean, kCosine, kInnerProduct, kManhattan };  // as ops.Metric

// A row of either precision, or an empty one.
struct AnyVector {
  const char* values;
  int64_t cols;
  bool is_float32, aligned;

  DEVICE AnyVector(const Rows& rows, int64_t row, bool in_range = true)
      : values(static_cast<const char*>(rows.values) + row * rows.cols * (rows.is_float32 ? 4 : 8)),
        cols(in_range ? rows.cols : 0),
        is_float32(rows.is_float32),
        aligned(rows_aligned(rows.values, rows.cols)) {}

  template <class To>
  DEVICE void load(To (&to)[4], int64_t col) const {
    auto as = [&](auto zero) {
      decltype(zero) four[4];
      load_four(four, reinterpret_cast<const decltype(zero)*>(values) + col, cols - col, aligned);
#pragma unroll
      for (int i = 0; i < 4; i++) to[i] = four[i];
    };
    sizeof(To) == 4 || is_float32 ? as(0.0f) : as(0.0);
  }
};

// The slots of the rows that are nearest to one origin; see robust.Survey.
struct Cell {
  int first, count;  // first is a multiple of kCenterGroup
  int rows_before;   // the counts of the cells before it
  unsigned radius;   // a bound on its rows' scaled distances from the origin, as the bits of a float
};

// A block of the index. A slot is a position in its quantised copy, which arrange.cu lays out: by cell, shuffled within
// each, and with one slot for all the copies of a row.
struct Index {
  Rows rows;
  int64_t first;           // the number of its first row in the whole index
  int* slot_rows;          // -1 for the padding between cells
  int* next_copies;        // for each row, the next that is equal to it, or -1; null if copies have slots of their own
  double* inverse_norms;   // of each row, for the cosine
  QuantizedCenters slots;  // each row less its cell's origin

  Cell* cells;  // null if every row has a slot, in one cell
  int64_t cell_count;
  const double* origins;  // [cell][col]

  Metric metric;
  double scale;
  double key_noise;  // the round-off in an exact inner product, as a score of a query of length 1

  DEVICE int row_in(int64_t slot) const { return slot < slots.count ? slot_rows[slot] : -1; }
  DEVICE int next_copy(int row) const { return next_copies ? next_copies[row] : -1; }
  DEVICE double factor_of(int row) const { return metric == kCosine ? inverse_norms[row] : 1; }  // keys see a row's values times this
  DEVICE Cell cell(int number) const { return cells ? cells[number] : Cell{0, int(slots.count), 0, 0}; }
  DEVICE const double* origin(int cell) const { return origins + cell * rows.cols; }

  // The scaled distance that a key stands for, under the metrics that have cells.
  DEVICE double distance_at(double key) const { return sqrt(greater(key, 0.0) * (metric == kCosine ? 2 : 1)) * scale; }

  // Whether no row of a cell can have a key this low, for a query at the scaled distances from_origin, of that cell, and
  // from_other, of any other. Both tests are the triangle inequality. The second uses that each row is nearest to its own origin.
  DEVICE bool is_beyond(double key, float radius, float from_origin, float from_other) const {
    constexpr float kSlack = 0x1p-18f;  // for the rounding of the distances
    from_origin *= 1 - kSlack;
    return fmaxf(from_origin - radius, (from_origin - from_other * (1 + kSlack)) / 2) > distance_at(key) * (1 + kSlack) + 1e-14;
  }
};

// What is known about a query. For the cosine, factor is its inverse norm. For the inner product, a score is
// factor x (key + offset).
struct QueryTerms {
  double factor, offset;
  int64_t cell;  // whose origin it is quantised from
};

// Pairs of a query and a cell to search for it, sorted by cell. Arrays with an entry for each go by its position in the list.
struct Queries {
  Rows rows;
  const int* list;  // the row at each position; null for all the rows
  Bands bands;
  int64_t own;  // if the queries are the index's own rows, the number of the first; otherwise negative
  QueryTerms* terms;
  QuantizedRows quantized;  // whose units go by the bands, and whose norms by position

  DEVICE int64_t count() const { return bands.positions; }
  DEVICE int64_t row_at(int64_t position) const { return list ? list[position] : position; }
};

// A bound on the length that a vector had before it was quantised.
DEVICE float true_length(RowNorms norms, const Quantized& of) { return approx_sqrt(norms.squared) * (1.001f + of.chunks * 0x1p-21f) + norms.residual; }

// The key of ops.Metric between a row of the index and a query, by a quad. The whole warp calls it.
DEVICE double exact_key(const Index& index, int64_t row, bool in_range, const Queries& queries, int64_t position) {
  AnyVector x(index.rows, row, in_range), q(queries.rows, queries.row_at(position));
  switch (index.metric) {
    case kEuclidean:
      return fold_lanes([](double sum, double a, double b) { return fma(a - b, a - b, sum); }, x, q);
    case kInnerProduct:
      return 0 - fold_lanes([](double sum, double a, double b) { return fma(a, b, sum); }, x, q);
    case kManhattan:
      return fold_lanes([](double sum, double a, double b) { return sum + fabs(a - b); }, x, q);
    default:
      double of_x = in_range ? index.inverse_norms[row] : 0, of_q = queries.terms[position].factor;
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

  // For a row that is to be as near as any that scored at most this.
  DEVICE float for_score(float score) const {
    if (index.metric == kManhattan) return trusted(score * (1 + 3 * sum_error()) + 1e-37f);
    if (index.metric == kInnerProduct) return trusted(score + 2 * product_error());
    return ErrorBounds(index.slots).runner_up_limit(norms(), score);
  }

  // For a row whose key is to be at most this.
  DEVICE float for_key(double key) const {
    if (index.metric == kManhattan) return for_score(key * index.scale);
    if (index.metric == kInnerProduct)
      return trusted(queries.terms[position].factor * (key + queries.terms[position].offset) + product_error());
    return ErrorBounds(index.slots).radius_limit(norms(), index.distance_at(key) * (1 + 0x1p-22));
  }

 private:
  DEVICE RowNorms norms() const { return queries.quantized.norms[position]; }

  DEVICE static float trusted(float limit) { return limit < kNeverWins / 2 ? fmaxf(limit + fabsf(limit) * 0x1p-21f, -kNeverWins) : INFINITY; }

  // The round-off of a Manhattan score. It is relative, since no term is negative.
  DEVICE float sum_error() const { return index.rows.cols < 1 << 20 ? (index.rows.cols + 8) * 0x1p-24f : INFINITY; }

  // The absolute error of an inner product's score.
  DEVICE float product_error() const {
    float max_length = __uint_as_float(index.slots.maxima->length), max_residual = __uint_as_float(index.slots.maxima->residual);
    float length = approx_sqrt(norms().squared), roundoff = (index.slots.chunks + 1) * 40 * 0x1p-23f;
    if (!(roundoff < 1.0f / 32)) return INFINITY;
    return 1.05f * ((length + norms().residual) * (max_residual + float(index.key_noise)) + (norms().residual + roundoff * length) * max_length) + 1e-20f;
  }

  const Index& index;
  const Queries& queries;
  int64_t position;
};
