// Counter-based random bits, which are the same on the CPU and in any order of threads.
#pragma once

#include "device.cuh"

constexpr uint64_t kGolden = 0x9e3779b97f4a7c15;  // 2^64 over the golden ratio

// The bits that a key has at a counter: the twin of rng.SplitMix64.
DEVICE uint64_t splitmix64(uint64_t key, uint64_t counter) {
  uint64_t z = key + (counter + 1) * kGolden;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  z = (z ^ z >> 27) * 0x94d049bb133111eb;
  return z ^ z >> 31;
}
