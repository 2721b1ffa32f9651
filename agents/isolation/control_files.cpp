#include "agents/isolation/control_files.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <cerrno>

#include "agents/isolation/freezer.hpp"
#include "core/os/files.hpp"
#include "core/text/error.hpp"
#include "core/text/key_lines.hpp"
#include "core/text/strings.hpp"

namespace gangway::isolation {

std::string readControl(const std::string& path) {
  return std::string(trim(readIfThere(path)));
}

bool tryWriteControl(const std::string& path, std::string_view value) {
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC));
  return file && writeAll(file.get(), value);
}

void writeControl(const std::string& path, std::string_view value) {
  if (!tryWriteControl(path, value)) throw systemError(fmt::format("cannot write \"{}\" to {}", value, path));
}

std::int64_t numberIn(const std::string& path) {
  return parseInteger(readControl(path)).value_or(0);
}

std::int64_t numberFor(std::string_view lines, std::string_view key) {
  return parseInteger(valueIn(lines, key, ' ')).value_or(0);
}

std::vector<pid_t> membersOf(const std::string& cgroup) {
  std::vector<pid_t> members;
  for (const std::string& line : split(readControl(cgroup + "/cgroup.procs"), "\n")) {
    // A process of another PID namespace is listed as 0.
    if (const auto pid = parseInteger(line); pid > 0) members.push_back(static_cast<pid_t>(*pid));
  }
  return members;
}

bool tearDown(const std::string& cgroup) {
  const auto removed = [&cgroup] { return ::rmdir(cgroup.c_str()) == 0 || errno == ENOENT; };
  if (removed()) return true;
  if (!tryWriteControl(cgroup + "/cgroup.kill", "1")) killCgroup(cgroup);
  for (const std::string& name : namesIn(cgroup)) {
    const std::string child = fmt::format("{}/{}", cgroup, name);
    if (::access((child + "/cgroup.procs").c_str(), F_OK) == 0) tearDown(child);
  }
  return removed();
}

}  // namespace gangway::isolation
