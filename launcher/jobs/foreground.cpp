#include "launcher/jobs/foreground.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <functional>
#include <nlohmann/json.hpp>
#include <optional>
#include <thread>
#include <utility>

#include "core/attributes/job.hpp"
#include "core/attributes/job_long_runs.hpp"
#include "core/attributes/job_record.hpp"
#include "core/config/host_config.hpp"
#include "core/os/system.hpp"
#include "core/process/environment.hpp"
#include "core/text/remedy.hpp"
#include "core/text/strings.hpp"
#include "launcher/client/job_on_node.hpp"
#include "launcher/client/submission.hpp"
#include "launcher/jobs/attachment.hpp"
#include "launcher/jobs/ending_signals.hpp"
#include "launcher/jobs/following.hpp"
#include "launcher/jobs/gang_findings.hpp"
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
  return signals;
}

// On a thread of its own, since the main one may be stuck writing to a pager.
void removeOnSignal(const Client& client, JobId job, sigset_t signals) {
  int signal = 0;
  ::sigwait(&signals, &signal);
  interruption = signal;
  RawTerminal::restore();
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

// One stay of the job in the queue, up to its end or its hold.
struct Run {
  Outcome outcome;
  // As in Attachment.
  bool used = false;
  bool usedBesidesErrors = false;
};

Run follow(const Client& client, JobId job, OwnInput* input, bool terminal) {
  PendingOutcome pending(client, {job.text()}, true);
  Loop loop;
  OwnOutput output(loop, [&loop] { loop.stop(); });
  std::string problem;
  std::optional<Attachment> streams;
  std::function<void()> attach = [&] {
    const auto onEnd = [&](std::optional<int> /*status*/, const std::string& reason) {
      // Another attempt has begun, which does not know this stream.
      if (streams->wasReached() && !streams->used()) return loop.post(attach);
      problem = reason;
      loop.stop();
    };
    const Attachment::Terms terms{.target = {.job = job, .wait = true},
                                  .verb = stream::attachVerb,
                                  .input = input,
                                  .terminal = terminal};
    streams.emplace(loop, client.home(), terms, output, onEnd);
  };
  attach();
  // The job does not end before this process has all its output.
  Watch outcome(loop, pending.descriptor());
  outcome.whenReadable([&loop] { loop.stop(); });
  Timer note(loop);
  note.after(quietWait, [&] {
    if (!streams->wasReached()) noteIfWaiting(client, job);
  });
  loop.run();
  try {
    output.finish();
  } catch (const ReaderGone&) {
    // In this order, so that it is recorded as removed, and not as killed by SIGPIPE.
    removeJob(client, job, "nothing reads its output any more");
    streams->leave();
    throw;
  }
  if (!problem.empty()) throw Error(problem);
  return {pending.take(), streams->used(), streams->usedBesidesErrors()};
}

Outcome followAllRuns(const Client& client, JobId job, bool terminal) {
  OwnInput input;
  while (true) {
    Run run = follow(client, job, inputIsNull() ? nullptr : &input, terminal);
    if (run.outcome.held == 0 || !isHeldInsteadOfRerun(run.outcome.unsuccessful.at(0)))
      return std::move(run.outcome);
    const classad::Ad& held = run.outcome.unsuccessful.at(0);
    // The loader's complaint about one node is no reason not to try another.
    const bool neverBegan = !textOf(held, attr::failedOnNodes).empty();
    if (neverBegan ? run.usedBesidesErrors : run.used) return std::move(run.outcome);
    if (run.used) printNote(printable(textOf(held, attr::vacateReason)));
    allowRerun(client, held);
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
  const bool ownExit =
      (single || attr::batchJob.of(ad)) && statusOf(ad) == JobStatus::completed && !attr::exitBySignal.of(ad);
  if (!ownExit) printNote(printable(lastWordsOf(ad)));
  // Nobody would be there to see it run after a release.
  if (statusOf(ad) == JobStatus::held) removeJob(client, job, "it was held, and its gangway run ended");
  return exitStatusOf(ad);
}

// Only a gang's spawn layer carries streams, so a single job becomes a gang of one.
submit::JobSpec fittedToHost(const Client& client, submit::JobSpec command) {
  command.mayTravel = loadHostConfig(client.home()).joined();
  if (!command.isGang()) command.slots = 1;
  return command;
}

classad::Ad streamAttributes(bool single, const ForegroundOptions& options) {
  classad::Ad ad;
  ad.set(attr::relayStreams, true);
  ad.set(attr::clientTimeout, stream::clientTimeout.count());
  ad.set(attr::in, inputIsNull() && !options.terminal ? "/dev/null" : stream::inputPath);
  ad.set(attr::out, stream::outputPath);
  ad.set(attr::err, outputsAreMerged() || options.terminal ? stream::outputPath : stream::errorPath);
  for (const attr::Flag name : {attr::transferIn, attr::transferOut, attr::transferErr}) ad.set(name, false);
  ad.set(attr::labelOutput, options.label);
  ad.set(attr::inputToRankZero, true);
  if (single) ad.set(attr::standsForSingleJob, true);
  holdInsteadOfRerunning(ad);
  if (!options.terminal) return ad;
  const stream::WindowSize size = windowSize();
  ad.set(attr::terminalRows, std::int64_t{size.rows});
  ad.set(attr::terminalColumns, std::int64_t{size.columns});
  // An interactive shell ignores SIGTERM.
  ad.set(attr::killSig, "SIGHUP");
  return ad;
}

// `afterwards` is called once the job has ended.
int attend(const Client& client, const SubmitWith& submit, bool single, const ForegroundOptions& options,
           const std::function<void(JobId)>& afterwards) {
  refuseForegroundOnNode(client.home());
  // From before the job exists, so that no signal can leave it behind.
  const sigset_t signals = blockEndingSignals();
  const Submitted submitted = submit(streamAttributes(single, options));
  const JobId job{submitted.cluster, 0};
  // A submitted job may wait for nodes that are yet to be bought; one in the foreground should not.
  if (!submitted.warnings.empty() && isImpossible(client, job)) {
    removeJob(client, job, "no node could ever run it");
    throw Error(join(submitted.warnings, "\n"));
  }
  for (const std::string& warning : submitted.warnings) printWarning(warning);
  std::thread(removeOnSignal, client, job, signals).detach();
  try {
    FindingNotices notices(client, job, !options.terminal);
    const Outcome outcome = followAllRuns(client, job, options.terminal);
    if (!single || !outcome.allSucceeded()) notices.finish();
    afterwards(job);
    return statusAfter(client, job, outcome, single);
  } catch (const ReaderGone&) {
    return 128 + SIGPIPE;
  } catch (const Error& error) {
    printNote(error.what());
    removeJob(client, job, "its gangway run failed");
    return 1;
  }
}

}  // namespace

Cluster foregroundCluster(const Client& client, const submit::JobSpec& job) {
  return clusterOf(fittedToHost(client, job));
}

int runInForeground(const Client& client, const submit::JobSpec& asked, const ForegroundOptions& options) {
  submit::JobSpec command = fittedToHost(client, asked);
  const auto submit = [&](const classad::Ad& attributes) {
    command.attributes.merge(attributes);
    return submitCluster(client, clusterOf(command));
  };
  return attend(client, submit, !asked.isGang(), options, [&](JobId job) {
    if (command.mayTravel) warnOfArguments(client, job, command);
  });
}

std::string callersShell() {
  const std::string shell = ownVariable("SHELL");
  return shell.empty() ? "/bin/sh" : shell;
}

int runShell(const Client& client, submit::JobSpec job) {
  if (job.command.empty()) job.command = {callersShell()};
  job.batch.emplace();
  return runInForeground(client, job, {.terminal = ::isatty(STDIN_FILENO) == 1});
}

int runInForeground(const Client& client, const SubmitWith& submit, bool single,
                    const ForegroundOptions& options) {
  return attend(client, submit, single, options, [](JobId /*job*/) {});
}

}  // namespace gangway
