// Hopper's bulk copies (TMA), mbarriers and warpgroup matrix products (wgmma). The stand-in has no twins of these.
#pragma once

#include "../internal/launch/device.cuh"

DEVICE uint32_t shared_address(const void* p) { return __cvta_generic_to_shared(p); }

// An mbarrier, by its address in shared memory. Its phases alternate between parities 0 and 1.
struct Barrier {
  uint32_t address;

  DEVICE void init(int arrivals) const { asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address), "r"(arrivals)); }

  DEVICE void arrive() const { asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address) : "memory"); }

  DEVICE void arrive_expecting(int bytes) const {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address), "r"(bytes) : "memory");
  }

  DEVICE void wait(uint32_t parity) const {
    asm volatile("{ .reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1; @!done bra again; }" ::"r"(address),
                 "r"(parity)
                 : "memory");
  }
};

// Makes initialised barriers visible to the copy engine.
DEVICE void publish_barriers() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

DEVICE void bulk_copy(uint32_t to, const void* from, int bytes, Barrier arrived) {
  asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(to), "l"(from), "r"(bytes),
               "r"(arrived.address)
               : "memory");
}

// A named barrier between two warpgroups: one waits for its turn, and the other passes it.
DEVICE void await_turn(int warpgroup) { asm volatile("bar.sync %0, 256;" ::"r"(1 + warpgroup) : "memory"); }
DEVICE void pass_turn(int warpgroup) { asm volatile("bar.arrive %0, 256;" ::"r"(1 + warpgroup) : "memory"); }

template <int Count>
DEVICE void shed_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Count));
}

template <int Count>
DEVICE void claim_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Count));
}

// The wgmma descriptor of a matrix in shared memory whose vectors lie 64 bytes apart, in swizzled groups of eight.
DEVICE uint64_t operand_at(uint32_t address) {
  constexpr uint64_t kSwizzle64 = 2, kGroupBytes = 512;
  return kSwizzle64 << 62 | kGroupBytes >> 4 << 32 | 1 << 16 | address >> 4;
}

DEVICE void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
DEVICE void commit_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int StillRunning>
DEVICE void await_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(StillRunning) : "memory");
}

// Keeps the compiler from moving uses of the accumulators across a fence or a wait.
template <int Halves>
DEVICE void pin(float (&sums)[32][4]) {
#pragma unroll
  for (int i = 0; i < 64 * Halves; i++) asm volatile("" : "+f"(sums[i / 4][i % 4])::"memory");
}

#define FOUR(n) "+f"(sums[n][0]), "+f"(sums[n][1]), "+f"(sums[n][2]), "+f"(sums[n][3])
#define THIRTY_TWO(n) FOUR(n), FOUR(n + 1), FOUR(n + 2), FOUR(n + 3), FOUR(n + 4), FOUR(n + 5), FOUR(n + 6), FOUR(n + 7)

// Half of sums += a b for a warpgroup, 64 x 128 x 16. Each warp's 16 rows are laid out as in
// mma_tiles. The full width at once would need more registers than four warpgroups start with.
template <int Half>
DEVICE void start_product(float (&sums)[32][4], uint64_t a, uint64_t b) {
  asm volatile(
      "wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 {"
      "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,"
      "%22,%23,%24,%25,%26,%27,%28,%29,%30,%31,%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,"
      "%44,%45,%46,%47,%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63"
      "}, %64, %65, 1, 1, 1, 0, 0;"
      : THIRTY_TWO(16 * Half), THIRTY_TWO(16 * Half + 8)
      : "l"(a), "l"(b));
}
