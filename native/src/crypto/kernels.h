// The loops that use AES and vector instructions. There is one set for each instruction set,
// chosen at run time, and all give identical bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "crypto/block.h"

namespace veilseq {

inline constexpr std::size_t kAesRounds = 10;
// Keys are expanded this many at a time. Round r of key i is at `[r * kKeyBatch + i]`.
inline constexpr std::size_t kKeyBatch = 16;
inline constexpr std::size_t kKeyBatchBlocks = (kAesRounds + 1) * kKeyBatch;

// A projection of `colours` values, a power of two from 4 up. Entry j of `inputs` is what is added
// to a zero label for one value, and is j mod `colours` in lane 0. Entry j of `outputs` is the same
// for that value's output, less sigma(inputs[j]). Both tables run twice over, so any rotation is
// adjacent.
struct ProjectionTables {
  const Block* inputs;
  const Block* outputs;
  std::size_t colours;
};

struct Kernels {
  // With x = in[i] + *offset and gate = (0, first_gate + i):
  //   out[i] = AES_key(x + gate) + sigma(x),  sigma(x0, x1) = (x1, x0 + x1).
  // `key` points at round 0 of a key in an expanded batch.
  using Hash = void(const Block* key, std::uint64_t first_gate, const Block* in,
                    const Block* offset, Block* out, std::size_t count);
  // hash_add on the 8 leaves of `columns` trees for each of `count` blocks, in consecutive gates.
  // Gives each tree's total, and for each block 3 sums: of all its leaves with bit 0, 1 or 2 set.
  using SumTrees = void(const Block* key, std::uint64_t first_gate, const Block* const* leaves,
                        std::size_t columns, Block* totals, Block* sums, std::size_t count);
  // Replaces each zero label by its output's, and writes the rows of colours 1 and up.
  using GarbleProjection = void(const Block* key, std::uint64_t first_gate,
                                const ProjectionTables* tables, Block* wires, Block* rows,
                                std::size_t count);
  using Combine = void(const Block* a, const Block* b, Block* out, std::size_t count);

  const char* name;
  // Fills rounds 1 to 10 of a batch from its round 0.
  void (*expand_keys)(Block* batch);
  Hash* hash_add;  // + is lane-wise addition
  Hash* hash_xor;  // + is XOR
  Combine* add;
  Combine* subtract;
  // The compact scheme's two loops. Fused with AES, their other work fills its idle ports.
  SumTrees* sum_trees;
  GarbleProjection* garble_projection;
};

// What this processor can run, fastest first.
std::vector<const Kernels*> supported_kernels();

// The fastest, or the set called `name`. Throws if the processor cannot run it.
const Kernels& find_kernels(std::string_view name = {});

}  // namespace veilseq
