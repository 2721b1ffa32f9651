// gangway history: the jobs that have ended, with what they used beside what they were granted.
#include <fmt/core.h>
#include <cmath>

#include "core/attributes/job.hpp"
#include "core/attributes/job_record.hpp"
#include "core/attributes/job_usage.hpp"
#include "launcher/commands/verbs.hpp"
#include "launcher/jobs/attempts.hpp"
#include "launcher/jobs/period.hpp"
#include "launcher/jobs/selecting.hpp"
#include "launcher/jobs/step_history.hpp"
#include "launcher/jobs/swf_export.hpp"
#include "launcher/jobs/wording.hpp"

namespace gangway::verbs {
namespace {

constexpr std::int64_t defaultTableRows = 50;

double secondsOf(const classad::Ad& job, std::string_view attribute) {
  return job.get(attribute).number().value_or(0);
}

std::string runTimeOf(const classad::Ad& job) {
  if (countOf(job, attr::numJobStarts) == 0) return "-";
  return formatDuration(
      durationOfSeconds(std::max(secondsOf(job, attr::totalRunSeconds), runSecondsOf(job))));
}

// Both are means over the time of all attempts, and totals over a gang's slots.
std::string cpuUseOf(const classad::Ad& job) {
  if (countOf(job, attr::numShadowStarts) == 0) return "-";
  const double wall = std::max(secondsOf(job, attr::remoteWallClockTime), secondsOf(job, attr::runSeconds));
  if (wall <= 0) return fmt::format("- / {}", cpusOf(job));
  const bool several = countOf(job, attr::numShadowStarts) > 1 && secondsOf(job, attr::grantedCpuSeconds) > 0;
  const double granted =
      several ? secondsOf(job, attr::grantedCpuSeconds) / wall : static_cast<double>(cpusOf(job));
  return fmt::format("{:.1f} / {:g}",
                     (secondsOf(job, attr::remoteUserCpu) + secondsOf(job, attr::remoteSysCpu)) / wall,
                     std::round(granted * 10) / 10);
}

// Both are the most of any attempt.
Cell memoryUseOf(const classad::Ad& job) {
  if (countOf(job, attr::numShadowStarts) == 0) return "-";
  const MiB granted = memoryOf(job);
  const MiB used{std::max(countOf(job, attr::peakMemoryUsage), countOf(job, attr::memoryUsage))};
  return {fmt::format("{} / {}", used.count > 0 ? formatSize(used) : "-",
                      granted.count > 0 ? formatSize(granted) : "-"),
          granted.count > 0 && used > granted ? Colour::yellow : Colour::plain};
}

std::string endOf(const classad::Ad& job) {
  const std::int64_t ended = countOf(job, attr::completionDate);
  // The year is left out, to leave room for the name.
  return formatTime(Time(std::chrono::seconds(ended))).substr(5);
}

void printTable(const Client& client, JobQuery query) {
  const bool cut = !query.limit;
  if (cut) query.limit = defaultTableRows + 1;
  query.attributes = listedAttributes(
      {attr::owner, attr::completionDate, attr::enteredCurrentStatus, attr::numJobStarts, attr::remoteUserCpu,
       attr::remoteSysCpu, attr::numShadowStarts, attr::totalRunSeconds, attr::grantedCpuSeconds,
       attr::peakMemoryUsage, attr::memoryUsage, attr::exitReason, attr::removeReason, attr::dagNodeName});
  Table table({"ID",
               "OWNER",
               "RESULT",
               "ENDED",
               {"TIME", Align::right},
               {"CPU USED/GRANTED", Align::right},
               {"MEMORY USED/GRANTED", Align::right},
               "NAME"});
  bool more = false;
  std::string trouble;
  forEachJob(client, query, [&](const classad::Ad& job) {
    more = cut && table.size() == defaultTableRows;
    if (more) return;
    const std::string node = textOf(job, attr::dagNodeName);
    table.add({idOf(job).text(), textOf(job, attr::owner), stateOf(job), endOf(job), runTimeOf(job),
               cpuUseOf(job), memoryUseOf(job), titleOf(job) + (node.empty() ? "" : " " + node)});
    if (!hasSucceeded(job) && !query.selection.ids.empty()) trouble += printable(troubleOf(job)) + "\n";
  });
  print(table.size() > 0 ? table.text() : "No ended jobs match.\n");
  if (!trouble.empty()) print("\n" + trouble);
  if (more)
    printLine(
        fmt::format("\nThese are the latest {}; --limit shows more, and --json all.", defaultTableRows));
}

}  // namespace

int history(CommandLine& line) {
  JobQuery query{.history = true};
  std::optional<std::string> attributes;
  bool failed = false;
  bool json = false;
  bool swf = false;
  bool attempts = false;
  bool steps = false;
  declareSelection(line, query.selection);
  PeriodOptions times(line);
  line.flag("--failed", failed, "only jobs that failed or were removed");
  line.option("--limit", "COUNT", query.limit,
              "at most this many jobs (default: 50 in the table, all in JSON)");
  line.flag("--attempts", attempts, "a row for each attempt, also of named jobs that are still in the queue");
  line.flag("--steps", steps, "a row for each step of a job's last attempt");
  line.json(json);
  line.flag("--swf", swf, "print all of them as a trace for \"gangway simulate\"");
  line.option("--attributes", "NAMES", attributes, "with --json: only these, separated by commas");
  line.note(
      "The latest come first. --since and --until go by when a job ended. All figures are over all of a "
      "job's attempts. CPU used is the mean number of "
      "busy cores, and memory used is the peak; for a "
      "parallel job both are totals over its slots.");
  line.example("gangway history 12 --failed", "the jobs of cluster 12 that did not succeed, and why");
  line.example("gangway history --constraint 'MemoryUsage < RequestMemory / 4'",
               "jobs that asked for far too much");
  line.parse();
  checkSelection(query.selection);
  const auto require = [&query](std::string_view clause) {
    // Written out anew, so that a comment at its end cannot swallow what follows.
    const std::string own = classad::Expr::parse(query.selection.constraint.value_or("true")).text();
    query.selection.constraint = fmt::format("({}) && ({})", own, clause);
  };
  if (failed) require(unsuccessfulConstraint);
  const auto [since, until] = times.period();
  const std::string_view ended = attr::completionDate;
  if (since) require(fmt::format("{} >= {}", ended, unixSeconds(*since)));
  if (until) require(fmt::format("{} < {}", ended, unixSeconds(*until)));
  query.attributes = attributesAskedFor(attributes, json);
  if (steps) {
    if (attempts || swf || attributes)
      throw UsageError("--steps lists no jobs, so it takes none of --attempts, --swf and --attributes");
    if (!json && !query.limit && query.selection.ids.empty()) query.limit = defaultTableRows;
    printSteps(Client(), query, json);
  } else if (attempts) {
    if (swf || attributes)
      throw UsageError("--attempts lists no jobs, so it takes neither --swf nor --attributes");
    if (!json && !query.limit && query.selection.ids.empty()) query.limit = defaultTableRows;
    printAttempts(Client(), query, json);
  } else if (swf) {
    if (json) throw UsageError("give one of --swf and --json");
    printJobsAsSwf(Client(), query);
  } else if (json) {
    printJobsAsJson(Client(), query);
  } else {
    printTable(Client(), query);
  }
  return 0;
}

}  // namespace gangway::verbs
