#undef _FORTIFY_SOURCE  // which forbids a long jump to another stack
#include "threads.h"

#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include <algorithm>
#include <initializer_list>

#include "stacks.h"

namespace standin {

Index threadIdx, blockIdx, blockDim, gridDim;
char* dynamic_shared_memory;

namespace {

constexpr size_t kStackBytes = 256 << 10;
constexpr int kMaxThreads = 1024;
constexpr uint32_t kAllLanes = 0xffffffff;

struct Fiber {
  Place place;
  char* stack;
} fibers[kMaxThreads];

struct Warp {
  uint32_t ready, at_warp, at_block;  // a bit for each lane; one in none of them has returned
  void (*operation)(void* const*);
  void* brought[32];
} warps[kMaxThreads / 32];

Place scheduler;
unsigned started;  // how many fibers have a stack in use
sigjmp_buf bail_out;
__attribute__((tls_model("initial-exec"))) thread_local bool in_kernel;
char fault[128];
const Kernel* running;
const char* running_parameters;

// Picks the warp's next ready lane after this one, round-robin.
inline __attribute__((always_inline)) Place* take_turn(unsigned warp, unsigned lane) {
  uint32_t& ready = warps[warp].ready;
  if (!ready) return &scheduler;
  uint32_t later = ready & (~1u << lane);
  lane = __builtin_ctz(later ? later : ready);
  ready &= ~(1u << lane);
  threadIdx.x = 32 * warp + lane;
  return &fibers[threadIdx.x].place;
}

inline __attribute__((always_inline)) void give_way() {
  unsigned own = threadIdx.x;
  switch_stacks(&fibers[own].place, take_turn(own / 32, own % 32));
}

void fiber_main() {
  for (;;) {
    running->call(running_parameters);
    give_way();
  }
}

void start_fibers(unsigned count) {
  for (; started < count; started++) {
    Fiber& fiber = fibers[started];
    if (!fiber.stack) fiber.stack = static_cast<char*>(mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    // Staggered, or every stack's top would fall in the same cache sets.
    begin_at(&fiber.place, fiber.stack, kStackBytes - started % 32 * 1088, fiber_main);
  }
}

[[noreturn]] void fail(const char* what) {
  snprintf(fault, sizeof fault, "%s", what);
  siglongjmp(bail_out, 1);
}

// Each warp runs as far as it can before the next, in alternating order, so that a missing barrier shows.
void run_block(bool backwards) {
  unsigned count = blockDim.x / 32;
  for (unsigned w = 0; w < count; w++) warps[w].ready = kAllLanes, warps[w].at_warp = warps[w].at_block = 0;
  for (bool waiting = true; waiting; backwards = !backwards) {
    waiting = false;
    for (unsigned w = 0; w < count; w++) {
      unsigned index = backwards ? count - 1 - w : w;
      Warp& warp = warps[index];
      if (warp.ready) switch_stacks(&scheduler, take_turn(index, 31));
      if (warp.at_warp) fail("only part of a warp reached a shuffle, vote or product");
      warp.ready = warp.at_block, warp.at_block = 0;
      waiting |= warp.ready != 0;
    }
  }
}

// Returns the end of the space for dynamic shared memory, which lies between inaccessible pages.
char* shared_memory_end() {
  static char* const end = [] {
    char* mapping = static_cast<char*>(mmap(nullptr, 3 * kMaxSharedBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(mapping + kMaxSharedBytes, kMaxSharedBytes, PROT_READ | PROT_WRITE);
    return mapping + 2 * kMaxSharedBytes;
  }();
  return end;
}

// Dynamic shared memory starts as poison in each block. It ends as near the inaccessible page as its alignment allows,
// and guard bytes fill the rest and come before it.
void run_block_with_shared(size_t bytes, bool backwards) {
  char *end = shared_memory_end(), *start = end - (bytes + 15) / 16 * 16, *before = start - (bytes ? 256 : 0);
  memset(before, kGuard, end - before);
  memset(start, kPoison, bytes);
  dynamic_shared_memory = start;
  run_block(backwards);
  auto intact = [](char* from, char* to) { return std::all_of(from, to, [](char c) { return c == kGuard; }); };
  if (!intact(before, start) || !intact(start + bytes, end)) fail("wrote outside its dynamic shared memory");
}

struct sigaction earlier[NSIG];

void on_signal(int signal, siginfo_t* info, void* context) {
  if (!in_kernel) return earlier[signal].sa_sigaction(signal, info, context);
  if (signal == SIGSEGV && size_t(static_cast<char*>(info->si_addr) - shared_memory_end()) < kMaxSharedBytes)
    fail("an access outside its dynamic shared memory");
  fail(signal == SIGSEGV ? "an access outside any allocation, or after its release" : "a misaligned access or a division by zero");
}

const bool handling = [] {
  struct sigaction action = {};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;  // Go requires the signal stack
  sigfillset(&action.sa_mask);
  for (int signal : {SIGSEGV, SIGILL, SIGTRAP, SIGFPE}) sigaction(signal, &action, &earlier[signal]);
  return true;
}();

}  // namespace

void meet_warp(void* brought, void (*operation)(void* const*)) {
  unsigned lane = threadIdx.x % 32;
  Warp& warp = warps[threadIdx.x / 32];
  if (warp.at_warp && warp.operation != operation) fail("the lanes of a warp met in different operations");
  warp.operation = operation, warp.brought[lane] = brought;
  if ((warp.at_warp |= 1u << lane) != kAllLanes) return give_way();
  operation(warp.brought);
  warp.at_warp = 0, warp.ready = ~(1u << lane);
}

void meet_block() {
  warps[threadIdx.x / 32].at_block |= 1u << threadIdx.x % 32;
  give_way();
}

const char* run_grid(const Kernel& kernel, Grid grid, const char* parameters) {
  static bool backwards;
  backwards = !backwards;
  running = &kernel, running_parameters = parameters, gridDim = {grid.blocks_x, grid.blocks_y}, blockDim = {grid.threads, 1};
  if (sigsetjmp(bail_out, 1)) {
    in_kernel = false;
    started = 0;
    static char report[512];
    snprintf(report, sizeof report, "%s, block (%u, %u), thread %u: %s", kernel.name, blockIdx.x, blockIdx.y, threadIdx.x, fault);
    return report;
  }
  start_fibers(grid.threads);
  in_kernel = true;
  for (uint64_t b = 0, blocks = uint64_t(grid.blocks_x) * grid.blocks_y; b < blocks; b++) {
    uint64_t block = backwards ? blocks - 1 - b : b;
    blockIdx = {unsigned(block % grid.blocks_x), unsigned(block / grid.blocks_x)};
    run_block_with_shared(grid.shared_bytes, backwards ^ (b % 2));
  }
  in_kernel = false;
  return nullptr;
}

}  // namespace standin
