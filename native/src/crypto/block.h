// 128 bits as two 64-bit lanes. Arithmetic labels add lane-wise; Boolean labels use XOR.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>

namespace veilseq {

static_assert(std::endian::native == std::endian::little, "the wire format is little-endian");

// Has no alignment, so that any stretch of a frame can be viewed as blocks.
struct [[gnu::packed, gnu::may_alias]] Block {
  using Lanes [[gnu::vector_size(16)]] = std::uint64_t;
  Lanes lanes;

  static Block of(std::uint64_t low, std::uint64_t high) { return {Lanes{low, high}}; }
  // All ones if `bit` is 1 and all zeros if it is 0, without a branch.
  static Block mask(std::uint64_t bit) { return of(0 - bit, 0 - bit); }

  [[nodiscard]] std::uint64_t low() const { return lanes[0]; }
  [[nodiscard]] std::uint64_t high() const { return lanes[1]; }

  friend Block operator+(Block a, Block b) { return {a.lanes + b.lanes}; }
  friend Block operator-(Block a, Block b) { return {a.lanes - b.lanes}; }
  friend Block operator^(Block a, Block b) { return {a.lanes ^ b.lanes}; }
  friend Block operator&(Block a, Block b) { return {a.lanes & b.lanes}; }
  friend Block operator*(std::int64_t factor, Block a) {
    return {a.lanes * static_cast<std::uint64_t>(factor)};
  }
  friend bool operator==(Block a, Block b) { return a.low() == b.low() && a.high() == b.high(); }
};

// Every length that the other party or a caller controls is checked with this.
inline void require(bool condition, const char* problem) {
  if (!condition) throw std::invalid_argument(problem);
}

inline std::span<Block> as_blocks(std::span<std::byte> bytes) {
  require(bytes.size() % sizeof(Block) == 0, "not a whole number of blocks");
  return {reinterpret_cast<Block*>(bytes.data()), bytes.size() / sizeof(Block)};
}

inline std::span<const Block> as_blocks(std::span<const std::byte> bytes) {
  require(bytes.size() % sizeof(Block) == 0, "not a whole number of blocks");
  return {reinterpret_cast<const Block*>(bytes.data()), bytes.size() / sizeof(Block)};
}

// Removes the first `count` items from `rest` and returns them.
template <class T>
std::span<T> take(std::span<T>& rest, std::size_t count) {
  require(count <= rest.size(), "a message is too short");
  const std::span<T> first = rest.first(count);
  rest = rest.subspan(count);
  return first;
}

}  // namespace veilseq
