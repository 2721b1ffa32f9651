#include "agents/keeper/unkillables.hpp"

#include <fmt/core.h>

#include "agents/isolation/control_files.hpp"
#include "core/os/system.hpp"
#include "core/process/tree.hpp"

namespace gangway::keeper {

void Unkillables::add(pid_t process, const std::string& whose) {
  const std::string name = isolation::readControl(fmt::format("/proc/{}/comm", process));
  descriptions_.try_emplace(process, fmt::format("process {} ({}) of {}", process, name, whose));
}

std::optional<Duration> Unkillables::nextPoll() const {
  return empty() ? std::nullopt : std::optional(polled_ + std::chrono::seconds(1));
}

bool Unkillables::poll() {
  polled_ = timeSinceBoot();
  return std::erase_if(descriptions_, [](const auto& entry) { return awaitEnd(entry.first, Duration{}); }) >
         0;
}

std::string Unkillables::reason() const {
  if (empty()) return "";
  const std::size_t others = descriptions_.size() - 1;
  return fmt::format("{}{} cannot be killed; look for a dead disk or file server, or reboot the node",
                     descriptions_.begin()->second, others > 0 ? fmt::format(" and {} more", others) : "");
}

}  // namespace gangway::keeper
