#include "agents/daemon/epoch_file.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <utility>

#include "core/os/files.hpp"
#include "core/os/log.hpp"
#include "core/text/strings.hpp"

namespace gangway::agent {

EpochFile::EpochFile(Loop& loop, std::string path) : path_(std::move(path)), writer_(loop) {
  if (::access(path_.c_str(), F_OK) != 0) return;
  const std::string text = readFile(path_);
  if (const auto epoch = parseInteger(trim(text)); epoch >= 0) {
    epoch_ = static_cast<std::uint64_t>(*epoch);
  } else {
    logWarning("{} does not hold a number; it is replaced by the next leader's epoch", path_);
  }
}

void EpochFile::raise(std::uint64_t epoch) {
  if (epoch <= epoch_) return;
  epoch_ = epoch;
  writer_.run([path = path_, epoch] { replaceFile(path, fmt::format("{}\n", epoch)); });
}

std::string EpochFile::rejection(std::uint64_t offered) const {
  return fmt::format(
      "it is deposed, since its epoch is {} and this host has followed {}; stop that negotiator, or if its "
      "store is the right one, delete {} and restart this agent",
      offered, epoch_, path_);
}

}  // namespace gangway::agent
