// The kernels, written once over a register type that holds one or more blocks.
//
// Each file that includes this is compiled for its own instruction set. So everything here has
// internal linkage and calls no shared inline function: the linker could otherwise hand an AVX-512
// copy of that function to a processor without it.
#pragma once

#include <cstring>

#include "crypto/kernels.h"

namespace veilseq::internal {
namespace {

template <class Isa>
using Register = typename Isa::Register;

template <class Isa>
constexpr std::size_t kWidth = sizeof(Register<Isa>) / sizeof(Block);

template <class Isa>
Register<Isa> load(const Block* from) {
  Register<Isa> value;
  std::memcpy(&value, from, sizeof(value));
  return value;
}

template <class Isa>
void store(Block* to, Register<Isa> value) {
  std::memcpy(static_cast<void*>(to), &value, sizeof(value));
}

// Block i of the register is (0, first + i * step).
template <class Isa>
Register<Isa> high_lanes(std::uint64_t first, std::uint64_t step) {
  Register<Isa> ramp{};
  Register<Isa> mask{};
  for (std::size_t i = 0; i < kWidth<Isa>; ++i) {
    ramp[(2 * i) + 1] = i * step;
    mask[(2 * i) + 1] = ~std::uint64_t{0};
  }
  return (ramp + first) & mask;
}

struct Add {
  static auto apply(auto a, auto b) { return a + b; }
};
struct Subtract {
  static auto apply(auto a, auto b) { return a - b; }
};
struct Xor {
  static auto apply(auto a, auto b) { return a ^ b; }
};

template <class Isa>
void expand_keys(Block* batch) {
  constexpr std::uint8_t kRoundConstants[kAesRounds] = {1, 2, 4, 8, 16, 32, 64, 128, 27, 54};
  for (std::size_t round = 0; round < kAesRounds; ++round) {
    Block* previous = batch + (round * kKeyBatch);
#pragma GCC unroll 16
    for (std::size_t i = 0; i < kKeyBatch; i += kWidth<Isa>) {
      store<Isa>(previous + kKeyBatch + i,
                 Isa::next_round_key(load<Isa>(previous + i), kRoundConstants[round]));
    }
  }
}

template <class Isa, class Op>
Register<Isa> sigma(Register<Isa> x) {
  return Op::apply(Isa::swap_lanes(x), x & high_lanes<Isa>(~std::uint64_t{0}, 0));
}

// Hashes blocks from `done` on, `kCount` registers at a time so that their AES rounds overlap.
template <class Isa, class Op, std::size_t kCount>
[[gnu::always_inline]] inline void hash_groups(const Block* key, std::uint64_t first_gate,
                                               const Block* in, const Block* offset, Block* out,
                                               std::size_t count, std::size_t& done) {
  constexpr std::size_t kGroup = kCount * kWidth<Isa>;
  for (; done + kGroup <= count; done += kGroup) {
    const Register<Isa> shift = Isa::broadcast(offset);
    Register<Isa> gate = high_lanes<Isa>(first_gate + done, 1);
    Register<Isa> state[kCount];
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kCount; ++i) {
      state[i] = Op::apply(Op::apply(load<Isa>(in + done + (i * kWidth<Isa>)), shift), gate);
      gate += high_lanes<Isa>(kWidth<Isa>, 0);
    }
    Isa::encrypt(key, state);
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kCount; ++i) {
      const Register<Isa> x = Op::apply(load<Isa>(in + done + (i * kWidth<Isa>)), shift);
      store<Isa>(out + done + (i * kWidth<Isa>), Op::apply(state[i], sigma<Isa, Op>(x)));
    }
  }
}

template <class Wide, class Single, class Op>
void hash(const Block* key, std::uint64_t first_gate, const Block* in, const Block* offset,
          Block* out, std::size_t count) {
  std::size_t done = 0;
  hash_groups<Wide, Op, 8>(key, first_gate, in, offset, out, count, done);
  hash_groups<Wide, Op, 4>(key, first_gate, in, offset, out, count, done);
  hash_groups<Wide, Op, 2>(key, first_gate, in, offset, out, count, done);
  hash_groups<Wide, Op, 1>(key, first_gate, in, offset, out, count, done);
  hash_groups<Single, Op, 1>(key, first_gate, in, offset, out, count, done);
}

template <class Wide, class Single, class Op>
void combine(const Block* a, const Block* b, Block* out, std::size_t count) {
  std::size_t i = 0;
  for (; i + kWidth<Wide> <= count; i += kWidth<Wide>) {
    store<Wide>(out + i, Op::apply(load<Wide>(a + i), load<Wide>(b + i)));
  }
  for (; i < count; ++i) {
    store<Single>(out + i, Op::apply(load<Single>(a + i), load<Single>(b + i)));
  }
}

}  // namespace
}  // namespace veilseq::internal
