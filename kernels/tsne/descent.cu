// t-SNE's affinities, and all of ops.Descent but the mesh.
#include "../graph/adjacency.cuh"
#include "../internal/launch/decay.cuh"
#include "points.cuh"

constexpr int kThreads = 256;
constexpr int kLanes = 16;  // ops.SumLanes

// Overwrites each row's keys with its conditional probabilities. It is the twin of conditionals in fallback/tsne, which explains it.
KERNEL(tsne_conditionals, kThreads, 1, const int* neighbors, double* keys, int64_t first, int64_t end, int64_t k, int64_t squared,
       double perplexity) {
  grid_stride(end - first, [&](int64_t i) {
    int64_t row = first + i, count = k;
    double* values = keys + row * k;
    while (count > 0 && neighbors[row * k + count - 1] == row) values[--count] = 0;
    if (count == 0) return;
    double nearest = values[0], farthest = values[count - 1];
    for (int64_t j = 0; j < count; j++) {
      double offset = nearest == farthest ? 0 : (values[j] - nearest) / (farthest - nearest);
      values[j] = squared || offset == 0 ? offset : __dmul_rn(offset, (values[j] + nearest) / (farthest + nearest));
    }
    double precision = 4, low = 0, high = 0, sum;
    for (int step = 1;; step++) {
      double mean = 0, square = 0;
      sum = 0;
      for (int64_t j = 0; j < count; j++) {
        double exponent = __dmul_rn(values[j], precision), weight = decay(exponent), term = __dmul_rn(exponent, weight);
        sum += weight, mean += term, square = fma(exponent, term, square);
      }
      mean /= sum;
      double wanted = __dmul_rn(perplexity, decay(mean)), excess = (sum - wanted) / (sum + wanted), variance = fma(-mean, mean, square / sum);
      if (fabs(excess) < 1e-7 || !(variance > 0) || step == 100) break;
      (excess > 0 ? low : high) = precision;
      double half_step = greater(lesser(excess / variance, 0.6), -0.6);
      precision = __dmul_rn(precision, (1 + half_step) / (1 - half_step));
      if (low > 0 && high > 0 && !(low < precision && precision < high)) precision = sqrt(__dmul_rn(low, high));
    }
    for (int64_t j = 0; j < count; j++) {
      double probability = decay(__dmul_rn(values[j], precision)) / sum;
      values[j] = probability < 0x1p-40 ? 0 : probability;
    }
  });
}

// The arrays of a descent. Those of float have a Point for each vertex.
struct Descent {
  const int64_t* offsets;
  const Arc* arcs;
  int64_t vertices, dims;
  float* positions;
  float* velocities;
  float* gains;
  float* attraction;
  float* repulsion;
  float* gradient;
  u64* totals;       // ops.KLTotals
  unsigned* bounds;  // the greatest ordered_float_bits of each of three coordinates, and then of their negatives
  double similarity_scale;
};

template <int Width>
DEVICE Point<Width>* points(float* values) {
  return reinterpret_cast<Point<Width>*>(values);
}

template <int Width>
DEVICE float squared_length(Point<Width> p) {
  float sum = times(p.at[0], p.at[0]);
#pragma unroll
  for (int d = 1; d < Width; d++) sum += times(p.at[d], p.at[d]);
  return sum;
}

// Two points.
template <int Width>
struct Pair {
  Point<Width> difference;
  float remoteness;  // one over their closeness

  DEVICE Pair(Point<Width> own, Point<Width> other) {
#pragma unroll
    for (int d = 0; d < Width; d++) difference.at[d] = own.at[d] - other.at[d];
    remoteness = 1 + (Width == 3 ? times(squared_length(difference), 0.5f) : squared_length(difference));
  }

  DEVICE float closeness() const { return 1 / remoteness; }
  DEVICE float similarity() const { return Width == 3 ? times(closeness(), sqrtf(closeness())) : closeness(); }

  DEVICE void add_to(Point<Width>& force, float strength) const {
#pragma unroll
    for (int d = 0; d < Width; d++) force.at[d] += times(strength, difference.at[d]);
  }
};

// A launch has kLanes threads for each vertex from first up to end. Warps stay whole, for their shuffles, so the last threads may repeat a vertex.
struct Vertex {
  int index;
  bool writes;  // one of its threads does

