// Runs a kernel's grid on the host: one block at a time, with a fiber for each thread.
#pragma once

#include <stddef.h>

namespace standin {

struct Index {
  unsigned x, y;
};
extern Index threadIdx, blockIdx, blockDim, gridDim;
extern char* dynamic_shared_memory;  // of the running block

// New memory is filled with poison, and what surrounds it with guards. Both are NaN as fp16, and huge or NaN as wider floats.
constexpr char kPoison = char(0xff), kGuard = char(0xfd);

constexpr size_t kMaxSharedBytes = 256 << 10;  // more than any device has

struct Grid {
  unsigned blocks_x, blocks_y, threads, shared_bytes;
};

struct Kernel {
  const char* name;
  int max_threads;
  size_t parameter_bytes;
  void (*call)(const char* parameters);
};

// Makes a kernel known by its name.
void enrol(const Kernel& kernel);

// Returns what went wrong, or null.
const char* run_grid(const Kernel& kernel, Grid grid, const char* parameters);

// A warp-wide barrier. The last lane to arrive runs the operation, on the operands that each lane brought.
void meet_warp(void* brought, void (*operation)(void* const* lanes));

// A block-wide barrier, for every thread that has not returned.
void meet_block();

}  // namespace standin
