// Oblivious-transfer extension (Ishai, Kilian, Nissim and Petrank, CRYPTO 2003), in the form of
// Asharov, Lindell, Schneider and Zohner (CCS 2013), which sends one 128-bit row a transfer.
//
// For choice bit x the sender ends with a row q and the receiver with q ^ (x ? secret : 0). Rows
// are correlated: hash them before any use. Secure against a semi-honest receiver only.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "crypto/block.h"
#include "crypto/keys.h"

namespace veilseq {

inline constexpr std::size_t kBaseTransfers = 128;

// The blocks that the receiver sends for this many transfers.
constexpr std::size_t extension_blocks(std::size_t transfers) {
  return (transfers + kBaseTransfers - 1) / kBaseTransfers * kBaseTransfers;
}

// AES in counter mode under each of the base transfers' seeds.
//
// No two seeds, on any stream, encrypt the same block. Choice bits are guessable, so with a common
// block one trial key could be tested against every seed ever used. Both parties' counters must
// stand at the same position.
class SeedStreams {
 public:
  SeedStreams(const KeyCounter& counter, std::span<const Block> seeds);
  SeedStreams(const SeedStreams&) = delete;
  SeedStreams& operator=(const SeedStreams&) = delete;
  SeedStreams(SeedStreams&&) = delete;
  SeedStreams& operator=(SeedStreams&&) = delete;
  ~SeedStreams() = default;

  // Fills each 128 blocks of `squares` with the next block of every stream.
  void draw(std::span<Block> squares);

 private:
  const Kernels* kernels_;
  std::vector<Block> round_keys_;
  Block nonce_;
  std::uint64_t drawn_ = 0;
};

class OtSender {
 public:
  // Seed i is the one that bit i of `secret` chose in base transfer i.
  OtSender(const KeyCounter& counter, Block secret, std::span<const Block> seeds);

  // `rows` has the size of `message`.
  void extend(std::span<const Block> message, std::span<Block> rows);

 private:
  Block secret_;
  SeedStreams streams_;
};

class OtReceiver {
 public:
  OtReceiver(const KeyCounter& counter, std::span<const Block> zero_seeds,
             std::span<const Block> one_seeds);

  // Each block of `choices` packs 128 bits; `message` and `rows` have 128 blocks for each.
  void extend(std::span<const Block> choices, std::span<Block> message, std::span<Block> rows);

 private:
  SeedStreams zero_streams_;
  SeedStreams one_streams_;
};

}  // namespace veilseq