  DEVICE Vertex(int64_t first, int64_t end) {
    int64_t own = first + thread_in_grid() / kLanes;
    index = lesser(own, end - 1), writes = own < end && threadIdx.x % kLanes == 0;
  }
};

template <int Width>
DEVICE Point<Width> sum_lanes(Point<Width> p) {
#pragma unroll
  for (int d = 0; d < Width; d++) p.at[d] = warp_sum<kLanes>(p.at[d]);
  return p;
}

// Visits this lane's share of a vertex's arcs. The gather of their far ends is what takes the time, so several are in flight at once.
template <int Width, class Visit>
DEVICE void each_arc(const Descent& s, int v, Visit visit) {
  constexpr int kBatch = 4;
  const Point<Width>* positions = points<Width>(s.positions);
  Point<Width> own = positions[v];
  const Arc* list = s.arcs + s.offsets[v] + threadIdx.x % kLanes;
  for (int left = int(s.offsets[v + 1] - s.offsets[v]) - threadIdx.x % kLanes; left > 0; left -= kBatch * kLanes, list += kBatch * kLanes) {
    Arc arcs[kBatch];
    Point<Width> ends[kBatch];
#pragma unroll
    for (int j = 0; j < kBatch; j++) arcs[j] = j * kLanes < left ? list[j * kLanes] : Arc{v, 0};
#pragma unroll
    for (int j = 0; j < kBatch; j++) ends[j] = positions[arcs[j].to];
#pragma unroll
    for (int j = 0; j < kBatch; j++)
      if (arcs[j].weight > 0) visit(Pair<Width>(own, ends[j]), arcs[j].weight);
  }
}

template <int Width>
DEVICE void attract(const Descent& s, Vertex v) {
  Point<Width> force = {};
  each_arc<Width>(s, v.index, [&](Pair<Width> pair, float weight) { pair.add_to(force, weight / pair.remoteness); });
  force = sum_lanes(force);
  if (v.writes) points<Width>(s.attraction)[v.index] = force;
}

template <int Width>
DEVICE void repel_exactly(const Descent& s, Vertex v) {
  const Point<Width>* positions = points<Width>(s.positions);
  Point<Width> own = positions[v.index], force = {};
  float sum = 0;
#pragma unroll 4
  for (int other = threadIdx.x % kLanes; other < int(s.vertices); other += kLanes) {
    Pair<Width> pair(own, positions[other]);
    float similarity = other == v.index ? 0 : pair.similarity();
    sum += similarity;
    pair.add_to(force, times(similarity, pair.closeness()));
  }
  force = sum_lanes(force), sum = warp_sum<kLanes>(sum);
  if (v.writes) points<Width>(s.repulsion)[v.index] = force, atomicAdd(&s.totals[0], u64(int64_t(times(sum, s.similarity_scale))));
}

// The twin of logarithm in fallback/tsne.
DEVICE float logarithm(float x) {
  int exponent = int(__float_as_uint(x) - 0x3f3504f3) >> 23;
  float fraction = __uint_as_float(__float_as_uint(x) - (unsigned(exponent) << 23)), s = (fraction - 1) / (fraction + 1), z = times(s, s);
  float series = times(times(times(z, 2.0f / 7) + 2.0f / 5, z) + 2.0f / 3, z) + 2;
  return times(series, s) + times(float(exponent), 0.6931471805599453f);
}

template <int Width>
DEVICE void measure(const Descent& s, Vertex v) {
  constexpr float kWeightScale = 1 << 24;  // ops.WeightScale
  float weights = 0, costs = 0;
  each_arc<Width>(s, v.index, [&](Pair<Width> pair, float weight) { weights += weight, costs += times(weight, logarithm(weight / pair.similarity())); });
  weights = warp_sum<kLanes>(weights), costs = warp_sum<kLanes>(costs);
  add_to_total(&s.totals[1], v.writes ? int64_t(times(weights, kWeightScale)) : 0);
  add_to_total(&s.totals[2], v.writes ? int64_t(times(costs, kWeightScale)) : 0);
}

