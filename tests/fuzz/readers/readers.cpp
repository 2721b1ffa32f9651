// Runs the target that $GANGWAY_FUZZ_TARGET names.
#include "tests/fuzz/readers/readers.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>

#include "core/os/files.hpp"

namespace gangway::fuzz {
namespace {

struct Scratch {
  Scratch() { require(::mkdtemp(path.data()) != nullptr, "there is a temporary directory"); }
  Scratch(const Scratch&) = delete;
  ~Scratch() { removeTree(path); }

  std::string path = std::filesystem::temp_directory_path() / "gangway-fuzz-XXXXXX";
};

using Target = void (*)(const std::string&);

Target chosenTarget() {
  const std::map<std::string, Target> targets{{"dag", dagFiles},      {"slurm", slurmText},
                                              {"settings", settings}, {"records", records},
                                              {"frames", frames},     {"pmi", pmiRequests}};
  const char* name = std::getenv("GANGWAY_FUZZ_TARGET");
  require(name != nullptr && targets.contains(name), "GANGWAY_FUZZ_TARGET names a target");
  return targets.at(name);
}

}  // namespace

const std::string& scratchDirectory() {
  static const Scratch scratch;
  return scratch.path;
}

std::string saved(const std::string& name, std::string_view text) {
  std::string path = scratchDirectory() + "/" + name;
  // Some file systems sync a file that is emptied and written again.
  std::filesystem::remove(path);
  require((std::ofstream(path, std::ios::binary) << text << std::flush).good(), "the input can be saved");
  return path;
}

}  // namespace gangway::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto target = gangway::fuzz::chosenTarget();
  target({reinterpret_cast<const char*>(data), size});
  return 0;
}
