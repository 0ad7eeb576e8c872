// Naive Bayes: sums over the rows of each class, and each row's score for each class. Dense rows come as a Csr that has no offsets.
//
// The sums are a reduction by key, so they need no float atomics and no more work for many classes than for few. The items are sorted
// by key: rows by their class if they are dense, and otherwise stored values by their class and column. A thread then sums a
// chunk of items, and a second kernel joins the runs that span chunks.
#include "../internal/input/rows.cuh"
#include "../sparse/csr.cuh"

enum BayesTerm : int64_t { kValue, kCount, kPresence, kDeviation };  // as ops.BayesTerm

constexpr int kChunk = 64;    // as in sums.go
constexpr int kKeyBits = 40;  // above which a stored value's key has its row
constexpr int kPlanes = 4;    // the most of ops.ClassSums
constexpr int kSegment = 512;  // ops.SparseSegment

// Turns values into terms, and notes the first row that has one out of range.
struct TermReader {
  BayesTerm term;
  double threshold, least, greatest;
  int64_t first_row;
  u64* failed;

  DEVICE double read(const Csr& x, int64_t position, int64_t row) const {
    double v = x.value(position);
    if (!(v >= least && v <= greatest)) atomicMin(failed, u64(first_row + row));
    return term == kPresence ? double(v > threshold) : v;
  }
};

KERNEL(bayes_sort_keys, 256, 4, Csr x, const int* classes, u64* keys, int* payloads) {
  grid_stride(x.offsets ? x.stored : x.rows, [&](int64_t i) {
    int64_t row = x.offsets ? x.row_of(x.first + i) : i;
    keys[i] = x.offsets ? u64(row) << kKeyBits | u64(classes[row] * x.cols + x.indices[x.first + i]) : u64(classes[row]);
    payloads[i] = i;
  });
}

// Sorted items, of width values each, and their sums.
struct ClassRuns {
  const u64* keys;
  const int* payloads;
  int64_t count, width, planes, cells;
  double* partials;  // chunks x width x planes, of the run that a chunk continues
  double* totals;    // planes x cells

  DEVICE int64_t key(int64_t item) const { return keys[item] & ((u64(1) << kKeyBits) - 1); }
  DEVICE bool continues(int64_t chunk) const { return chunk > 0 && key(chunk * kChunk - 1) == key(chunk * kChunk); }
};

KERNEL(bayes_sum_chunks, 256, 2, Csr x, ClassRuns runs, TermReader reader, Weights weights, const double* means) {
  int64_t task = thread_in_grid(), chunk = task / runs.width, col = task % runs.width;
  int64_t item = chunk * kChunk, end = lesser<int64_t>(item + kChunk, runs.count);
  for (bool continued = item < end && runs.continues(chunk); item < end; continued = false) {
    int64_t key = runs.key(item), cell = key * runs.width + col;
    double sums[kPlanes] = {}, mean = means ? means[cell] : 0;
    for (; item < end && runs.key(item) == key; item++) {
      int64_t payload = runs.payloads[item], row = x.offsets ? int64_t(runs.keys[item] >> kKeyBits) : payload;
      double term = reader.read(x, x.first + payload * runs.width + col, row) - mean, w = weights.at(row);
      sums[0] = fma(w, term, sums[0]);
      if (means) sums[1] = fma(w * term, term, sums[1]), sums[2] += w, sums[3] += w > 0;
    }
#pragma unroll
    for (int plane = 0; plane < kPlanes; plane++) {
      if (plane >= runs.planes) continue;
      if (continued)
        runs.partials[task * runs.planes + plane] = sums[plane];
      else
        runs.totals[plane * runs.cells + cell] += sums[plane];
    }
  }
}

