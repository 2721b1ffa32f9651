#include "core/process/launchers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "core/process/tree.hpp"

namespace gangway {

bool isLauncher(pid_t process) {
  // The files that names such as mpirun lead to.
  constexpr std::array<std::string_view, 11> programs{
      "orterun",         "orted",       "prte",         "prted",   "mpiexec.hydra", "hydra_bstrap_proxy",
      "hydra_pmi_proxy", "gangway-rsh", "gangway-rank", "prterun", "gangway-mpirun"};
  std::error_code failure;
  const std::filesystem::path path =
      std::filesystem::read_symlink(fmt::format("/proc/{}/exe", process), failure);
  // Apptainer's waits beside the container, and would pass a signal on, which would then arrive twice.
  if (path.native().find("/apptainer/bin/starter") != std::string::npos) return true;
  const std::string file = path.filename();
  // The kernel adds " (deleted)" once an upgrade has replaced the file.
  return std::ranges::count(programs, file.substr(0, file.find(' '))) > 0;
}

void signalAroundLaunchers(pid_t root, int signal) {
  // Chosen first, since a parent that dies hands its children to another.
  std::vector<pid_t> targets = descendantsOf(root);
  targets.insert(targets.begin(), root);
  if (signal != SIGKILL)
    std::erase_if(targets, [](pid_t pid) { return isLauncher(pid) && !childrenOf(pid).empty(); });
  for (const pid_t pid : targets) ::kill(pid, signal);
}

}  // namespace gangway
