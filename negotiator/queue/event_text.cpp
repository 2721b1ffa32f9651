#include "negotiator/queue/event_text.hpp"

#include <fmt/core.h>

#include <algorithm>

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

// Nodes report rank 0 and their first failure. Their other ranks are known only if nothing was stopped.
std::optional<Exit> exitOf(std::uint32_t rank, const Progress& progress, bool ranToEnd) {
  for (const auto& exit : {progress.leader, progress.firstFailure, progress.firstUnconnected}) {
    if (exit && exit->rank == rank) return exit;
  }
  if (ranToEnd && !progress.firstFailure) return Exit{.rank = rank};
  return std::nullopt;
}

}  // namespace

JobEvent submitEvent(const std::string& host) {
  return {Type::submit, fmt::format("Job submitted from host: {}\n", address(host))};
}

JobEvent heldEvent(const Hold& hold) {
  return {Type::held, fmt::format("Job was held.\n\t{}\n\tCode {} Subcode {}\n", oneLine(hold.reason),
                                  static_cast<int>(hold.code), hold.subCode)};
}

JobEvent releasedEvent(const std::string& reason) {
  return {Type::released, fmt::format("Job was released.\n\t{}\n", oneLine(reason))};
}

JobEvent abortedEvent(const std::string& reason) {
  return {Type::aborted, fmt::format("Job was aborted.\n\t{}\n", oneLine(reason))};
}

JobEvent genericEvent(const std::string& text) {
  constexpr std::size_t longest = 1000;
  return {Type::generic, oneLine(text.substr(0, longest)) + "\n"};
}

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

std::vector<JobEvent> nodeTerminatedEvents(const Attempt& attempt, const AttemptEnd& end) {
  std::vector<JobEvent> events;
  for (const Slot& slot : attempt.placement) {
    // Only some nodes take part in a redelivery.
    if (!end.reports.contains(slot.node)) continue;
    const NodeReport& report = end.reports.at(slot.node);
    const auto exit = report.progress ? exitOf(slot.rank, *report.progress, !report.stopped) : std::nullopt;
    if (!exit) continue;
    events.push_back({Type::nodeTerminated,
                      fmt::format("Node {} terminated.\n", slot.rank) +
                          termination(exit->kind == Exit::Kind::signalled, exit->code, {}, {}, "Node"),
                      slot.rank});
  }
  return events;
}

JobEvent terminatedEvent(const classad::Ad& ad, const Usage& usage) {
  const auto total = [&](std::string_view name) {
    return std::chrono::seconds(ad.get(name).integer().value_or(0));
  };
  const bool signalled = ad.get("ExitBySignal").isTrue();
  return {Type::terminated,
          "Job terminated.\n" +
              termination(signalled, ad.get(signalled ? "ExitSignal" : "ExitCode").integer().value_or(0),
                          usage, {total("RemoteUserCpu"), total("RemoteSysCpu")}, "Job")};
}

JobEvent evictedEvent(const Usage& usage, const std::string& reason) {
  return {Type::evicted, "Job was evicted.\n\t(0) CPU times\n" + usageLines(usage, "Run") +
                             byteLines("Run", "Job") + fmt::format("\tReason: {}\n", oneLine(reason))};
}

}  // namespace gangway