// A warp for each chunk and column. That of the first chunk to continue a run adds up all those that do.
KERNEL(bayes_join_chunks, 256, 4, ClassRuns runs) {
  int64_t task = thread_in_grid() / 32, first = task / runs.width, col = task % runs.width, chunks = ceil_div(runs.count, kChunk);
  if (first >= chunks || !runs.continues(first)) return;
  int64_t key = runs.key(first * kChunk);
  if (runs.continues(first - 1) && runs.key((first - 1) * kChunk) == key) return;
  for (int plane = 0; plane < runs.planes; plane++) {
    double sum = 0;
    for (int64_t chunk = first + lane_in_warp(); chunk < chunks && runs.key(chunk * kChunk) == key; chunk += 32)
      sum += runs.partials[(chunk * runs.width + col) * runs.planes + plane];
    sum = warp_sum<32>(sum);
    if (lane_in_warp() == 0) runs.totals[plane * runs.cells + key * runs.width + col] += sum;
  }
}

// The twin of ops.Likelihood. Its bias is SparseBias where that applies.
struct Likelihood {
  const double *coef, *bias, *means;
  const int* far;
  const int64_t* far_offsets;
  int64_t classes;
  double far_score;
};

// The twin of ops.ScoreRow, for one class.
DEVICE double score_of(const Csr& x, const Likelihood& l, const TermReader& reader, int64_t row, int64_t k) {
  int64_t start = x.offsets ? x.offsets[row] : row * x.cols, end = x.offsets ? x.offsets[row + 1] : start + x.cols;
  auto cell_at = [&](int64_t p) { return (x.offsets ? x.indices[p] : p - start) * l.classes + k; };
  double chain = 0, total = l.bias[k];
  if (reader.term != kDeviation) {
    int terms = 0;
#pragma unroll 4
    for (int64_t p = start; p < end; p++) {
      double coef = l.coef[cell_at(p)], term = reader.read(x, p, row);
      if (term != 0) chain = fma(term, coef, chain), terms++;
      if (terms == kSegment) total += chain, chain = 0, terms = 0;
    }
    return total + chain;
  }
#pragma unroll 4
  for (int64_t p = start; p < end; p++) {
    double mean = l.means[cell_at(p)], coef = l.coef[cell_at(p)], deviation = reader.read(x, p, row) - mean, zero = 0;
    if (x.offsets && __dmul_rn(__dmul_rn(mean, mean), coef) >= l.far_score) zero = __dmul_rn(mean, mean);
    chain = fma(fma(deviation, deviation, -zero), coef, chain);
  }
  for (int64_t i = l.far_offsets[k], p = start; x.offsets && i < l.far_offsets[k + 1]; i++) {
    while (p < end && x.indices[p] < l.far[i]) p++;
    int64_t cell = l.far[i] * l.classes + k;
    if (p == end || x.indices[p] != l.far[i]) chain = fma(__dmul_rn(l.means[cell], l.means[cell]), l.coef[cell], chain);
  }
  return chain + total;
}

// A team of lanes for each row, which share out the classes in rotation. The choice is the twin of ops.Likeliest. scores may be null.
KERNEL(bayes_classify, 256, 2, Csr x, Likelihood l, TermReader reader, int64_t team, int* classes, double* scores) {
  int64_t row = thread_in_grid() / team, lane = thread_in_grid() % team;
  double best = -INFINITY;
  int chosen = 0;
  for (int64_t k = lane; row < x.rows && k < l.classes; k += team) {
    double score = score_of(x, l, reader, row, k);
    if (scores) scores[row * l.classes + k] = score;
    if (!(score <= best)) best = score == score ? score : INFINITY, chosen = k;
  }
  for (int distance = 1; distance < team; distance *= 2) {
    double theirs = __shfl_xor_sync(kFullMask, best, distance);
    int other = __shfl_xor_sync(kFullMask, chosen, distance);
    if (theirs > best || (theirs == best && other < chosen)) best = theirs, chosen = other;
  }
  if (row < x.rows && lane == 0) classes[row] = fabs(best) < INFINITY ? chosen : -1;
}
