// What must hold across everything that one stream does.
#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <map>
#include <mutex>

#include "ot/punctured_trees.h"
#include "two_parties.h"

namespace veilseq::testing {
namespace {

constexpr std::size_t kSymbols = 3;

// Trees, a narrow round of bundled pairs, Boolean gates, a wider round in stripes, folded gates and
// hamming words.
void run_stream(TwoParties& parties, Schedule garbling, Schedule evaluating) {
  Random tables(1);
  const Recurrence table = random_table(tables, 4, kSymbols, 1, 2);
  const Shard shard = random_shard(parties.random, table, {200, 17}, {135, 40});
  parties.set_up(shard);
  for (const Diagonals band : {Diagonals{-5, 5}, kWholeMatrix}) {
    CHECK(parties.scores(band, garbling, evaluating) == naive_scores(shard, band));
    const Both<Blocks> bits = parties.labels(parties.random.symbols(150, 2));
    parties.and_gates(parties.and_gates(bits, bits), bits);
  }
  const Shard folded =
      random_shard(parties.random, random_table(tables, 4, kSymbols, 9, 10), {70}, {30});
  parties.set_up(folded);
  CHECK(parties.scores(kWholeMatrix, garbling, evaluating) == naive_scores(folded, kWholeMatrix));
  const Shard aligned = random_shard(parties.random, table, {100}, {100, 100, 100});
  parties.hamming<std::uint16_t>(aligned);
  parties.hamming<std::uint32_t>(aligned);
}

// A change of this digest is a change of the protocol, and needs a new protocol version.
TEST(the_bytes_are_the_same_for_all_instruction_sets_threads_and_frames_at_once) {
  constexpr std::uint64_t kDigest = 0x84d4fe31ee94d34c;
  for (const Kernels* kernels : supported_kernels()) {
    for (const Schedule schedule : {Schedule{1, 1}, {1, 3}, {2, 2}, {3, 100}}) {
      TwoParties parties(1, *kernels);
      run_stream(parties, schedule, {4 - schedule.threads, 4});
      if (parties.digest != kDigest) std::printf("digest 0x%016" PRIx64 "\n", parties.digest);
      CHECK(parties.digest == kDigest);
    }
  }
}

TEST(other_inputs_of_the_same_lengths_give_messages_of_the_same_sizes) {
  TwoParties first(1);
  TwoParties second(2);
  run_stream(first, {}, {});
  run_stream(second, {}, {});
  CHECK(first.message_sizes == second.message_sizes && first.digest != second.digest);
}

using Lanes = std::pair<std::uint64_t, std::uint64_t>;

struct Hash {
  Lanes key;
  std::uint64_t gate;
  Lanes offset;

  auto operator<=>(const Hash&) const = default;
};
using Hashes = std::vector<Hash>;

// Each party's hashes, step by step, over one stream on several threads.
const Both<std::vector<Hashes>>& observed_steps() {
  static Both<std::vector<Hashes>> steps;
  static Hashes current;
  static std::mutex mutex;
  if (!steps.garbler.empty()) return steps;
  struct Observing {
    ~Observing() {
      hash_observer = nullptr;
      step_observer = nullptr;
    }
  } const until_return;
  hash_observer = [](Block key, std::uint64_t gate, Block offset) {
    const std::lock_guard lock(mutex);
    current.push_back({{key.low(), key.high()}, gate, {offset.low(), offset.high()}});
  };
  step_observer = [](Side side) {
    (side == Side::kGarbler ? steps.garbler : steps.evaluator).push_back(std::move(current));
    current.clear();
  };
  TwoParties parties(3);
  run_stream(parties, {2, 16}, {3, 2});
  return steps;
}

Hashes sorted(const std::vector<Hashes>& steps) {
  Hashes all;
  for (const Hashes& step : steps) all.insert(all.end(), step.begin(), step.end());
  std::sort(all.begin(), all.end());
  return all;
}

bool same_gate(const Hash& a, const Hash& b) { return a.key == b.key && a.gate == b.gate; }

// The garbler hashes a gate once for each of its labels, and the evaluator once.
TEST(no_key_and_gate_number_repeats_across_steps_pairs_tiles_and_threads) {
  Hashes garbled = sorted(observed_steps().garbler);
  const Hashes evaluated = sorted(observed_steps().evaluator);
  CHECK(evaluated.size() > 2 * 200 * 135);
  CHECK(std::adjacent_find(evaluated.begin(), evaluated.end(), same_gate) == evaluated.end());
  CHECK(std::adjacent_find(garbled.begin(), garbled.end()) == garbled.end());
  garbled.erase(std::unique(garbled.begin(), garbled.end(), same_gate), garbled.end());
  CHECK(std::equal(garbled.begin(), garbled.end(), evaluated.begin(), evaluated.end(), same_gate));
}

TEST(no_key_serves_more_than_64_cells_on_any_of_the_threads) {
  struct Use {
    std::size_t step = 0;
    std::size_t gates = 0;
    bool has_offsets = false;
  };
  const auto& [garbler, evaluator] = observed_steps();
  std::map<Lanes, Use> uses;
  for (std::size_t step = 0; step < garbler.size(); ++step) {
    for (const Hash& hash : evaluator[step]) {
      Use& use = uses.try_emplace(hash.key, Use{.step = step}).first->second;
      CHECK(use.step == step);
      ++use.gates;
    }
    for (const Hash& hash : garbler[step]) uses.at(hash.key).has_offsets |= hash.offset != Lanes{};
  }
  // After step 0, which grows the trees, only lookups hash without an offset.
  constexpr std::size_t kLeavesOf64Cells = 64 / kBlockCells * (kSymbols - 1) * kTreeLeaves;
  for (const auto& [key, use] : uses) {
    CHECK(use.gates <= (use.step > 0 && !use.has_offsets ? kLeavesOf64Cells : 64));
  }
}

}  // namespace
}  // namespace veilseq::testing
