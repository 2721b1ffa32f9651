#include "launcher/jobs/wording.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "core/attributes/job.hpp"
#include "core/attributes/job_dag.hpp"
#include "core/attributes/job_long_runs.hpp"
#include "core/attributes/job_record.hpp"
#include "core/attributes/job_usage.hpp"
#include "core/model/command.hpp"
#include "core/text/node_list.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

std::string signalName(const classad::Ad& job) {
  const std::int64_t signal = countOf(job, attr::exitSignal);
  const char* name = ::sigabbrev_np(static_cast<int>(signal));
  return name != nullptr ? fmt::format("SIG{}", name) : fmt::format("signal {}", signal);
}

bool wasSignalled(const classad::Ad& job) {
  return attr::exitBySignal.of(job);
}

Cell resultOf(const classad::Ad& job) {
  if (hasSucceeded(job)) return {"done", Colour::green};
  if (const std::string cause = textOf(job, attr::endCause); !cause.empty())
    return {replaceAll(cause, "_", " "), Colour::red};
  return {wasSignalled(job) ? signalName(job) : fmt::format("exit {}", countOf(job, attr::exitCode)),
          Colour::red};
}

// Where no reason was given, the pool's is such as "removed by ana".
std::string withReason(const std::string& statement, const std::string& reason) {
  if (reason.empty()) return statement;
  const std::string verb = statement.substr(statement.rfind(' ') + 1);
  return reason.starts_with(verb + " by ") ? statement + reason.substr(verb.size())
                                           : statement + ": " + reason;
}

}  // namespace

std::string textOf(const classad::Ad& ad, std::string_view attribute) {
  return ad.get(attribute).string().value_or("");
}

std::int64_t countOf(const classad::Ad& ad, std::string_view attribute) {
  return ad.get(attribute).integer().value_or(0);
}

JobId idOf(const classad::Ad& job) {
  return {ClusterId{static_cast<std::uint32_t>(countOf(job, attr::clusterId))},
          static_cast<ProcId>(countOf(job, attr::procId))};
}

JobStatus statusOf(const classad::Ad& job) {
  return static_cast<JobStatus>(countOf(job, attr::jobStatus));
}

bool isGang(const classad::Ad& job) {
  return countOf(job, attr::jobUniverse) == static_cast<std::int64_t>(Universe::parallel);
}

std::int64_t slotsOf(const classad::Ad& job) {
  return isGang(job) ? countOf(job, attr::gangSlots) : 1;
}

std::string titleOf(const classad::Ad& job) {
  if (std::string name = textOf(job, attr::jobBatchName); !name.empty()) return name;
  const std::string program = textOf(job, attr::cmd);
  const std::string words = program.substr(program.rfind('/') + 1) + " " + textOf(job, attr::arguments);
  return replaceAll(std::string(trim(words)), nodePlaceholder, "$(Node)");
}

Cell stateOf(const classad::Ad& job) {
  switch (statusOf(job)) {
    case JobStatus::idle:
      return "idle";
    case JobStatus::running:
      return attr::unconfirmed.of(job) ? Cell("unconfirmed", Colour::yellow) : Cell("running", Colour::green);
    case JobStatus::removed:
      return {"removed", Colour::yellow};
    case JobStatus::completed:
      return resultOf(job);
    case JobStatus::held:
      return {"held", Colour::red};
  }
  return "unknown";
}

std::string nodesOf(const classad::Ad& job) {
  for (const attr::Name attribute : {attr::allRemoteHosts, attr::remoteHost, attr::lastRemoteHost}) {
    if (const std::string names = textOf(job, attribute); !names.empty())
      return foldNodeList(split(names, ","));
  }
  return {};
}

std::string troubleOf(const classad::Ad& job) {
  const std::string node = textOf(job, attr::dagNodeName);
  const std::string name =
      "job " + idOf(job).text() + (countOf(job, attr::dagRootJobId) > 0 ? " of node " + node : "");
  if (statusOf(job) == JobStatus::held) return withReason(name + " is held", textOf(job, attr::holdReason));
  if (statusOf(job) == JobStatus::removed)
    return withReason(name + " was removed", textOf(job, attr::removeReason));
  if (const std::string message = textOf(job, attr::dagMessage); !message.empty()) {
    return fmt::format(
        R"(DAG {0} failed, with {1} of {2} nodes done. {3}. "gangway retry {0}" runs what is left)",
        number(idOf(job).cluster), countOf(job, attr::dagNodesDone), countOf(job, attr::dagNodesTotal),
        message);
  }
  std::string reason = textOf(job, attr::exitReason);
  if (reason.empty() && !wasSignalled(job) && countOf(job, attr::exitCode) == 0) {
    return fmt::format("{} failed: it exited with status 0, and its success_exit_code is {}", name,
                       countOf(job, attr::jobSuccessExitCode));
  }
  // A gang's reason starts with a rank, and a single job's with a verb.
  if (!reason.empty() && !isGang(job)) reason.insert(0, "it ");
  return withReason(name + " failed", reason.empty() ? resultOf(job).text : reason);
}

bool hasSucceeded(const classad::Ad& job) {
  static const classad::Expr failed = classad::Expr::parse(unsuccessfulConstraint);
  return !job.evaluate(failed).isTrue();
}

int exitStatusOf(const classad::Ad& job) {
  if (hasSucceeded(job)) return 0;
  if (statusOf(job) != JobStatus::completed) return 1;
  if (wasSignalled(job)) return 128 + static_cast<int>(countOf(job, attr::exitSignal));
  return std::max(static_cast<int>(countOf(job, attr::exitCode)), 1);
}

double runSecondsOf(const classad::Ad& job) {
  return attr::runSeconds.of(job);
}

std::int64_t cpusOf(const classad::Ad& job) {
  return job.get(attr::grantedCpus).integer().value_or(countOf(job, attr::requestCpus) * slotsOf(job));
}

MiB memoryOf(const classad::Ad& job) {
  return {job.get(attr::grantedMemory).integer().value_or(countOf(job, attr::requestMemory) * slotsOf(job))};
}

Duration durationOfSeconds(double seconds) {
  return std::chrono::round<Duration>(std::chrono::duration<double>(seconds));
}

std::vector<std::string> listedAttributes(std::vector<std::string> more) {
  more.insert(more.end(), {attr::clusterId,
                           attr::procId,
                           attr::jobStatus,
                           attr::jobUniverse,
                           attr::gangSlots,
                           attr::jobBatchName,
                           attr::cmd,
                           attr::arguments,
                           attr::unconfirmed,
                           attr::exitBySignal,
                           attr::exitSignal,
                           attr::exitCode,
                           attr::endCause,
                           attr::jobSuccessExitCode,
                           attr::runSeconds,
                           attr::remoteWallClockTime,
                           attr::allRemoteHosts,
                           attr::remoteHost,
                           attr::lastRemoteHost,
                           attr::grantedCpus,
                           attr::grantedMemory,
                           attr::requestCpus,
                           attr::requestMemory});
  return more;
}

}  // namespace gangway
