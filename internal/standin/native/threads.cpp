#undef _FORTIFY_SOURCE  // which forbids a long jump to another stack
#include "threads.h"

#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <ucontext.h>

namespace standin {

Index threadIdx, blockIdx, blockDim, gridDim;

std::map<std::string, Kernel>& kernels() {
  static std::map<std::string, Kernel> all;
  return all;
}

namespace {

constexpr size_t kStackBytes = 256 << 10;
constexpr int kMostThreads = 1024;

enum class State { kReady, kAtWarp, kAtBlock, kDone };

// swapcontext makes a system call, so it only starts a fiber, and long jumps do the switching.
struct Fiber {
  jmp_buf resume;
  char* stack;
  bool started;
  State state;
} fibers[kMostThreads];

struct Warp {
  int arrived;
  void (*operation)(void* const*);
  void* brought[32];
} warps[kMostThreads / 32];

jmp_buf scheduler;
sigjmp_buf bail_out;
__attribute__((tls_model("initial-exec"))) thread_local bool in_kernel;
char fault[128];
const Kernel* running;
const char* running_parameters;

void pause_in(State state) {
  Fiber& own = fibers[threadIdx.x];
  own.state = state;
  if (!_setjmp(own.resume)) _longjmp(scheduler, 1);
}

void fiber_main() {
  for (;;) {
    running->call(running_parameters);
    pause_in(State::kDone);
  }
}

__attribute__((noinline)) void resume(unsigned thread) {
  threadIdx.x = thread;
  if (_setjmp(scheduler)) return;
  Fiber& fiber = fibers[thread];
  if (fiber.started) _longjmp(fiber.resume, 1);
  if (!fiber.stack) fiber.stack = static_cast<char*>(mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  fiber.started = true;
  static ucontext_t start;
  getcontext(&start);
  // Staggered, or every stack's top would fall in the same cache sets.
  start.uc_stack = {fiber.stack, 0, kStackBytes - thread % 32 * 1088};
  makecontext(&start, fiber_main, 0);
  setcontext(&start);
}

[[noreturn]] void fail(const char* what) {
  snprintf(fault, sizeof fault, "%s", what);
  siglongjmp(bail_out, 1);
}

// Each warp runs as far as it can before the next, in alternating order, so that a missing barrier shows.
void run_block(bool backwards) {
  unsigned threads = blockDim.x;
  for (unsigned t = 0; t < threads; t++) fibers[t].state = State::kReady;
  for (bool waiting = true; waiting; backwards = !backwards) {
    for (unsigned w = 0; w < threads / 32; w++) {
      unsigned warp = backwards ? threads / 32 - 1 - w : w;
      for (bool ran = true; ran;) {
        ran = false;
        for (unsigned t = 32 * warp; t < 32 * warp + 32; t++)
          if (fibers[t].state == State::kReady) resume(t), ran = true;
      }
      if (warps[warp].arrived != 0) fail("only part of a warp reached a shuffle, vote or product");
    }
    waiting = false;
    for (unsigned t = 0; t < threads; t++)
      if (fibers[t].state == State::kAtBlock) fibers[t].state = State::kReady, waiting = true;
  }
}

struct sigaction earlier[NSIG];

void on_signal(int signal, siginfo_t* info, void* context) {
  if (!in_kernel) return earlier[signal].sa_sigaction(signal, info, context);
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
  unsigned index = threadIdx.x / 32;
  Warp& warp = warps[index];
  if (warp.arrived != 0 && warp.operation != operation) fail("the lanes of a warp met in different operations");
  warp.operation = operation, warp.brought[threadIdx.x % 32] = brought;
  if (++warp.arrived < 32) return pause_in(State::kAtWarp);
  operation(warp.brought);
  warp.arrived = 0;
  for (unsigned t = 32 * index; t < 32 * index + 32; t++) fibers[t].state = State::kReady;
}

void meet_block() { pause_in(State::kAtBlock); }

std::string run_grid(const Kernel& kernel, unsigned blocks, unsigned threads, const char* parameters) {
  static bool backwards;
  backwards = !backwards;
  running = &kernel, running_parameters = parameters, gridDim.x = blocks, blockDim.x = threads;
  if (sigsetjmp(bail_out, 1)) {
    in_kernel = false;
    for (Fiber& fiber : fibers) fiber.started = false;
    for (Warp& warp : warps) warp.arrived = 0;
    return kernel.name + ", block " + std::to_string(blockIdx.x) + ", thread " + std::to_string(threadIdx.x) + ": " + fault;
  }
  in_kernel = true;
  for (unsigned b = 0; b < blocks; b++) {
    blockIdx.x = backwards ? blocks - 1 - b : b;
    run_block(backwards ^ (b % 2));
  }
  in_kernel = false;
  return "";
}

}  // namespace standin
