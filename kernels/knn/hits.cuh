// The threshold epilogue of neighbour search. A hit is a slot of the index that scores within a query's limit, and so is
// a candidate for its neighbours.
//
// A query's hits are in several parts, one for each thread that scores for it. So appending is a plain store, with no atomic.
#pragma once

#include "../distance/gemm.cuh"
#include "bands.cuh"

struct alignas(8) Hit {
  float score;
  uint32_t slot;  // which may be padding
};

struct Hits {
  Hit* lists;               // [query][capacity][parts]
  int* counts;              // [query][parts]. A count above the capacity means that hits were lost
  float* limits;            // [query]
  int64_t parts, capacity;  // parts is a power of two: a quad's four threads for each split

  DEVICE Hit* list(int64_t position, int part) const { return lists + position * capacity * parts + part; }
  DEVICE int& count(int64_t position, int part) const { return counts[position * parts + part]; }
};

// Appends hits from each group of Scores, for this thread's queries: every eighth of those that are left in its band.
template <class Group>
class Collector {
 public:
  DEVICE Collector(const Hits& hits, Band rest, int split)
      : hits(hits), first(uint32_t(rest.first * hits.parts) + 4 * split + lane_in_quad()), own_queries((rest.count + 7) / 8) {
    int64_t position = rest.first;
    list = hits.list(position, 4 * split + lane_in_quad());
#pragma unroll
    for (int r = 0; r < Group::kRows; r++) {
      limit[r] = r < own_queries ? hits.limits[position + 8 * r] : -INFINITY;
      count[r] = r < own_queries ? hits.counts[first + 8 * r * hits.parts] : 0;
    }
  }

  DEVICE void epilogue(const Group& scores, uint32_t first_slot) {
    // Hits are rare, so test the minimum of a run of scores first: one instruction a score, and one branch a run.
    constexpr int kRun = Group::kCenters < 16 ? Group::kCenters : 16;
#pragma unroll
    for (int r = 0; r < Group::kRows; r++) {
#pragma unroll
      for (int run = 0; run < Group::kCenters; run += kRun) {
        float even = scores.at(r, run), odd = scores.at(r, run + 1);
#pragma unroll
        for (int i = run + 2; i < run + kRun; i += 2) even = fminf(even, scores.at(r, i)), odd = fminf(odd, scores.at(r, i + 1));
        if (fminf(even, odd) > limit[r]) continue;
#pragma unroll
        for (int i = run; i < run + kRun; i++) {
          if (scores.at(r, i) > limit[r]) continue;
          uint32_t entry = 8 * r * uint32_t(hits.capacity) + lesser(count[r]++, int(hits.capacity) - 1);
          list[entry * uint32_t(hits.parts)] = {scores.at(r, i), first_slot + center_of(i)};
        }
      }
    }
  }

  DEVICE void finish() const {
#pragma unroll
    for (int r = 0; r < Group::kRows; r++)
      if (r < own_queries) hits.counts[first + 8 * r * hits.parts] = count[r];
  }

 private:
  const Hits& hits;
  uint32_t first;
  int own_queries;
  Hit* list;
  float limit[Group::kRows];
  int count[Group::kRows];
};
