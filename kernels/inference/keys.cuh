// A row's values as integer keys: the twin of internal/num/packed/keys.go.
#pragma once

#include "../internal/input/rows.cuh"

constexpr int32_t kMissing = -1, kInNoSet = -2, kFirstCategory = INT32_MIN + 32;

template <class Key, class T>
DEVICE Key number_key(T v) {
  if (v != v) return Key(kMissing);
  if constexpr (sizeof(Key) == 4) {
    uint32_t bits = __float_as_uint(float(v));
    return bits ^ (uint32_t(int32_t(bits) >> 31) | 1u << 31);
  } else {
    int64_t bits = __double_as_longlong(v);
    return bits ^ (u64(bits >> 63) | 1ull << 63);
  }
}

struct Slot {
  int64_t col, zero_is_missing, float32_code, categorical, has_lookup;
  int64_t first_key, keys;  // of its lookup

  template <class Key>
  DEVICE Key key_of(double v, const int32_t* lookups) const {
    constexpr double kNearZero = double(1e-35f), kMaxCategories = 0x1p30;
    if (has_lookup) return Key(v >= 0 && v < keys && v == trunc(v) ? lookups[first_key + int64_t(v)] : kMissing);
    if (zero_is_missing && fabs(v) <= kNearZero) return Key(kMissing);
    if (float32_code) v = float(v) < 0 ? -1 : float(v);
    if (categorical) return Key(v > -1 && v < kMaxCategories ? kFirstCategory + int32_t(v) : v != v ? kMissing : kInNoSet);
    return number_key<Key>(v);
  }
};

DEVICE bool is_in_set(const uint32_t* set, uint32_t key) {
  uint32_t word = key << 1 >> 6;
  return word <= __ldg(set) && __ldg(set + word) >> key % 32 & 1;
}
