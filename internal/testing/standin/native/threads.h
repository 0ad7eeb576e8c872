// Runs a kernel's grid on the host: one block at a time, with a fiber for each thread.
#pragma once

#include <stddef.h>

namespace standin {

struct Index {
  unsigned x;
};
extern Index threadIdx, blockIdx, blockDim, gridDim;

struct Kernel {
  const char* name;
  int max_threads;
  size_t parameter_bytes;
  void (*call)(const char* parameters);
};

// Makes a kernel known by its name.
void enrol(const Kernel& kernel);

// Returns what went wrong, or null.
const char* run_grid(const Kernel& kernel, unsigned blocks, unsigned threads, const char* parameters);

// Waits for all 32 lanes. The last to come runs the operation, over what each of them brought.
void meet_warp(void* brought, void (*operation)(void* const* lanes));

// Waits for every thread of the block that has not returned.
void meet_block();

}  // namespace standin
