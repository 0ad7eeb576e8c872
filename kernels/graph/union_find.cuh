// A lock-free concurrent union-find, with path splitting: the twin of package unionfind.
//
// A root is always linked under a lesser one, so a set's root is its least member whatever the order of the threads. And
// a parent only ever moves towards the root, so a stale one is still an ancestor.
#pragma once

#include "../internal/launch/device.cuh"

// Reads past the L1 cache, which does not see what other multiprocessors write.
template <class T>
DEVICE T latest(const T* p) {
  return *static_cast<const volatile T*>(p);
}

struct UnionFind {
  int* parents;

  DEVICE int find(int v) const {
    for (;;) {
      int parent = latest(parents + v), above = latest(parents + parent);
      if (above == parent) return parent;
      *static_cast<volatile int*>(parents + v) = above;
      v = above;
    }
  }

  // Returns the root that a had, from which a further union of its set has less far to go.
  DEVICE int unite(int a, int b) const {
    do {
      a = find(a), b = find(b);
    } while (a != b && !link(greater(a, b), lesser(a, b)));
    return a;
  }

 private:
  // Fails if another thread has linked that root first.
  DEVICE bool link(int root, int parent) const { return atomicCAS(parents + root, root, parent) == root; }
};
