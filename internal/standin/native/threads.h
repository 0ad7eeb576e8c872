// Runs a kernel's grid on the host: one block at a time, with a fiber for each thread.
#pragma once

#include <stddef.h>

#include <map>
#include <string>

namespace standin {

struct Index {
  unsigned x;
};
extern Index threadIdx, blockIdx, blockDim, gridDim;

struct Kernel {
  std::string name;
  int max_threads;
  size_t parameter_bytes;
  void (*call)(const char* parameters);
};

std::map<std::string, Kernel>& kernels();

// Returns what went wrong, or nothing.
std::string run_grid(const Kernel& kernel, unsigned blocks, unsigned threads, const char* parameters);

// Waits for all 32 lanes. The last to come runs the operation, over what each of them brought.
void meet_warp(void* brought, void (*operation)(void* const* lanes));

// Waits for every thread of the block that has not returned.
void meet_block();

}  // namespace standin
