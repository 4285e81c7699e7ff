#include "ot/punctured_trees.h"

#include <array>

#include "crypto/hash.h"

namespace veilseq {
namespace {

// Several trees, grown together so that each hash call has many blocks.
class Forest {
 public:
  static constexpr std::size_t kTrees = kGatesPerKey;

  Block& node(std::size_t index, std::size_t tree) { return nodes_[index][tree]; }

  // The children of node y are y and y + 2^level.
  void grow(KeyRange& keys, std::size_t level, std::size_t trees) {
    const std::size_t parents = std::size_t{1} << level;
    for (std::size_t y = 0; y < parents; ++y) {
      keys.next(trees).hash_xor(nodes_[y].data(), Block{}, nodes_[y + parents].data());
      keys.next(trees).hash_xor(nodes_[y].data(), Block{}, nodes_[y].data());
    }
  }

  // The XOR of the level's left (0) or right (1) children.
  [[nodiscard]] Block sum(std::size_t level, std::size_t side, std::size_t tree) const {
    Block total{};
    for (std::size_t y = side << level; y < (side + 1) << level; ++y) {
      total = total ^ nodes_[y][tree];
    }
    return total;
  }

  void append_leaves(std::size_t trees, std::vector<Block>& leaves) const {
    for (std::size_t tree = 0; tree < trees; ++tree) {
      for (const auto& leaf : nodes_) leaves.push_back(leaf[tree]);
    }
  }

 private:
  std::array<std::array<Block, kTrees>, kTreeLeaves> nodes_{};
};

using Pads = std::array<Block, Forest::kTrees * kTreeDepth>;

std::size_t count_trees(std::size_t rows, std::size_t message_blocks) {
  const std::size_t trees = rows / kTreeDepth;
  require(rows % kTreeDepth == 0 && message_blocks == trees * kTreeMessageBlocks,
          "a message of key trees has the wrong size");
  return trees;
}

std::size_t message_index(std::size_t tree, std::size_t level, std::size_t choice) {
  return (tree * kTreeMessageBlocks) + (2 * (level - 1)) + choice;
}

}  // namespace

std::vector<Block> send_trees(KeyCounter& counter, std::span<const Block> rows, Block ot_secret,
                              std::span<Block> message) {
  const std::size_t total = count_trees(rows.size(), message.size());
  KeyRange pad_keys = counter.reserve();
  KeyRange tree_keys = counter.reserve();
  std::vector<Block> leaves;
  leaves.reserve(total * kTreeLeaves);
  Forest forest;
  std::array<Pads, 2> pads{};
  in_stretches(total, Forest::kTrees, [&](std::size_t first, std::size_t trees) {
    const std::size_t transfers = trees * kTreeDepth;
    hash_both(pad_keys, take(rows, transfers), ot_secret, std::span(pads[0]).first(transfers),
              std::span(pads[1]).first(transfers));
    for (std::size_t level = 0; level < kTreeDepth; ++level) {
      if (level > 0) forest.grow(tree_keys, level, trees);
      for (std::size_t tree = 0; tree < trees; ++tree) {
        // A choice opens the side that its path does not take.
        for (std::size_t choice = 0; choice < 2; ++choice) {
          const Block pad = pads[choice][(tree * kTreeDepth) + level];
          if (level == 0) {
            forest.node(1 - choice, tree) = pad;
          } else {
            message[message_index(first + tree, level, choice)] =
                pad ^ forest.sum(level, 1 - choice, tree);
          }
        }
      }
    }
    forest.append_leaves(trees, leaves);
  });
  return leaves;
}

std::vector<Block> receive_trees(KeyCounter& counter, std::span<const Block> rows,
                                 std::span<const std::uint8_t> holes,
                                 std::span<const Block> message) {
  const std::size_t total = count_trees(rows.size(), message.size());
  require(holes.size() == total, "each key tree needs one hole");
  KeyRange pad_keys = counter.reserve();
  KeyRange tree_keys = counter.reserve();
  std::vector<Block> leaves;
  leaves.reserve(total * kTreeLeaves);
  Forest forest;
  Pads pads{};
  in_stretches(total, Forest::kTrees, [&](std::size_t first, std::size_t trees) {
    const std::size_t transfers = trees * kTreeDepth;
    hash_one(pad_keys, take(rows, transfers), std::span(pads).first(transfers));
    for (std::size_t level = 0; level < kTreeDepth; ++level) {
      if (level > 0) forest.grow(tree_keys, level, trees);
      for (std::size_t tree = 0; tree < trees; ++tree) {
        const std::size_t hole = holes[first + tree];
        const std::size_t choice = (hole >> level) & 1;
        const std::size_t path = hole % (std::size_t{2} << level);
        const Block pad = pads[(tree * kTreeDepth) + level];
        Block& sibling = forest.node(path ^ (std::size_t{1} << level), tree);
        if (level == 0) {
          sibling = pad;
        } else {
          const Block true_sum = pad ^ message[message_index(first + tree, level, choice)];
          sibling = sibling ^ true_sum ^ forest.sum(level, 1 - choice, tree);
        }
      }
    }
    forest.append_leaves(trees, leaves);
  });
  return leaves;
}

}  // namespace veilseq
