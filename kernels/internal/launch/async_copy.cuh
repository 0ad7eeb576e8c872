// Copies from global to shared memory that hold no registers while they are in flight. Before sm_80 they are ordinary ones.
#pragma once

#include "device.cuh"

template <class T>
DEVICE void start_copy(T* to, const T* from) {
  static_assert(sizeof(T) == 16);
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(unsigned(__cvta_generic_to_shared(to))), "l"(from) : "memory");
#else
  *to = *from;
#endif
}

// Waits for this thread's copies. Other threads see them after a barrier.
DEVICE void wait_for_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}
