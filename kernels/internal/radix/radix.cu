// One pass of a stable least-significant-digit radix sort, by the usual three steps: count each chunk's digits, scan the
// counts, and scatter. A warp takes a chunk, so that its keys keep their order with no barrier between warps.
#include "../launch/device.cuh"

constexpr int kDigits = 256, kSortWarps = 8;

struct DigitPass {
  const u64* keys;
  int64_t count, shift;      // of the keys, and of this pass's byte in them
  int64_t chunks, chunk_keys;
  unsigned* offsets;  // [digit][chunk]: first the counts, and then their running totals within each digit
  unsigned* totals;   // [digit]

  DEVICE int digit_of(u64 key) const { return key >> shift & (kDigits - 1); }
};

KERNEL(count_digits, 32 * kSortWarps, 4, DigitPass pass) {
  __shared__ unsigned all_counts[kSortWarps][kDigits];
  unsigned* counts = all_counts[warp_in_block()];
  int64_t chunk = thread_in_grid() / 32, end = lesser((chunk + 1) * pass.chunk_keys, pass.count);
  if (chunk >= pass.chunks) return;
  for (int digit = lane_in_warp(); digit < kDigits; digit += 32) counts[digit] = 0;
  __syncwarp();
#pragma unroll 8
  for (int64_t i = chunk * pass.chunk_keys + lane_in_warp(); i < end; i += 32) atomicAdd(&counts[pass.digit_of(pass.keys[i])], 1u);
  __syncwarp();
  for (int digit = lane_in_warp(); digit < kDigits; digit += 32) pass.offsets[digit * pass.chunks + chunk] = counts[digit];
}

// A block for each digit.
KERNEL(scan_digits, 32 * kSortWarps, 4, DigitPass pass) {
  __shared__ unsigned warp_totals[kSortWarps];
  unsigned *offsets = pass.offsets + blockIdx.x * pass.chunks, own = 0;
  int64_t share = ceil_div(pass.chunks, blockDim.x), first = threadIdx.x * share, end = lesser(first + share, pass.chunks);
  for (int64_t i = first; i < end; i++) own += offsets[i];
  unsigned before = warp_exclusive_sum(own);
  if (lane_in_warp() == 31) warp_totals[warp_in_block()] = before + own;
  __syncthreads();
  for (int warp = 0; warp < warp_in_block(); warp++) before += warp_totals[warp];
  for (int64_t i = first; i < end; i++) own = offsets[i], offsets[i] = before, before += own;
  if (threadIdx.x == blockDim.x - 1) pass.totals[blockIdx.x] = before;
}

KERNEL(scatter_by_digit, 32 * kSortWarps, 4, DigitPass pass, const int* values, u64* keys_out, int* values_out) {
  __shared__ unsigned all_places[kSortWarps][kDigits];
  unsigned* places = all_places[warp_in_block()];  // where the chunk's next key with each digit goes
  int64_t chunk = thread_in_grid() / 32, end = lesser((chunk + 1) * pass.chunk_keys, pass.count);
  if (chunk >= pass.chunks) return;
  unsigned lower_digits = 0;
  for (int digit = lane_in_warp(); digit < kDigits; digit += 32) {
    unsigned total = pass.totals[digit], before = lower_digits + warp_exclusive_sum(total);
    places[digit] = before + pass.offsets[digit * pass.chunks + chunk];
    lower_digits = __shfl_sync(kFullMask, before + total, 31);
  }
  constexpr int kAhead = 4;  // loads in flight
  for (int64_t first = chunk * pass.chunk_keys; first < end; first += 32 * kAhead) {
    u64 keys[kAhead];
    int own_values[kAhead];
#pragma unroll
    for (int j = 0; j < kAhead; j++) {
      int64_t i = lesser(first + 32 * j + lane_in_warp(), end - 1);
      keys[j] = pass.keys[i], own_values[j] = values[i];
    }
#pragma unroll
    for (int j = 0; j < kAhead; j++) {
      bool in_range = first + 32 * j + lane_in_warp() < end;
      int digit = pass.digit_of(keys[j]);
      unsigned peers = __ballot_sync(kFullMask, in_range);  // the lanes with the same digit
      if (peers == 0) break;
#pragma unroll
      for (int bit = 1; bit < kDigits; bit *= 2) peers &= __ballot_sync(kFullMask, digit & bit) ^ (digit & bit ? 0 : kFullMask);
      __syncwarp();
      unsigned place = places[digit] + __popc(peers & ((1u << lane_in_warp()) - 1));
      __syncwarp();
      if (!in_range) continue;
      keys_out[place] = keys[j], values_out[place] = own_values[j];
      if (peers >> lane_in_warp() == 1) places[digit] = place + 1;
    }
  }
}

// The whole sort of a short list, in one launch. A thread for each key counts those that go before it, and one for each digit
// finds its total. The pass is the last, and the bytes above it are ignored.
KERNEL(sort_short_list, 32 * kSortWarps, 4, DigitPass pass, const int* values, u64* keys_out, int* values_out) {
  int own = thread_in_grid(), count = pass.count, ignored = 56 - pass.shift, place = 0, total = 0;
  u64 key = pass.keys[lesser(own, count - 1)];
#pragma unroll 8
  for (int i = 0; i < count; i++) {
    u64 other = pass.keys[i];
    place += i < own ? other << ignored <= key << ignored : other << ignored < key << ignored;
    total += pass.digit_of(other) == own;
  }
  if (own < count) keys_out[place] = key, values_out[place] = values[own];
  if (own < kDigits) pass.totals[own] = total;
}
