// What density clustering does with the rows that a search offers: the twin of fallback/density.go.
#pragma once

#include "device.cuh"

constexpr int kNoRow = 0x7fffffff, kUntagged = -1, kNoEdge = -1;

#ifdef GPUACCEL_STANDIN
DEVICE bool replace_if(int* p, int expected, int v) { return *p == expected && (*p = v, true); }
#else
DEVICE bool replace_if(int* p, int expected, int v) { return atomicCAS(p, expected, v) == expected; }
#endif

// Reads past the L1 cache, which does not see what other multiprocessors write.
template <class T>
DEVICE T latest(const T* p) {
  return *static_cast<const volatile T*>(p);
}

// The twin of seam.Forest.
struct Forest {
  int* parents;

  DEVICE int root(int row) const {
    for (;;) {
      int parent = latest(parents + row), above = latest(parents + parent);
      if (above == parent) return parent;
      *static_cast<volatile int*>(parents + row) = above;
      row = above;
    }
  }

  DEVICE void join(int a, int b) const {
    do {
      a = root(a), b = root(b);
    } while (a != b && !replace_if(parents + greater(a, b), greater(a, b), lesser(a, b)));
  }
};

// The twin of kdtree.Reach.
struct Reach {
  double limit;
  int tie, tag;

  DEVICE bool covers(double key, int row) const { return key < limit || (key == limit && row < tie); }
  DEVICE bool admits(int other) const { return other != tag && other != kUntagged; }
  DEVICE bool open() const { return limit >= 0; }
  DEVICE void close() { limit = -INFINITY; }
};

struct Edge {
  double weight, key;
  int to;
};

// One row's search.
struct Seeker : Reach {
  double weight, key;  // of the best edge
  union {
    double bound;
    u64 mass;
  };
  int to, row;
};

struct Task {
  enum Kind : int64_t { kBridge, kCrowd, kLink, kHastyLink, kLeastTag } kind;
  double limit;
  const int* tags;  // null gives each row its number
  bool* asked;      // null asks about all
  void* results;    // edges, whether rows are crowded, a forest, or tags

  const double* floors;
  u64* bounds;  // null if a bridge is to ignore them
  const u64* masses;
  u64 need;

  DEVICE bool asks(int row) const { return !asked || asked[row]; }
  DEVICE bool hasty() const { return kind == kHastyLink; }
  DEVICE int tag_of(int row) const { return tags ? tags[row] : row; }
  DEVICE Forest forest() const { return {static_cast<int*>(results)}; }

  DEVICE void start(Seeker& s, int row) const {
    s.limit = limit, s.tie = kNoRow, s.tag = tag_of(row), s.row = row;
    s.weight = s.key = s.bound = INFINITY, s.to = kNoRow;
    if (kind == kCrowd) s.mass = 0, offer(s, row, 0);
    refresh(s);
  }

  // Takes in what other rows have found.
  DEVICE void refresh(Seeker& s) const {
    if (!bounds || !s.open()) return;
    double bound = __longlong_as_double(latest(bounds + s.tag));
    if (bound < s.bound) s.bound = bound, narrow(s);
  }

  // Whether rows with no lower floor than this can matter.
  DEVICE bool allows(const Seeker& s, double floor) const { return floor <= s.weight && floor <= s.bound; }

  // Rules out what it can before a key is paid for.
  DEVICE bool wants(const Seeker& s, int row) const {
    if (kind == kBridge) return allows(s, floors[row]);
    return kind != kLink || forest().root(row) != forest().root(s.row);
  }

  DEVICE void offer(Seeker& s, int row, double key) const {
    switch (kind) {
      case kBridge: {
        double weight = greater(key, greater(floors[row], floors[s.row]));
        if (weight > s.weight || (weight == s.weight && (key > s.key || (key == s.key && row > s.to)))) return;
        s.weight = weight, s.key = key, s.to = row;
        if (bounds && weight < s.bound) atomicMin(bounds + s.tag, u64(__double_as_longlong(weight)));
        return narrow(s);
      }
      case kCrowd:
        if ((s.mass += masses ? masses[row] : 1) >= need) s.close();
        return;
      case kLeastTag:
        if (s.tag == kUntagged || tags[row] < s.tag) s.tag = tags[row];
        return;
      default:
        if (tags[row] != s.to) s.to = tags[row], forest().join(s.row, row);
        if (hasty()) s.close();
    }
  }

  // whole is whether the search covered every row.
  DEVICE void finish(const Seeker& s, bool whole) const {
    switch (kind) {
      case kBridge:
        static_cast<Edge*>(results)[s.row] = s.weight > s.bound ? Edge{s.bound, 0, kNoEdge} : Edge{s.weight, s.key, s.to};
        return;
      case kCrowd:
        static_cast<bool*>(results)[s.row] = s.mass >= need;
        return;
      case kLeastTag:
        static_cast<int*>(results)[s.row] = s.tag;
        return;
      default:
        asked[s.row] = !whole || !s.open();
    }
  }

 private:
  DEVICE void narrow(Seeker& s) const {
    double floor = floors[s.row];
    if (s.bound < floor) {
      s.close();
    } else if (s.bound < s.weight) {
      s.limit = s.bound, s.tie = kNoRow;
    } else {
      s.limit = s.weight == floor ? s.key : s.weight, s.tie = s.to;  // if no edge is lighter, only a shorter one wins
    }
  }
};
