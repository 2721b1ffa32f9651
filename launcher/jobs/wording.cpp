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
  if (wasSignalled(job)) return {signalName(job), Colour::red};
  if (const auto code = countOf(job, "ExitCode"); code != 0)
    return {fmt::format("exit {}", code), Colour::red};
  if (job.find("FailedRank") != nullptr) return {"failed", Colour::red};
  return {"done", Colour::green};
}

std::string withReason(const std::string& statement, const std::string& reason) {
  return reason.empty() ? statement : statement + ": " + reason;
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
  // A gang's reason starts with a rank, and a single job's with a verb.
  if (!reason.empty() && !isGang(job)) reason.insert(0, "it ");
  return withReason(name + " failed", reason.empty() ? resultOf(job).text : reason);
}

int exitStatusOf(const classad::Ad& job) {
  if (statusOf(job) != JobStatus::completed) return 1;
  if (wasSignalled(job)) return 128 + static_cast<int>(countOf(job, "ExitSignal"));
  const std::int64_t code = countOf(job, "ExitCode");
  // MPI_Abort takes any number, and only its low byte survives as a status.
  const auto status = static_cast<int>(code & 0xFF);
  return status == 0 && (code != 0 || job.find("FailedRank") != nullptr) ? 1 : status;
}

std::vector<std::string> listedAttributes(std::vector<std::string> more) {
  more.insert(more.end(), {"ClusterId", "ProcId", "JobStatus", "JobUniverse", "GangSlots", "MaxHosts",
                           "JobBatchName", "Cmd", "Arguments", "Unconfirmed", "ExitBySignal", "ExitSignal",
                           "ExitCode", "FailedRank", "AllRemoteHosts", "RemoteHost", "LastRemoteHost"});
  return more;
}

}  // namespace gangway
