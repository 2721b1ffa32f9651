#include "launcher/jobs/foreground.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <nlohmann/json.hpp>
#include <thread>

#include "core/attributes/job.hpp"
#include "core/attributes/job_record.hpp"
#include "core/config/host_config.hpp"
#include "core/os/system.hpp"
#include "core/text/remedy.hpp"
#include "core/text/strings.hpp"
#include "launcher/client/submission.hpp"
#include "launcher/jobs/ending_signals.hpp"
#include "launcher/jobs/job_streams.hpp"
#include "launcher/jobs/reruns.hpp"
#include "launcher/jobs/waiting.hpp"
#include "launcher/jobs/wording.hpp"

namespace gangway {
namespace {

using namespace std::chrono_literals;

// The signal that asked for the job's removal, or 0.
std::atomic<int> interruption = 0;

void removeJob(const Client& client, JobId job, const char* reason) {
  try {
    changeJobs(client, {.action = "remove", .selection = {{job.text()}}, .reason = reason});
  } catch (const ApiError& error) {
    printWarning(fmt::format("cannot remove job {}: {}", job.text(), error.what()));
  } catch (const Error&) {
    printWarning(fmt::format("the pool does not answer; once it does, remove the job with \"gangway rm {}\"",
                             job.text()));
  }
}

sigset_t blockEndingSignals() {
  const sigset_t signals = endingSignals();
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGTTIN, SIG_IGN);
  return signals;
}

// On a thread of its own, since the main one may be stuck writing to a pager.
void removeOnSignal(const Client& client, JobId job, sigset_t signals) {
  int signal = 0;
  ::sigwait(&signals, &signal);
  interruption = signal;
  if (isTerminal(Output::error))
    printNote(fmt::format("removing job {}; Ctrl-C again leaves at once", job.text()));
  removeJob(client, job, "its gangway run was interrupted");
  ::sigwait(&signals, &signal);
  ::_exit(128 + signal);
}

void noteIfWaiting(const Client& client, JobId job) {
  try {
    if (statusOf(describeJob(client, job).ad) != JobStatus::idle) return;
    printNote(fmt::format(
        "job {0} is waiting in the queue; \"gangway why {0}\" says why, and Ctrl-C removes it", job.text()));
  } catch (const Error&) {
    // Ignored: the wait itself says when the pool is away.
  }
}

Outcome follow(const Client& client, JobId job, JobStreams& streams) {
  PendingOutcome pending(client, {job.text()});
  std::optional<Duration> noteAt = timeSinceBoot() + quietWait;
  for (bool ended = false, more = false; more || !ended;) {
    std::vector<pollfd> waits = streams.waits();
    waits.push_back({pending.descriptor(), POLLIN});
    int limit = more ? 0 : streams.waitLimit();
    if (limit < 0 && noteAt) limit = static_cast<int>(std::max(*noteAt - timeSinceBoot(), 0ms).count());
    ::poll(waits.data(), waits.size(), limit);
    ended = waits.back().revents != 0;
    more = streams.copyOutput();
    if (noteAt && timeSinceBoot() >= *noteAt) {
      noteAt.reset();
      noteIfWaiting(client, job);
    }
  }
  return pending.take();
}

Outcome followAllRuns(const Client& client, JobId job, JobStreams& streams) {
  while (true) {
    Outcome outcome = follow(client, job, streams);
    if (outcome.held == 0 || !isHeldInsteadOfRerun(outcome.unsuccessful.at(0)) || streams.used())
      return outcome;
    allowRerun(client, outcome.unsuccessful.at(0));
  }
}

bool isImpossible(const Client& client, JobId job) {
  try {
    return client.get(fmt::format("/v1/jobs/{}/why", job.text()), {}, Retries::brief).at("cause") ==
           "impossible";
  } catch (const ApiError& error) {
    // It has ended already.
    if (error.code != ErrorCode::notFound) throw;
    return false;
  }
}

// The remedy of these holds is to release the job, which is about to be removed.
bool remedyIsRelease(const classad::Ad& job) {
  using enum HoldCode;
  constexpr std::array codes{jobPolicy,      outputTransfer,      inputTransfer,   missedDeferral,
                             outOfResources, jobDurationExceeded, durationExceeded};
  return std::ranges::count(codes, static_cast<HoldCode>(countOf(job, attr::holdReasonCode))) > 0;
}

std::string lastWordsOf(const classad::Ad& job) {
  std::string trouble = troubleOf(job);
  if (statusOf(job) != JobStatus::held) return trouble;
  if (isHeldInsteadOfRerun(job)) return whyNoRerun(job);
  const std::string name = "job " + idOf(job).text();
  if (countOf(job, attr::holdReasonCode) == static_cast<std::int64_t>(HoldCode::durationExceeded) &&
      countOf(job, attr::maxRuntime) > 0) {
    return fmt::format("{} ran past its limit of {} and was ended; give it a longer --time", name,
                       formatDuration(std::chrono::seconds(countOf(job, attr::maxRuntime))));
  }
  const std::string reason = textOf(job, attr::holdReason);
  return fmt::format("{} failed: {}", name, remedyIsRelease(job) ? partsOfMessage(reason).cause : reason);
}

void warnOfArguments(const Client& client, JobId job, const submit::JobSpec& command) {
  const std::vector<std::string> warnings = argumentsThatStayBehind(command);
  if (warnings.empty()) return;
  const classad::Ad ad = describeJob(client, job).ad;
  if (ad.find(attr::inPlace) == nullptr || attr::inPlace.of(ad)) return;
  for (const std::string& warning : warnings)
    printWarning(printable("the job's node does not see this directory, so " + warning));
}

int statusAfter(const Client& client, JobId job, const Outcome& outcome, bool single) {
  reportNotes(outcome);
  if (interruption != 0) return 128 + interruption;
  if (outcome.allSucceeded()) return 0;
  const classad::Ad& ad = outcome.unsuccessful.at(0);
  // Removing it would delete its outputs.
  if (countOf(ad, attr::holdReasonCode) == static_cast<std::int64_t>(HoldCode::outputTransfer) &&
      !textOf(ad, attr::undeliveredOn).empty()) {
    printNote(printable(troubleOf(ad)));
    return 1;
  }
  // Like a shell, say nothing of a single program's own exit code.
  const bool ownExit = single && statusOf(ad) == JobStatus::completed && !attr::exitBySignal.of(ad);
  if (!ownExit) printNote(printable(lastWordsOf(ad)));
  // Nobody would be there to see it run after a release.
  if (statusOf(ad) == JobStatus::held) removeJob(client, job, "it was held, and its gangway run ended");
  return exitStatusOf(ad);
}

submit::JobSpec fittedToHost(const Client& client, submit::JobSpec command, bool label) {
  command.mayTravel = loadHostConfig(client.home()).joined();
  // No node sees this host's FIFOs. A gang's spawn layer gives the program pipes in their place, and it is
  // also what labels output, and shares the cores out among an mpirun's ranks.
  const bool needsShell = command.mayTravel || label || startsMpirun(command) || command.mapping != Mapping();
  if (needsShell && !command.isGang()) command.slots = 1;
  return command;
}

}  // namespace

