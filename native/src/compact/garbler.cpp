#include <algorithm>

#include "compact/compact.h"
#include "compact/shared.h"

namespace veilseq {
namespace compact {
namespace {

// Newton's iteration doubles the correct bits each time, from 3.
std::uint64_t inverse(std::uint64_t odd) {
  std::uint64_t result = odd;
  for (int i = 0; i < 5; ++i) result *= 2 - (odd * result);
  return result;
}

// Multiples of delta, worked out once for the shard.
struct Secrets {
  std::vector<Block> leaves;
  std::vector<std::uint8_t> references;
  // For each reference symbol r: w[r][0], then g_c(r) for each c.
  std::vector<Block> gains;
  // For each value of the padded domain, lowest first.
  std::vector<Block> inputs;
  std::vector<Block> outputs;
  // How far through the domain the next colour lies.
  std::uint64_t colour_step = 0;
};

class GarblingGates final : public SharedGates<Block> {
 public:
  GarblingGates(Layout layout, const Secrets& secrets, KeyRange& keys, std::span<Block> rows)
      : SharedGates(layout, secrets.leaves, keys, rows),
        secrets_(&secrets),
        hashes_(std::make_unique_for_overwrite<Strip[]>(layout.colours)) {}

  void look_up(std::span<const Lookup> blocks, StripGains& gains) override {
    const std::size_t columns = layout().columns;
    const std::uint8_t* references = secrets_->references.data();
    const Block* table = secrets_->gains.data();
    sum_leaves(
        blocks, gains, [=](Lookup block, const Block* totals, Block* rows, BlockGains& sums) {
          const Block* terms = table + (references[block.reference_position] * (columns + 1));
          for (std::size_t c = 0; c < columns; ++c) rows[c] = totals[c] + terms[c + 1];
          for (Block& zero : sums) zero = zero - terms[0];
        });
  }

  void project(Block* wires, std::size_t count) override {
    const std::size_t colours = layout().colours;
    const Gates gates = next_gates(count);
    for (std::size_t value = 0; value < colours; ++value) {
      gates.hash_add(wires, secrets_->inputs[value], hashes_[value].data());
    }
    // Constant bounds let the compiler unroll the commonest gates.
    if (colours == 4) {
      write_rows(wires, count, std::integral_constant<std::size_t, 4>{});
    } else if (colours == 16) {
      write_rows(wires, count, std::integral_constant<std::size_t, 16>{});
    } else {
      write_rows(wires, count, colours);
    }
  }

 private:
  void write_rows(Block* wires, std::size_t count, auto colours) {
    // NOLINTNEXTLINE(misc-const-correctness): it misses the write through `*row++`.
    Block* row = next_rows(count * (colours - 1));
    const Strip* hashes = hashes_.get();
    const Block* outputs = secrets_->outputs.data();
    const std::uint64_t step = secrets_->colour_step;
    const std::uint64_t lowest = secrets_->inputs[0].low();
    for (std::size_t k = 0; k < count; ++k) {
      std::size_t value = ((0 - wires[k].low() - lowest) * step) & (colours - 1);
      const Block zero = hashes[value][k] - outputs[value];
      wires[k] = zero;
      for (std::size_t colour = 1; colour < colours; ++colour) {
        value = (value + step) & (colours - 1);
        *row++ = zero + outputs[value] - hashes[value][k];
      }
    }
  }

  const Secrets* secrets_;
  std::unique_ptr<Strip[]> hashes_;
};

class CompactGarbler final : public Garbler {
 public:
  CompactGarbler(const Recurrence& recurrence, Block delta, std::vector<Block> leaves,
                 std::span<const std::uint8_t> references)
      : layout_(recurrence) {
    require((delta.low() & 1) == 1, "lane 0 of delta must be odd");
    require(std::ranges::all_of(references,
                                [&](std::size_t r) { return r < recurrence.reference_symbols(); }),
            "a reference symbol is outside the gain table");
    secrets_.leaves = std::move(leaves);
    secrets_.references.assign(references.begin(), references.end());
    for (std::size_t r = 0; r < recurrence.reference_symbols(); ++r) {
      secrets_.gains.push_back(recurrence.gain(r, 0) * delta);
      for (std::size_t c = 1; c <= layout_.columns; ++c) {
        secrets_.gains.push_back((recurrence.gain(r, c) - recurrence.gain(r, 0)) * delta);
      }
    }
    const auto& [lowest, outputs] = recurrence.projection();
    for (std::size_t i = 0; i < layout_.colours; ++i) {
      secrets_.inputs.push_back((lowest + static_cast<std::int64_t>(i)) * delta);
      secrets_.outputs.push_back((i < outputs.size() ? outputs[i] : 0) * delta);
    }
    secrets_.colour_step = inverse(delta.low());
  }

  [[nodiscard]] GateCosts costs() const override { return layout_.costs(); }

  [[nodiscard]] bool covers(Lookup last) const override {
    return last.reference_position < secrets_.references.size() &&
           (last.query_block + std::size_t{1}) * layout_.block_leaves() <= secrets_.leaves.size();
  }

  [[nodiscard]] std::unique_ptr<CellGates> open(KeyRange& keys,
                                                std::span<Block> rows) const override {
    return std::make_unique<GarblingGates>(layout_, secrets_, keys, rows);
  }

 private:
  Layout layout_;
  Secrets secrets_;
};

}  // namespace
}  // namespace compact

GateCosts compact_costs(const Recurrence& recurrence) {
  return compact::Layout(recurrence).costs();
}

std::unique_ptr<Garbler> make_compact_garbler(const Recurrence& recurrence, Block delta,
                                              std::vector<Block> leaves,
                                              std::span<const std::uint8_t> references) {
  return std::make_unique<compact::CompactGarbler>(recurrence, delta, std::move(leaves),
                                                   references);
}

}  // namespace veilseq
