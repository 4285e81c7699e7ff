// The compact scheme's kernels. What kernel_loops.h says of linkage holds here too.
#pragma once

#include <cstring>

#include "crypto/internal/kernel_loops.h"

namespace veilseq::internal {
namespace {

inline constexpr std::size_t kLeaves = 8;
// Enough independent registers to hide the latency of an AES round.
inline constexpr std::size_t kInFlight = 8;

// `kBlocks` blocks at once, a tree of each at a time.
template <class Wide, class Single, std::size_t kBlocks>
[[gnu::always_inline]] inline void sum_some_trees(const Block* key, std::uint64_t first_gate,
                                                  const Block* const* leaves, std::size_t columns,
                                                  Block* totals, Block* sums) {
  constexpr std::size_t kPerTree = kLeaves / kWidth<Wide>;
  constexpr std::size_t kCount = kBlocks * kPerTree;
  Register<Wide> by_leaf[kCount] = {};
  Register<Wide> gates[kBlocks];
#pragma GCC unroll 4
  for (std::size_t block = 0; block < kBlocks; ++block) {
    gates[block] = high_lanes<Wide>(first_gate + (block * columns * kLeaves), 1);
  }
  for (std::size_t column = 0; column < columns; ++column) {
    const auto place = [&](std::size_t i) {
      return (column * kLeaves) + (i % kPerTree * kWidth<Wide>);
    };
    Register<Wide> state[kCount];
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kCount; ++i) {
      state[i] = load<Wide>(leaves[i / kPerTree] + place(i)) + gates[i / kPerTree];
      gates[i / kPerTree] += high_lanes<Wide>(kWidth<Wide>, 0);
    }
    Wide::encrypt(key, state);
#pragma GCC unroll 4
    for (std::size_t block = 0; block < kBlocks; ++block) {
      Register<Wide> total{};
#pragma GCC unroll 8
      for (std::size_t i = block * kPerTree; i < (block + 1) * kPerTree; ++i) {
        const Register<Wide> hash =
            state[i] + sigma<Wide, Add>(load<Wide>(leaves[block] + place(i)));
        by_leaf[i] += hash;
        total += hash;
      }
      Register<Single> parts[kWidth<Wide>];
      std::memcpy(parts, &total, sizeof(total));
#pragma GCC unroll 4
      for (std::size_t i = 1; i < kWidth<Wide>; ++i) parts[0] += parts[i];
      store<Single>(totals + (block * columns) + column, parts[0]);
    }
  }
#pragma GCC unroll 4
  for (std::size_t block = 0; block < kBlocks; ++block, sums += 3) {
    Register<Single> leaf[kLeaves];
    std::memcpy(leaf, &by_leaf[block * kPerTree], sizeof(leaf));
    store<Single>(sums, leaf[1] + leaf[3] + leaf[5] + leaf[7]);
    store<Single>(sums + 1, leaf[2] + leaf[3] + (leaf[6] + leaf[7]));
    store<Single>(sums + 2, leaf[4] + leaf[5] + (leaf[6] + leaf[7]));
  }
}

template <class Wide, class Single>
void sum_trees(const Block* key, std::uint64_t first_gate, const Block* const* leaves,
               std::size_t columns, Block* totals, Block* sums, std::size_t count) {
  std::size_t k = 0;
  const auto run = [&]<std::size_t kBlocks> {
    for (; k + kBlocks <= count; k += kBlocks) {
      sum_some_trees<Wide, Single, kBlocks>(key, first_gate + (k * columns * kLeaves), leaves + k,
                                            columns, totals + (k * columns), sums + (3 * k));
    }
  };
  run.template operator()<kInFlight * kWidth<Wide> / kLeaves>();
  run.template operator()<1>();
}

// `kGates` gates at once, `kEach` registers of each at a time. The colours go 1, 2, ..., 0, so that
// rows are stored as they come. With D(c) = output(c) - AES(input(c) + gate), where sigma of the
// zero label is left out because it is the same for every colour, row c is D(c) - D(0).
template <class Wide, class Single, std::size_t kGates, std::size_t kEach>
[[gnu::always_inline]] inline void garble_some(const Block* key, std::uint64_t first_gate,
                                               ProjectionTables tables, Block* wires, Block* rows) {
  constexpr std::size_t kStride = kEach * kWidth<Wide>;
  const std::size_t colours = kEach < kInFlight ? kStride : tables.colours;
  Register<Wide> tweaked[kGates];
  Register<Wide> of_colour_0[kGates] = {};
  std::size_t rotation[kGates];
#pragma GCC unroll 8
  for (std::size_t g = 0; g < kGates; ++g) {
    tweaked[g] = Wide::broadcast(wires + g) + high_lanes<Wide>(first_gate + g, 0);
    rotation[g] = (1 - load<Single>(wires + g)[0]) & (colours - 1);
  }
  // From the end, because every row needs colour 0.
  for (std::size_t end = colours; end > 0; end -= kStride) {
    const auto place = [&](std::size_t i) { return end - kStride + (i * kWidth<Wide>); };
    Register<Wide> state[kGates * kEach];
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kGates * kEach; ++i) {
      const std::size_t g = i / kEach;
      state[i] = tweaked[g] + load<Wide>(tables.inputs + rotation[g] + place(i % kEach));
    }
    Wide::encrypt(key, state);
#pragma GCC unroll 8
    for (std::size_t g = 0; g < kGates; ++g) {
#pragma GCC unroll 8
      for (std::size_t done = 0; done < kEach; ++done) {
        const std::size_t i = kEach - 1 - done;
        const Register<Wide> d =
            load<Wide>(tables.outputs + rotation[g] + place(i)) - state[(g * kEach) + i];
        Block* row = rows + (g * (colours - 1)) + place(i);
        if (done > 0 || end < colours) {
          store<Wide>(row, d - of_colour_0[g]);
          continue;
        }
        of_colour_0[g] = Wide::broadcast_last(d);
        const Register<Wide> sent = d - of_colour_0[g];
        std::memcpy(static_cast<void*>(row), &sent, sizeof(sent) - sizeof(Block));
        const Register<Single> last = {of_colour_0[g][0], of_colour_0[g][1]};
        store<Single>(wires + g, sigma<Single, Add>(load<Single>(wires + g)) - last);
      }
    }
  }
}

template <class Wide, class Single, std::size_t kEach = 1>
void garble_projection(const Block* key, std::uint64_t first_gate, const ProjectionTables* tables,
                       Block* wires, Block* rows, std::size_t count) {
  if constexpr (kEach < kInFlight) {
    if (tables->colours > kEach * kWidth<Wide>) {
      garble_projection<Wide, Single, 2 * kEach>(key, first_gate, tables, wires, rows, count);
      return;
    }
  }
  const ProjectionTables own = *tables;
  std::size_t k = 0;
  const auto run = [&]<std::size_t kGates> {
    for (; k + kGates <= count; k += kGates) {
      garble_some<Wide, Single, kGates, kEach>(key, first_gate + k, own, wires + k,
                                               rows + (k * (own.colours - 1)));
    }
  };
  run.template operator()<kInFlight / kEach>();
  run.template operator()<1>();
}

}  // namespace
}  // namespace veilseq::internal
