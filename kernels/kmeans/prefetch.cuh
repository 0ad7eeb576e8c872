// Software prefetch, for passes whose registers cannot hold enough loads in flight to use all the memory's bandwidth.
#pragma once

#include "../internal/launch/device.cuh"

// Asks for a line to be brought into the L2 cache. Before sm_90 that cache is too small to keep it until it is read.
DEVICE void prefetch(const void* address) {
#if __CUDA_ARCH__ >= 900
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

// The same for a range, with a whole warp.
DEVICE void warp_prefetch(const void* first, int bytes) {
  for (int at = 128 * lane_in_warp(); at < bytes; at += 128 * 32) prefetch(static_cast<const char*>(first) + at);
}
