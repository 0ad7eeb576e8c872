// Which rows a search still wants. It is the twin of kdtree.Bound.
#pragma once

#include "../internal/launch/device.cuh"

constexpr int kNoRow = 0x7fffffff, kNoComponent = -1;

// A search wants the rows that come before (limit, tie_row), in the order of key and then row number, and that have a
// component id other than its own. Once closed it wants none.
struct Reach {
  double limit;
  int tie_row, component;

  DEVICE bool covers(double key, int row) const { return key < limit || (key == limit && row < tie_row); }
  DEVICE bool admits(int other) const { return other != component && other != kNoComponent; }
  DEVICE bool open() const { return limit >= 0; }
  DEVICE void close() { limit = -INFINITY; }
};
