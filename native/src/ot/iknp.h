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
#include "crypto/kernels.h"

namespace veilseq {

inline constexpr std::size_t kBaseTransfers = 128;

// The blocks that the receiver sends for this many transfers.
constexpr std::size_t extension_blocks(std::size_t transfers) {
  return (transfers + kBaseTransfers - 1) / kBaseTransfers * kBaseTransfers;
}

// AES in counter mode under each of the base transfers' seeds.
class SeedStreams {
 public:
  SeedStreams(const Kernels& kernels, std::span<const Block> seeds);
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
  std::uint64_t counter_ = 0;
};

class OtSender {
 public:
  // Seed i is the one that bit i of `secret` chose in base transfer i.
  OtSender(const Kernels& kernels, Block secret, std::span<const Block> seeds);

  // `rows` has the size of `message`.
  void extend(std::span<const Block> message, std::span<Block> rows);

 private:
  Block secret_;
  SeedStreams streams_;
};

class OtReceiver {
 public:
  OtReceiver(const Kernels& kernels, std::span<const Block> zero_seeds,
             std::span<const Block> one_seeds);

  // Each block of `choices` packs 128 bits; `message` and `rows` have 128 blocks for each.
  void extend(std::span<const Block> choices, std::span<Block> message, std::span<Block> rows);

 private:
  SeedStreams zero_streams_;
  SeedStreams one_streams_;
};

}  // namespace veilseq
