// libFuzzer's entry points. `--target=NAME` picks the target; libFuzzer leaves flags with two dashes alone.
#include <array>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <random>
#include <span>
#include <string>

#include "tests/fuzz/targets.h"

namespace {

const tracegraph::fuzz::Target* chosen = nullptr;

constexpr auto kEdges = std::to_array<std::string_view>({"0", "1", "-1", "2", "4294967295", "4294967296", "1e300",
                                                         "72057594037927935", "-72057594037927935", "72057594037927",
                                                         "9223372036854775807", "-9223372036854775808", "null"});

void Change(std::string& text, std::minstd_rand& random) {
  constexpr std::string_view kDigits = "0123456789";
  const auto number = [&] {
    const size_t start = std::min(text.find_first_of(kDigits, random() % text.size()), text.size());
    return std::pair(start, std::min(text.find_first_not_of(kDigits, start), text.size()) - start);
  };
  const auto line = [&] {
    const size_t start = text.rfind('\n', random() % text.size()) + 1;
    return std::pair(start, std::min(text.find('\n', start), text.size() - 1) + 1 - start);
  };
  const bool numbers = random() % 4 != 0;
  const auto [at, length] = numbers ? number() : line();
  const auto [other, other_length] = numbers ? number() : line();
  const std::string copy = text.substr(other, other_length);
  if (random() % 2 == 0) {
    text.replace(at, numbers ? length : 0, copy);
  } else {
    text.replace(at, length, numbers ? kEdges[random() % kEdges.size()] : "");
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-non-const-parameter)
extern "C" int LLVMFuzzerInitialize(int* count, char*** words) {
  std::string names;
  for (const auto targets : {tracegraph::fuzz::ReaderTargets(), tracegraph::fuzz::NameTargets()}) {
    for (const tracegraph::fuzz::Target& target : targets) {
      names += std::string(target.name) + "\n";
      for (const char* word : std::span(*words, static_cast<size_t>(*count))) {
        if (word == "--target=" + std::string(target.name)) chosen = &target;
      }
    }
  }
  if (chosen != nullptr) return 0;
  std::cerr << "give --target=NAME, with one of:\n" << names << std::flush;
  std::_Exit(2);
}

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

// Changed bytes mostly break a record, and then nothing behind the reader is reached. So half of the time a whole
// number or line is changed instead.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  std::minstd_rand random(seed);
  if (size == 0 || random() % 2 == 0) return LLVMFuzzerMutate(data, size, most);
  std::string text(reinterpret_cast<const char*>(data), size);
  for (size_t changes = 1 + (random() % 4); changes > 0 && !text.empty(); --changes) Change(text, random);
  return text.copy(reinterpret_cast<char*>(data), most);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  chosen->run({reinterpret_cast<const char*>(data), size});
  return 0;
}
