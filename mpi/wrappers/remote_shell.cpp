#include "mpi/wrappers/remote_shell.hpp"

#include <unistd.h>

#include <filesystem>

#include "core/os/files.hpp"
#include "core/process/provided_variables.hpp"
#include "core/steps/call.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"
#include "mpi/link/callers_directory.hpp"

namespace gangway::mpi {
namespace {

std::vector<std::string> variablesToPassOn() {
  // What a batch script has set up, such as its modules, must hold on every node.
  Environment own(ownVariable(steps::batchVariable).empty() ? std::vector<std::string>()
                                                            : inheritable(steps::ownEnvironment()));
  own.erase("PWD");
  own.set(providedRecord, ownVariable(providedRecord));
  // Open MPI would give the thread counts that a script exports to the ranks of its own node only.
  for (const char* name : threadVariables) {
    if (const std::string value = ownVariable(name); !value.empty()) own.set(name, value);
  }
  for (const std::string& name : providedNames(own)) own.erase(name);
  if (const std::string step = ownVariable(steps::launcherVariable); !step.empty())
    own.set(steps::launcherVariable, step);
  own.erase(callersDirectoryVariable);
  return own.entries();
}

// If the working directory is in the scratch directory, tells the other node which it is.
void nameDirectory(steps::StepRequest& request) {
  std::error_code ignored;
  const std::string scratch = std::filesystem::canonical(ownVariable("_CONDOR_SCRATCH_DIR"), ignored);
  const std::string here = std::filesystem::current_path(ignored);
  if (scratch.empty() || !(here + "/").starts_with(scratch + "/")) return;
  request.directory = here.substr(scratch.size());
  request.environment.push_back(callersDirectoryVariable + ("=" + here));
}

}  // namespace

ShellRequest ShellRequest::parse(const std::vector<std::string>& words) {
  ShellRequest request;
  auto word = words.begin();
  const auto skipOptions = [&] {
    for (; word != words.end() && word->starts_with('-'); ++word) {
      if (*word == "-n") request.readsInput = false;
      const bool takesValue =
          word->size() == 2 && std::string_view("lopiF").find(word->back()) != std::string_view::npos;
      if (takesValue && word + 1 != words.end()) ++word;
    }
  };
  skipOptions();
  if (word != words.end()) request.host = *word++;
  skipOptions();
  if (word == words.end()) throw Error("usage: gangway-rsh [-n] NODE-OR-SLOT COMMAND...");
  request.command = join({word, words.end()}, " ");
  return request;
}

int runRemoteShell(const std::string& gangSocket, const ShellRequest& request) {
  steps::Call call(gangSocket);
  steps::StepRequest shell{.kind = steps::Kind::remoteShell,
                           .command = {request.host, request.command},
                           .environment = variablesToPassOn(),
                           .input = request.readsInput};
  nameDirectory(shell);
  call.send(shell);
  const auto write = [](const steps::RankOutput& output) {
    if (!writeAll(output.error ? STDERR_FILENO : STDOUT_FILENO, output.bytes))
      throw systemError("cannot pass on the output");
  };
  const steps::Ended end = call.follow({.input = request.readsInput ? STDIN_FILENO : -1, .onOutput = write});
  // As ssh does, say nothing of a signal.
  if (!end.reason.empty() && (end.status <= 128 || end.status == 255)) throw Error(end.reason);
  return end.status;
}

}  // namespace gangway::mpi
