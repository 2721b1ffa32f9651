#include "mpi/entry/commands.hpp"

#include <csignal>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "core/process/environment.hpp"
#include "core/process/tree.hpp"
#include "core/text/error.hpp"

namespace gangway::mpi {
namespace {

// sh finds the program on the job's PATH, and says with the usual words and status if it cannot. It does so
// in the child, so a slow disk holds up no other process of the job.
std::vector<std::string> argumentsOfSh(const std::vector<std::string>& command) {
  if (command.empty()) {
    return {"-c", R"(shell=${SHELL:-$(getent passwd "$USER" | cut -d: -f7)}; exec "${shell:-/bin/sh}")",
            "gangway"};
  }
  std::vector<std::string> arguments{"-c", R"(exec "$@")", "gangway"};
  arguments.insert(arguments.end(), command.begin(), command.end());
  return arguments;
}

}  // namespace

std::shared_ptr<StandardStreams> Commands::start(const stream::ExecRequest& request, ProcessPlan rank) {
  auto streams = std::make_shared<StandardStreams>(loop_, request.terminal);
  rank.executable = "/bin/sh";
  if (rank.container) rank.container->usesEntryPoint = false;
  rank.arguments = argumentsOfSh(request.command);
  if (request.terminal && !request.terminalType.empty()) {
    Environment environment(rank.environment);
    environment.set("TERM", request.terminalType);
    rank.environment = environment.entries();
  }
  Handover handover{streams->input(), streams->output(),
                    request.merged ? streams->output() : streams->error()};
  handover.terminal = streams->isTerminal();
  const pid_t pid = starter_.start(rank, handover);
  streams->onSignal = [this, pid](int signal) {
    if (running_.contains(pid)) signalTree(pid, signal);
  };
  streams->onAbandoned = [this, pid] {
    if (running_.contains(pid)) signalTree(pid, SIGKILL);
  };
  return running_[pid] = std::move(streams);
}

bool Commands::reaped(pid_t child, const Exit& exit) {
  const auto command = running_.extract(child);
  if (!command) return false;
  StandardStreams& streams = *command.mapped();
  if (const auto fault = starter_.faultOf(child)) {
    const std::string reason = "gangway: " + fault->reason + "\n";
    std::ignore = ::write(streams.error(), reason.data(), reason.size());
  }
  streams.finish(exit.kind == Exit::Kind::signalled ? 128 + exit.code : exit.code);
  return true;
}

void Commands::killAll() {
  for (const auto& [pid, streams] : running_) signalTree(pid, SIGKILL);
}

}  // namespace gangway::mpi
