#include "harness.h"

#include <cstdio>
#include <string>
#include <string_view>
#include <utility>

#include "crypto/kernels.h"

namespace veilseq::testing {
namespace {

auto& tests() {
  static std::vector<std::pair<const char*, void (*)()>> all;
  return all;
}

bool passes(const char* name, void (*body)()) {
  try {
    body();
    return true;
  } catch (const std::exception& error) {
    std::printf("FAILED %s\n  %s\n", name, error.what());
    return false;
  }
}

}  // namespace

bool add_test(const char* name, void (*body)()) {
  tests().emplace_back(name, body);
  return true;
}

void check(bool holds, const char* claim, const char* file, int line) {
  if (holds) return;
  throw std::runtime_error(std::string(file) + ":" + std::to_string(line) + ": " + claim);
}

}  // namespace veilseq::testing

int main(int argc, char** argv) {
  using namespace veilseq;
  // Without AES, tests that loop over the instruction sets would pass by doing nothing.
  if (!testing::passes("start", [] { find_kernels(); })) return 1;
  std::printf("instruction sets:");
  for (const Kernels* kernels : supported_kernels()) std::printf(" %s", kernels->name);
  std::printf("\n");

  int passed = 0;
  int failed = 0;
  for (const auto& [name, body] : testing::tests()) {
    if (argc > 1 && std::string_view(name).find(argv[1]) == std::string_view::npos) continue;
    ++(testing::passes(name, body) ? passed : failed);
  }
  std::printf("%d passed, %d failed\n", passed, failed);
  return passed > 0 && failed == 0 ? 0 : 1;
}
