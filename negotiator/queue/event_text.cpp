#include "negotiator/queue/event_text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/attributes/job_record.hpp"

namespace gangway {
namespace {

using Type = JobEvent::Type;

// A user's words must not start a line, where "..." would end the event.
std::string oneLine(std::string text) {
  std::ranges::replace_if(text, [](unsigned char byte) { return byte < ' '; }, ' ');
  return text;
}

// Readers expect an address with the host's name as its alias.
std::string address(const std::string& host) {
  return fmt::format("<127.0.0.1:0?alias={}>", oneLine(host));
}

std::string usageLine(Duration user, Duration system, std::string_view label) {
  const auto clock = [](Duration time) {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(time).count();
    return fmt::format("{} {:02}:{:02}:{:02}", seconds / 86400, seconds / 3600 % 24, seconds / 60 % 60,
                       seconds % 60);
  };
  return fmt::format("\t\tUsr {}, Sys {}  -  {} Usage\n", clock(user), clock(system), label);
}

std::string usageLines(const Usage& usage, std::string_view period) {
  return usageLine(usage.userCpu, usage.systemCpu, fmt::format("{} Remote", period)) +
         usageLine({}, {}, fmt::format("{} Local", period));
}

std::string byteLines(std::string_view period, std::string_view who) {
  return fmt::format("\t0  -  {0} Bytes Sent By {1}\n\t0  -  {0} Bytes Received By {1}\n", period, who);
}

std::string termination(bool signalled, std::int64_t code, const Usage& run, const Usage& total,
                        std::string_view who) {
  return (signalled ? fmt::format("\t(0) Abnormal termination (signal {})\n\t(0) No core file\n", code)
                    : fmt::format("\t(1) Normal termination (return value {})\n", code)) +
         usageLines(run, "Run") + usageLines(total, "Total") + byteLines("Run", who) +
         byteLines("Total", who);
}

JobEvent submitEvent(const std::string& host) {
  return {Type::submit, fmt::format("Job submitted from host: {}\n", address(host))};
}

JobEvent heldEvent(const std::string& reason, std::int64_t code, std::int64_t subCode) {
  return {Type::held,
          fmt::format("Job was held.\n\t{}\n\tCode {} Subcode {}\n", oneLine(reason), code, subCode)};
}

JobEvent releasedEvent(const std::string& reason) {
  return {Type::released, fmt::format("Job was released.\n\t{}\n", oneLine(reason))};
}

// For a gang, one for each slot and then the job's own.
std::vector<JobEvent> executeEvents(const Attempt& attempt, bool gang) {
  const auto executing = [](const std::string& who, const std::string& node) {
    return fmt::format("{} executing on host: {}\n\tSlotName: {}\n", who, address(node), node);
  };
  if (!gang) return {{Type::execute, executing("Job", attempt.placement.front().node)}};
  std::vector<JobEvent> events;
  events.reserve(attempt.placement.size() + 1);
  for (const Slot& slot : attempt.placement) {
    events.push_back({Type::nodeExecute, executing(fmt::format("Node {}", slot.rank), slot.node), slot.rank});
  }
  events.push_back({Type::execute, "Job executing on host: MPI_job\n"});
  return events;
}

JobEvent nodeTerminatedEvent(const Exit& exit) {
  return {Type::nodeTerminated,
          fmt::format("Node {} terminated.\n", exit.rank) +
              termination(exit.kind == Exit::Kind::signalled, exit.code, {}, {}, "Node"),
          exit.rank};
}

// `ad` tells of the exit.
JobEvent terminatedEvent(const classad::Ad& ad, const Usage& usage) {
  const auto total = [&](std::string_view name) {
    return std::chrono::seconds(ad.get(name).integer().value_or(0));
  };
  const bool signalled = attr::exitBySignal.of(ad);
  return {
      Type::terminated,
      "Job terminated.\n" +
          termination(signalled, ad.get(signalled ? attr::exitSignal : attr::exitCode).integer().value_or(0),
                      usage, {total(attr::remoteUserCpu), total(attr::remoteSysCpu)}, "Job")};
}

JobEvent evictedEvent(const Usage& usage, const std::string& reason) {
  return {Type::evicted, "Job was evicted.\n\t(0) CPU times\n" + usageLines(usage, "Run") +
                             byteLines("Run", "Job") + fmt::format("\tReason: {}\n", oneLine(reason))};
}

}  // namespace

JobEvent abortedEvent(const std::string& reason) {
  return {Type::aborted, fmt::format("Job was aborted.\n\t{}\n", oneLine(reason))};
}

JobEvent genericEvent(const std::string& text) {
  constexpr std::size_t longest = 1000;
  return {Type::generic, oneLine(text.substr(0, longest)) + "\n"};
}

std::vector<JobEvent> eventsOf(const Transition& transition) {
  using Kind = Transition::Kind;
  const Span& jobs = transition.jobs;
  const JobState& state = *jobs.state;
  const Usage usage = state.attempt && state.attempt->result ? state.attempt->result->used.measured : Usage{};
  switch (transition.kind) {
    case Kind::submitted:
      return {submitEvent(attr::submitHost.of(*jobs.cluster->common))};
    case Kind::started:
      return executeEvents(*state.attempt, jobs.cluster->isGang());
    case Kind::held: {
      const auto code = attr::holdReasonCode.of(*state.changes);
      if (code == static_cast<int>(HoldCode::submittedOnHold)) return {};
      return {heldEvent(transition.reason(), code, attr::holdReasonSubCode.of(*state.changes))};
    }
    case Kind::released:
      return {releasedEvent(transition.reason())};
    case Kind::removed:
    case Kind::requeued:
    case Kind::stopped:
      // The log tells of a removal or an eviction only once nothing of the job runs.
      if (state.placed || state.status == JobStatus::held) return {};
      if (state.status == JobStatus::removed) return {abortedEvent(transition.reason())};
      return {evictedEvent(usage, transition.reason())};
    case Kind::completed: {
      std::vector<JobEvent> events;
      events.reserve(transition.rankExits.size() + 1);
      for (const Exit& exit : transition.rankExits) events.push_back(nodeTerminatedEvent(exit));
      events.push_back(terminatedEvent(jobs.ad(), usage));
      return events;
    }
    case Kind::checkpointed:
      return {{Type::checkpointed, "Job was checkpointed.\n" + usageLines({}, "Run") +
                                       "\t0  -  Run Bytes Sent By Job For Checkpoint\n"}};
    case Kind::edited:
    case Kind::freed:
    case Kind::redelivering:
      break;
  }
  return {};
}

}  // namespace gangway
