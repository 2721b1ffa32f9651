// Gives a fuzz target each file named, without libFuzzer.
#include "core/os/files.hpp"
#include "tests/fuzz/target.hpp"

int main(int argc, char** argv) {
  require(argc > 1, "there are files to replay");
  for (int i = 1; i < argc; ++i) {
    const std::string input = gangway::readFile(argv[i]);
    LLVMFuzzerTestOneInput(reinterpret_cast<const std::uint8_t*>(input.data()), input.size());
  }
}
