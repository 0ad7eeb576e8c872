// The rows that a kernel works on.
#pragma once

#include "../internal/input/rows.cuh"

// Some rows of a matrix.
struct Picked {
  Rows rows;
  const int* list;  // null for the first count
  int64_t count;

  DEVICE int64_t row(int64_t i) const { return list ? list[i] : i; }
};
