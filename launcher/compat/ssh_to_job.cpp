// condor_ssh_to_job, which is "gangway exec" with ssh's way of naming a command.
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <utility>

#include "core/text/strings.hpp"
#include "launcher/client/jobs.hpp"
#include "launcher/compat/tools.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/frame/command_line.hpp"
#include "launcher/jobs/ending_signals.hpp"
#include "launcher/jobs/entering.hpp"
#include "launcher/jobs/wording.hpp"

namespace gangway::compat {
namespace {

// CLUSTER, CLUSTER.PROC or CLUSTER.PROC.NODE.
Entry entryNamed(const std::string& word) {
  const bool hasRank = std::ranges::count(word, '.') == 2;
  const std::size_t end = hasRank ? word.rfind('.') : word.size();
  const auto rank = hasRank ? parseInteger(word.substr(end + 1)) : 0;
  if (rank < 0 || rank > UINT32_MAX) throw UsageError("\"" + word + "\" names no node; write it as 12.0.3");
  const JobName name = JobName::parse(word.substr(0, end));
  return {.job = {name.cluster, name.proc.value_or(0)}, .rank = static_cast<std::uint32_t>(*rank)};
}

// False if a signal came first.
bool awaitStart(const Client& client, JobId job) {
  const sigset_t signals = endingSignals();
  sigset_t before;
  ::pthread_sigmask(SIG_BLOCK, &signals, &before);
  constexpr timespec pause{.tv_sec = 0, .tv_nsec = 500'000'000};
  for (bool noted = false; statusOf(describeJob(client, job, Retries::brief).ad) == JobStatus::idle;) {
    if (!std::exchange(noted, true)) printNote("waiting for job " + job.text() + " to start");
    if (::sigtimedwait(&signals, nullptr, &pause) > 0) return false;
  }
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return true;
}

}  // namespace

int sshToJob(Flags& flags) {
  bool waits = false;
  bool removes = false;
  while (flags.atFlag()) {
    if (flags.flag("auto-retry", 1)) {
      waits = true;
    } else if (flags.flag("remove-on-interrupt", 1)) {
      removes = true;
    } else if (flags.flag("ssh", 2) || flags.flag("X", 1)) {
      throw UsageError(
          "no ssh is involved, so -ssh and -X cannot work; copy a file with: condor_ssh_to_job JOB cat FILE");
    } else {
      flags.other();
    }
  }
  if (flags.done()) throw UsageError("no job is named; give an id such as 12.3");
  Entry entry = entryNamed(flags.value());
  std::vector<std::string> words;
  while (!flags.done()) words.push_back(flags.value());
  if (!words.empty()) entry.command = {"/bin/sh", "-c", join(words, " ")};
  entry.terminal = words.empty() && ::isatty(STDIN_FILENO) == 1;

  const Client client;
  if (!waits || awaitStart(client, entry.job)) return enterJob(client, entry);
  if (removes) changeJobs(client, {.action = "remove", .selection = {{entry.job.text()}}});
  return 1;
}

}  // namespace gangway::compat
