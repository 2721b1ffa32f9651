// gangway admin backup|restore. The work is gangway-store's, which has SQLite and TLS.
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>

#include "core/config/home.hpp"
#include "core/os/files.hpp"
#include "core/process/starter.hpp"
#include "launcher/commands/verbs.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/pool/services.hpp"

namespace gangway::verbs {
namespace {

// Whether it succeeded. It speaks for itself.
bool runStoreProgram(const char* action, const Home& home, const std::string& file) {
  Starter starter;
  const pid_t child = starter.start({.executable = siblingProgram("gangway-store"),
                                     .arguments = {action, home.root, std::filesystem::absolute(file)},
                                     .directory = "/"},
                                    {.input = STDIN_FILENO, .output = STDOUT_FILENO, .error = STDERR_FILENO});
  int status = 0;
  ::waitpid(child, &status, 0);
  if (const auto fault = starter.faultOf(child)) throw Error(fault->reason);
  if (!WIFEXITED(status)) throw Error("gangway-store was killed; run the command again");
  return WEXITSTATUS(status) == 0;
}

}  // namespace

int adminBackup(CommandLine& line) {
  std::string file;
  line.argument("FILE", file, "where to write it; an earlier backup there is replaced");
  line.note(
      "Run it on a manager, whether or not the pool is running. The file has the queue, the history, the "
      "settings and the pool's certificate authority, so keep it as secret as the manager itself.");
  line.example("gangway admin backup /srv/backups/pool.db", "nothing is interrupted");
  line.parse();
  return runStoreProgram("backup", Home::fromEnvironment(), file) ? 0 : 1;
}

int adminRestore(CommandLine& line) {
  std::string file;
  line.argument("FILE", file, "what \"gangway admin backup\" wrote");
  line.note(
      "Replaces the queue and the history, in SQLite or in etcd, whichever this host uses; the old ones are "
      "kept in a file. A new home also gets the settings and the authority. Of the jobs that ran at the "
      "backup, those that still run go on, and the others are held. Jobs submitted since then are stopped "
      "and forgotten.");
  line.example("gangway admin restore /srv/backups/pool.db", "on the manager, or on its successor");
  line.parse();
  const Home home = Home::fromEnvironment();
  if (!runStoreProgram("check", home, file)) return 1;
  bool restored = false;
  const bool running = withoutNegotiators(home, [&] { restored = runStoreProgram("restore", home, file); });
  if (restored && !running) printLine("\"gangway pool start\" starts the pool.");
  return restored ? 0 : 1;
}

}  // namespace gangway::verbs