KERNEL(tsne_attract_2, kThreads, 4, Descent descent, int64_t first, int64_t end) { attract<2>(descent, {first, end}); }
KERNEL(tsne_attract_3, kThreads, 1, Descent descent, int64_t first, int64_t end) { attract<3>(descent, {first, end}); }
KERNEL(tsne_repel_2, kThreads, 1, Descent descent, int64_t first, int64_t end) { repel_exactly<2>(descent, {first, end}); }
KERNEL(tsne_repel_3, kThreads, 1, Descent descent, int64_t first, int64_t end) { repel_exactly<3>(descent, {first, end}); }
KERNEL(tsne_measure_2, kThreads, 1, Descent descent, int64_t first, int64_t end) { measure<2>(descent, {first, end}); }
KERNEL(tsne_measure_3, kThreads, 1, Descent descent, int64_t first, int64_t end) { measure<3>(descent, {first, end}); }

// ops.DescentStep, with the Repulsion already times the similarity's scale.
struct Step {
  double attraction, repulsion, learning_rate, momentum, max_length, centre_x, centre_y, centre_z;
  int64_t restart;
};

// Maps a float to an integer that orders as it does, and is not zero.
DEVICE unsigned ordered_float_bits(float v) {
  unsigned bits = __float_as_uint(v);
  return bits >> 31 ? ~bits : bits | 1u << 31;
}

// Few warps hold an extreme, so looking first spares most of the atomics.
DEVICE void raise_bound(unsigned* bound, unsigned bits) {
  bits = warp_reduce<32>(bits, [](unsigned a, unsigned b) { return greater(a, b); });
  if (lane_in_warp() == 0 && bits > *bound) atomicMax(bound, bits);
}

template <int Width>
DEVICE void move(const Descent& s, const Step& step) {
  float pull = step.attraction, push = step.repulsion / double(greater<int64_t>(s.totals[0], 1)), rate = step.learning_rate;
  float momentum = step.momentum, longest = step.max_length, centre[3] = {float(step.centre_x), float(step.centre_y), float(step.centre_z)};
  unsigned highs[Width] = {}, lows[Width] = {};
  grid_stride(s.vertices, [&](int64_t v) {
    Point<Width> attraction = points<Width>(s.attraction)[v], repulsion = points<Width>(s.repulsion)[v], position = points<Width>(s.positions)[v];
    Point<Width> velocity = {}, gain = {}, gradient = {};
    if (!step.restart) velocity = points<Width>(s.velocities)[v], gain = points<Width>(s.gains)[v];
#pragma unroll
    for (int d = 0; d < Width; d++) {
      if (d >= s.dims) continue;
      float slope = times(pull, attraction.at[d]) - times(push, repulsion.at[d]), old = step.restart ? 1 : gain.at[d];
      bool downhill = (velocity.at[d] < 0 && slope > 0) || (velocity.at[d] > 0 && slope < 0);
      gain.at[d] = downhill ? old + 0.2f : fmaxf(times(old, 0.8f), 0.01f);
      gradient.at[d] = times(slope, gain.at[d]);
      velocity.at[d] = times(momentum, velocity.at[d]) - times(rate, gradient.at[d]);
    }
    float length = sqrtf(squared_length(velocity)), shortening = length > longest ? longest / length : 1;
#pragma unroll
    for (int d = 0; d < Width; d++) {
      velocity.at[d] = times(velocity.at[d], shortening);
      position.at[d] = (position.at[d] - centre[d]) + velocity.at[d];
      highs[d] = greater(highs[d], ordered_float_bits(position.at[d])), lows[d] = greater(lows[d], ordered_float_bits(-position.at[d]));
    }
    points<Width>(s.positions)[v] = position, points<Width>(s.velocities)[v] = velocity;
    points<Width>(s.gains)[v] = gain, points<Width>(s.gradient)[v] = gradient;
  });
#pragma unroll
  for (int d = 0; d < Width; d++) raise_bound(&s.bounds[d], highs[d]), raise_bound(&s.bounds[3 + d], lows[d]);
}

KERNEL(tsne_move_2, kThreads, 1, Descent descent, Step step) { move<2>(descent, step); }
KERNEL(tsne_move_3, kThreads, 1, Descent descent, Step step) { move<3>(descent, step); }

// Writes the positions as rows x dims. numbers is null if the vertices are numbered as the rows are.
KERNEL(tsne_order_by_row, kThreads, 1, Descent descent, const int* numbers, int64_t width, float* out) {
  grid_stride(descent.vertices, [&](int64_t row) {
    for (int64_t d = 0; d < descent.dims; d++) out[row * descent.dims + d] = descent.positions[(numbers ? numbers[row] : row) * width + d];
  });
}
