// The twins of split/impurity.go. A criterion describes each side of a candidate by its weight and a Sum: of its weighted targets,
// or if kByClasses, of a term for each class.
#pragma once

#include "forest.cuh"

// Declares a kernel for each criterion, such as NAME_gini.
#define FOR_EACH_CRITERION(DECLARE) \
  DECLARE(squared_error, SquaredError) DECLARE(two_classes, TwoClasses) DECLARE(gini, Gini) DECLARE(entropy, Entropy)

template <class T>
struct Means {
  using Sum = T;
  static constexpr bool kByClasses = false;

  static DEVICE double score(const Forest&, Sum left_sum, Sum right_sum, uint32_t left, uint32_t right) {
    double l = left, r = right, d = __dmul_rn(double(left_sum), r) - __dmul_rn(double(right_sum), l);
    return d * d / (l * r);
  }
};

struct SquaredError : Means<int64_t> {
  static DEVICE float gain(const Forest&, double score, Sum, uint32_t weight) { return score / weight; }
};

// The Gini impurity of two classes, whose targets are 0 and 1.
struct TwoClasses : Means<uint32_t> {
  static DEVICE float gain(const Forest&, double score, Sum, uint32_t weight) { return 2 * (score / weight); }
};

struct Gini {
  using Sum = int64_t;
  static constexpr bool kByClasses = true;

  static DEVICE Sum term(const Forest&, uint32_t weight) { return uint64_t(weight) * weight; }

  static DEVICE double score(const Forest&, Sum left_squares, Sum right_squares, uint32_t left, uint32_t right) {
    double l = left, r = right;
    return (__dmul_rn(double(left_squares), r) + __dmul_rn(double(right_squares), l)) / (l * r);
  }

  static DEVICE float gain(const Forest&, double score, Sum squares, uint32_t weight) { return greater(0., score - double(squares) / weight); }
};

constexpr double kEntropyScale = 1 << 26;

// split.XLogX, for x of at least 2.
static DEVICE_CALL int64_t x_log_x(uint32_t x) {
  constexpr int64_t kRootHalf = 0x3fe6a09e667f3bcd;
  int64_t bits = __double_as_longlong(x), k = (bits - kRootHalf) >> 52;
  double m = __longlong_as_double(bits - (k << 52)), s = (m - 1) / (m + 1), z = s * s, p = 1. / 17;
#pragma unroll
  for (int odd = 15; odd > 0; odd -= 2) p = __dmul_rn(p, z) + 1. / odd;
  return (double(k) + __dmul_rn(p * s, 2 * 1.4426950408889634074)) * x * kEntropyScale;
}

struct Entropy {
  using Sum = int64_t;
  static constexpr bool kByClasses = true;

  static DEVICE Sum term(const Forest& forest, uint32_t weight) {
    return weight < uint32_t(forest.x_log_x_count) ? __ldg(forest.x_log_x + weight) : x_log_x(weight);
  }

  static DEVICE double score(const Forest& forest, Sum left_terms, Sum right_terms, uint32_t left, uint32_t right) {
    return left_terms - term(forest, left) + right_terms - term(forest, right);
  }

  static DEVICE float gain(const Forest& forest, double score, Sum terms, uint32_t weight) {
    return greater(0., score - double(terms - term(forest, weight))) * (1 / kEntropyScale);
  }
};
