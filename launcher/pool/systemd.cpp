#include "launcher/pool/systemd.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <vector>

#include "core/config/host_config.hpp"
#include "core/os/system.hpp"
#include "core/text/error.hpp"

namespace gangway {
namespace {

std::string unitOf(const Daemon& daemon) {
  return daemon.name.ends_with(secondAgentSuffix) ? "gangway-submit.service"
                                                  : daemon.command.front() + ".service";
}

bool systemctl(std::vector<std::string> words) {
  words.insert(words.begin(), "systemctl");
  const std::vector<char*> argv = argvOf(words);
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO})
    ::posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  int status = ::posix_spawnp(&child, argv.front(), &actions, nullptr, argv.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  return status == 0 && ::waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace

bool belongsToSystemd(const Daemon& daemon) {
  return daemon.directory.starts_with(std::string(systemHome) + "/") &&
         ::access("/run/systemd/system", F_OK) == 0 && systemctl({"is-enabled", unitOf(daemon)});
}

void askSystemd(const std::string& verb, const Daemon& daemon) {
  if (systemctl({verb, unitOf(daemon)})) return;
  throw Error(
      fmt::format("systemd could not {0} {1}; \"journalctl --unit {1}\" says why", verb, unitOf(daemon)));
}

}  // namespace gangway
