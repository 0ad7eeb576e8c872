// Switches between stacks, which is most of what a kernel with many shuffles does on the host.
#pragma once

#include <stddef.h>

#if !defined(__x86_64__)
#include <setjmp.h>
#include <ucontext.h>
#endif

namespace standin {

#if defined(__x86_64__)

// Where a paused stack resumes. The C library's long jumps cost several times as much.
struct Place {
  void *instruction, *stack, *frame;
};

// The compiler saves whatever else is live, since it is told that every register changes.
inline __attribute__((always_inline)) void switch_stacks(Place* from, Place* to) {
  asm volatile(
      "lea 1f(%%rip), %%rax; mov %%rax, (%0); mov %%rsp, 8(%0); mov %%rbp, 16(%0)\n"
      "mov 8(%1), %%rsp; mov 16(%1), %%rbp; jmp *(%1)\n"
      "1:"
      : "+D"(from), "+S"(to)
      :
      : "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5",
        "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15", "cc", "memory");
}

// Makes the next switch to `place` call `entry`, which never returns.
inline void begin_at(Place* place, char* stack, size_t bytes, void (*entry)()) {
  *place = {reinterpret_cast<void*>(entry), stack + bytes - sizeof(void*), nullptr};  // aligned as after a call
}

#else

// swapcontext makes a system call, so a context only starts a stack, and long jumps do the switching.
struct Place {
  jmp_buf resume;
  stack_t stack;
  void (*entry)();  // until it has started
};

__attribute__((noinline)) inline void switch_stacks(Place* from, Place* to) {
  if (_setjmp(from->resume)) return;
  if (!to->entry) _longjmp(to->resume, 1);
  static ucontext_t start;
  getcontext(&start);
  start.uc_stack = to->stack;
  makecontext(&start, to->entry, 0);
  to->entry = nullptr;
  setcontext(&start);
}

inline void begin_at(Place* place, char* stack, size_t bytes, void (*entry)()) { place->stack = {stack, 0, bytes}, place->entry = entry; }

#endif

}  // namespace standin
