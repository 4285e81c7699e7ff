// TEST(a_claim) { CHECK(...); }. The program runs the tests whose names contain its argument.
#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <stdexcept>
#include <vector>

#include "crypto/block.h"

namespace veilseq::testing {

bool add_test(const char* name, void (*body)());
void check(bool holds, const char* claim, const char* file, int line);

bool is_refused(const auto& call) {
  try {
    call();
  } catch (const std::invalid_argument&) {
    return true;
  }
  return false;
}

// The same values with every compiler and standard library.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  std::size_t below(std::size_t bound) { return engine_() % bound; }
  Block block() {
    const std::uint64_t low = engine_();
    return Block::of(low, engine_());
  }
  Block odd_block() { return {block().lanes | Block::Lanes{1, 0}}; }
  std::vector<Block> blocks(std::size_t count) {
    std::vector<Block> result(count);
    for (Block& each : result) each = block();
    return result;
  }
  std::vector<std::uint8_t> symbols(std::size_t count, std::size_t alphabet) {
    std::vector<std::uint8_t> result(count);
    for (std::uint8_t& each : result) each = static_cast<std::uint8_t>(below(alphabet));
    return result;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace veilseq::testing

#define TEST(name)                                                                             \
  static void name();                                                                          \
  [[maybe_unused]] static const bool name##_added = ::veilseq::testing::add_test(#name, name); \
  static void name()

#define CHECK(...) ::veilseq::testing::check((__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
#define CHECK_REFUSED(...)                                                                \
  ::veilseq::testing::check(::veilseq::testing::is_refused([&] { (void)(__VA_ARGS__); }), \
                            "refused: " #__VA_ARGS__, __FILE__, __LINE__)