Cluster foregroundCluster(const Client& client, const submit::JobSpec& job) {
  return clusterOf(fittedToHost(client, job, false));
}

int runInForeground(const Client& client, const submit::JobSpec& asked, bool label) {
  submit::JobSpec command = fittedToHost(client, asked, label);
  JobStreams streams(client.home(), command.isGang());
  command.attributes = streams.attributes();
  classad::Ad& extra = command.attributes;
  holdInsteadOfRerunning(extra);
  if (command.mayTravel) extra.set(attr::relayStreams, true);
  if (command.mayTravel && ::isatty(STDIN_FILENO) == 1) extra.set(attr::inputIsTerminal, true);
  if (command.isGang()) {
    extra.set(attr::labelOutput, label);
    extra.set(attr::inputToRankZero, true);
    if (!asked.isGang()) extra.set(attr::standsForSingleJob, true);
  }
  const Cluster cluster = clusterOf(command);
  // From before the job exists, so that no signal can leave it behind.
  const sigset_t signals = blockEndingSignals();
  const Submitted submitted = submitCluster(client, cluster);
  const JobId job{submitted.cluster, 0};
  // A submitted job may wait for nodes that are yet to be bought; one in the foreground should not.
  if (!submitted.warnings.empty() && isImpossible(client, job)) {
    removeJob(client, job, "no node could ever run it");
    throw Error(join(submitted.warnings, "\n"));
  }
  for (const std::string& warning : submitted.warnings) printWarning(warning);
  std::thread(removeOnSignal, client, job, signals).detach();
  streams.startInput();
  try {
    const Outcome outcome = followAllRuns(client, job, streams);
    if (command.mayTravel) warnOfArguments(client, job, command);
    return statusAfter(client, job, outcome, !asked.isGang());
  } catch (const ReaderGone&) {
    removeJob(client, job, "nothing reads its output any more");
    return 128 + SIGPIPE;
  } catch (const Error& error) {
    printNote(error.what());
    removeJob(client, job, "its gangway run failed");
    return 1;
  }
}

}  // namespace gangway
