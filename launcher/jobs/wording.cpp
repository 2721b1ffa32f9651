#include "launcher/jobs/wording.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "core/model/command.hpp"
#include "core/text/node_list.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

std::string signalName(const classad::Ad& job) {
  const std::int64_t signal = countOf(job, "ExitSignal");
  const char* name = ::sigabbrev_np(static_cast<int>(signal));
  return name != nullptr ? fmt::format("SIG{}", name) : fmt::format("signal {}", signal);
}

bool wasSignalled(const classad::Ad& job) {
  return job.get("ExitBySignal").isTrue();
}

Cell resultOf(const classad::Ad& job) {
  if (hasSucceeded(job)) return {"done", Colour::green};
  return {wasSignalled(job) ? signalName(job) : fmt::format("exit {}", countOf(job, "ExitCode")),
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
  return {ClusterId{static_cast<std::uint32_t>(countOf(job, "ClusterId"))},
          static_cast<ProcId>(countOf(job, "ProcId"))};
}

JobStatus statusOf(const classad::Ad& job) {
  return static_cast<JobStatus>(countOf(job, "JobStatus"));
}

bool isGang(const classad::Ad& job) {
  return countOf(job, "JobUniverse") == static_cast<std::int64_t>(Universe::parallel);
}

std::int64_t slotsOf(const classad::Ad& job) {
  return isGang(job) ? std::max({countOf(job, "GangSlots"), countOf(job, "MaxHosts"), std::int64_t{1}}) : 1;
}

std::string titleOf(const classad::Ad& job) {
  if (std::string name = textOf(job, "JobBatchName"); !name.empty()) return name;
  const std::string program = textOf(job, "Cmd");
  const std::string words = program.substr(program.rfind('/') + 1) + " " + textOf(job, "Arguments");
  return replaceAll(std::string(trim(words)), nodePlaceholder, "$(Node)");
}

Cell stateOf(const classad::Ad& job) {
  switch (statusOf(job)) {
    case JobStatus::idle:
      return "idle";
    case JobStatus::running:
      return job.get("Unconfirmed").isTrue() ? Cell("unconfirmed", Colour::yellow)
                                             : Cell("running", Colour::green);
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
  for (const char* attribute : {"AllRemoteHosts", "RemoteHost", "LastRemoteHost"}) {
    if (const std::string names = textOf(job, attribute); !names.empty())
      return foldNodeList(split(names, ","));
  }
  return {};
}

std::string troubleOf(const classad::Ad& job) {
  const std::string name = "job " + idOf(job).text();
  if (statusOf(job) == JobStatus::held) return withReason(name + " is held", textOf(job, "HoldReason"));
  if (statusOf(job) == JobStatus::removed)
    return withReason(name + " was removed", textOf(job, "RemoveReason"));
  std::string reason = textOf(job, "ExitReason");
  if (reason.empty() && !wasSignalled(job) && countOf(job, "ExitCode") == 0) {
    return fmt::format("{} failed: it exited with status 0, and its success_exit_code is {}", name,
                       countOf(job, "JobSuccessExitCode"));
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
  if (wasSignalled(job)) return 128 + static_cast<int>(countOf(job, "ExitSignal"));
  return std::max(static_cast<int>(countOf(job, "ExitCode")), 1);
}

double runSecondsOf(const classad::Ad& job) {
  return job.get("RunSeconds").number().value_or(job.get("RemoteWallClockTime").number().value_or(0));
}

std::vector<std::string> listedAttributes(std::vector<std::string> more) {
  more.insert(more.end(), {"ClusterId", "ProcId", "JobStatus", "JobUniverse", "GangSlots", "MaxHosts",
                           "JobBatchName", "Cmd", "Arguments", "Unconfirmed", "ExitBySignal", "ExitSignal",
                           "ExitCode", "JobSuccessExitCode", "RunSeconds", "RemoteWallClockTime",
                           "AllRemoteHosts", "RemoteHost", "LastRemoteHost"});
  return more;
}

}  // namespace gangway
