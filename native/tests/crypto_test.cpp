// Apart from FIPS-197's own, the expected values come from the AES of Python's `cryptography`.
#include <array>
#include <bit>
#include <string_view>

#include "crypto/keys.h"
#include "two_parties.h"

namespace veilseq::testing {
namespace {

using KeyBatch = std::array<Block, kKeyBatchBlocks>;

Block from_hex(std::string_view hex) {
  std::array<std::uint8_t, sizeof(Block)> bytes{};
  for (std::size_t i = 0; i < hex.size(); ++i) {
    bytes[i / 2] = (16 * bytes[i / 2]) + std::string_view("0123456789abcdef").find(hex[i]);
  }
  return std::bit_cast<Block>(bytes);
}

KeyBatch expanded(const Kernels& kernels, Block key, std::size_t slot) {
  KeyBatch batch{};
  batch[slot] = key;
  kernels.expand_keys(batch.data());
  return batch;
}

// 3 is odd, so a change in any one block changes the result.
Block fold(const Blocks& blocks) {
  Block total{};
  for (const Block each : blocks) total = (3 * total) + each;
  return total;
}

TEST(aes_gives_the_answers_of_fips_197_under_every_key_of_a_batch) {
  constexpr std::string_view kAppendices[][3] = {
      {"2b7e151628aed2a6abf7158809cf4f3c", "3243f6a8885a308d313198a2e0370734",
       "3925841d02dc09fbdc118597196a0b32"},
      {"000102030405060708090a0b0c0d0e0f", "00112233445566778899aabbccddeeff",
       "69c4e0d86a7b0430d8cdb78070b4c55a"}};
  for (const Kernels* kernels : supported_kernels()) {
    for (const auto& [key, plain, cipher] : kAppendices) {
      for (std::size_t slot = 0; slot < kKeyBatch; ++slot) {
        const KeyBatch batch = expanded(*kernels, from_hex(key), slot);
        const Block x = from_hex(plain);
        const Block zero{};
        Block hash{};
        kernels->hash_xor(&batch[slot], 0, &x, &zero, &hash, 1);
        CHECK((hash ^ Block::of(x.high(), x.low() ^ x.high())) == from_hex(cipher));
      }
    }
  }
}

// Block i of the input is (i + 1) times a constant. The gate number wraps on the way.
void check_hash(Kernels::Hash* Kernels::* hash, Block first, Block folded) {
  constexpr std::size_t kMost = 70;
  const Block key = Block::of(0x0123456789abcdef, 0xfedcba9876543210);
  const Block offset = Block::of(0xf0e1d2c3b4a59687, 0x8796a5b4c3d2e1f0);
  const std::uint64_t gate = 0 - std::uint64_t{35};
  Blocks in;
  for (std::size_t i = 1; i <= kMost; ++i) {
    in.push_back(i * Block::of(0x9e3779b97f4a7c15, 0xc2b2ae3d27d4eb4f));
  }
  for (const Kernels* kernels : supported_kernels()) {
    const KeyBatch batch = expanded(*kernels, key, 0);
    Blocks all(kMost);
    (kernels->*hash)(batch.data(), gate, in.data(), &offset, all.data(), kMost);
    CHECK(all[0] == first);
    CHECK(fold(all) == folded);
    for (std::size_t count = 0; count <= kMost; ++count) {
      Blocks out = in;
      (kernels->*hash)(batch.data(), gate, out.data(), &offset, out.data(), count);
      for (std::size_t i = 0; i < kMost; ++i) CHECK(out[i] == (i < count ? all[i] : in[i]));
    }
  }
}

TEST(the_additive_hash_gives_known_answers_for_every_count) {
  check_hash(&Kernels::hash_add, Block::of(0xd48bcdab2c6154ae, 0x1e20fa05b06eaf7d),
             Block::of(0xeb9a83fda8c90c61, 0x269ab78f61236654));
}

TEST(the_xor_hash_gives_known_answers_for_every_count) {
  check_hash(&Kernels::hash_xor, Block::of(0x1e8183ec75c39993, 0x513aa3d2c8c8d899),
             Block::of(0x6245c6ea2464b04c, 0x2189cd4df0914172));
}

TEST(a_range_counts_keys_in_the_low_lane_and_never_carries_into_the_next_range) {
  for (const Kernels* kernels : supported_kernels()) {
    KeyCounter counter(*kernels, Block::of(0 - std::uint64_t{20}, 7));
    counter.reserve();
    KeyRange keys = counter.reserve();
    Blocks hashes(40);
    for (Block& hash : hashes) keys.next(1).hash_add(&hash, Block{}, &hash);
    CHECK(fold(hashes) == Block::of(0xb98722ded4243670, 0x93d2649bd2d6020e));
  }
}

TEST(labels_add_and_subtract_lane_by_lane_for_every_count) {
  Random random(1);
  for (const Kernels* kernels : supported_kernels()) {
    for (std::size_t count = 0; count <= 70; ++count) {
      const Blocks a = random.blocks(count);
      const Blocks b = random.blocks(count);
      Blocks out(count);
      kernels->add(a.data(), b.data(), out.data(), count);
      for (std::size_t i = 0; i < count; ++i) {
        CHECK(out[i] == Block::of(a[i].low() + b[i].low(), a[i].high() + b[i].high()));
      }
      kernels->subtract(out.data(), b.data(), out.data(), count);
      CHECK(out == a);
    }
  }
}

}  // namespace
}  // namespace veilseq::testing
