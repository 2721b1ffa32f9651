#include "agents/transfer/input_listing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "agents/sandbox/sandbox.hpp"
#include "agents/transfer/paths.hpp"
#include "agents/transfer/sender.hpp"
#include "core/os/files.hpp"
#include "core/text/strings.hpp"

namespace gangway::transfer {
namespace {

// Each entry is "SIZE NANOSECONDS PATH/", with a zero byte for each slash in the path.
void listBelow(const std::string& scratch, const std::string& directory, std::string& listing) {
  for (const std::string& name : namesIn(below(scratch, directory))) {
    const std::string path = below(directory, name);
    // It is gone before the job starts.
    if (path == agent::sentImageName) continue;
    struct stat facts{};
    if (::lstat(below(scratch, path).c_str(), &facts) != 0) continue;
    const FileState state = S_ISDIR(facts.st_mode) ? FileState{-1} : stateOf(facts);
    std::string stored = path;
    std::ranges::replace(stored, '/', '\0');
    listing += fmt::format("{} {} {}/", state.size, state.modifiedNanoseconds, stored);
    if (S_ISDIR(facts.st_mode)) listBelow(scratch, path, listing);
  }
}

}  // namespace

void writeInputListing(const std::string& scratch) {
  std::string listing;
  listBelow(scratch, "", listing);
  replaceFile(below(scratch, inputListingName), listing);
}

InputListing readInputListing(const std::string& scratch) {
  const std::string file = below(scratch, inputListingName);
  InputListing listing;
  struct stat facts{};
  if (::lstat(file.c_str(), &facts) != 0 || !S_ISREG(facts.st_mode)) return listing;
  for (const std::string& text : split(readFile(file), "/")) {
    std::istringstream entry(text);
    FileState state;
    std::string path;
    if (!(entry >> state.size >> state.modifiedNanoseconds).ignore() || !std::getline(entry, path, '/'))
      continue;
    std::ranges::replace(path, '\0', '/');
    listing[path] = state;
  }
  return listing;
}

}  // namespace gangway::transfer
