// A pseudorandom permutation, so that any run of an index's slots is a fair sample of its rows, however those are sorted
// and whatever period they have.
#pragma once

#include "../internal/launch/device.cuh"

// Maps the numbers below count onto themselves. Multiplying by an odd number and xor-shifting each permute the numbers
// below a power of two, and cycle walking repeats them until the result is in range.
DEVICE int shuffled(uint32_t i, uint32_t count) {
  uint32_t mask = (count - 1) | 1;
  for (int shift = 1; shift < 32; shift *= 2) mask |= mask >> shift;
  int half = (__popc(mask) + 1) / 2;
  do {
    for (int round = 0; round < 3; round++) i = (i * 0x9e3779b1u + 0x7f4a7c15u) & mask, i ^= i >> half;
  } while (i >= count);
  return i;
}
