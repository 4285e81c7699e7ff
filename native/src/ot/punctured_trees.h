// All-but-one transfer of 8 keys from 3 oblivious transfers, on a GGM tree.
//
// The sender learns all leaves of each tree. The receiver learns all but the one that its choice
// bits spell, and holds a meaningless block in its place.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "crypto/block.h"
#include "crypto/keys.h"

namespace veilseq {

inline constexpr std::size_t kTreeDepth = 3;
inline constexpr std::size_t kTreeLeaves = std::size_t{1} << kTreeDepth;
// The first level is the first transfer's own pair of keys, and needs no message.
inline constexpr std::size_t kTreeMessageBlocks = 2 * (kTreeDepth - 1);

// `rows` holds kTreeDepth rows of OT extension for each tree. Returns kTreeLeaves for each.
std::vector<Block> send_trees(KeyCounter& counter, std::span<const Block> rows, Block ot_secret,
                              std::span<Block> message);

// Bit l of `holes[tree]` was the choice bit of that tree's transfer l.
std::vector<Block> receive_trees(KeyCounter& counter, std::span<const Block> rows,
                                 std::span<const std::uint8_t> holes,
                                 std::span<const Block> message);

}  // namespace veilseq
