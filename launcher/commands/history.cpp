// gangway history: the jobs that have ended, with what they used beside what they asked for.
#include <fmt/core.h>

#include "launcher/commands/verbs.hpp"
#include "launcher/jobs/selecting.hpp"
#include "launcher/jobs/swf_export.hpp"
#include "launcher/jobs/wording.hpp"

namespace gangway::verbs {
namespace {

constexpr std::int64_t defaultTableRows = 50;

double secondsOf(const classad::Ad& job, std::string_view attribute) {
  return job.get(attribute).number().value_or(0);
}

std::string runTimeOf(const classad::Ad& job) {
  if (countOf(job, "NumJobStarts") == 0) return "-";
  return formatDuration(std::chrono::round<Duration>(std::chrono::duration<double>(runSecondsOf(job))));
}

// Both are totals over a gang's slots.
std::string cpusOf(const classad::Ad& job) {
  const std::int64_t asked = std::max(countOf(job, "RequestCpus"), std::int64_t{1}) * slotsOf(job);
  const double wall = std::max(secondsOf(job, "RemoteWallClockTime"), secondsOf(job, "RunSeconds"));
  if (wall <= 0) return fmt::format("- / {}", asked);
  return fmt::format("{:.1f} / {}", (secondsOf(job, "RemoteUserCpu") + secondsOf(job, "RemoteSysCpu")) / wall,
                     asked);
}

Cell memoryOf(const classad::Ad& job) {
  const MiB asked{countOf(job, "RequestMemory") * slotsOf(job)};
  const MiB used{countOf(job, "MemoryUsage")};
  return {fmt::format("{} / {}", used.count > 0 ? formatSize(used) : "-",
                      asked.count > 0 ? formatSize(asked) : "-"),
          asked.count > 0 && used > asked ? Colour::yellow : Colour::plain};
}

std::string endOf(const classad::Ad& job) {
  const std::int64_t ended = std::max(countOf(job, "CompletionDate"), countOf(job, "EnteredCurrentStatus"));
  // The year is left out, to leave room for the name.
  return formatTime(Time(std::chrono::seconds(ended))).substr(5);
}

void printTable(const Client& client, JobQuery query) {
  const bool cut = !query.limit;
  if (cut) query.limit = defaultTableRows + 1;
  query.attributes = listedAttributes({"Owner", "CompletionDate", "EnteredCurrentStatus", "NumJobStarts",
                                       "RemoteUserCpu", "RemoteSysCpu", "RequestCpus", "RequestMemory",
                                       "MemoryUsage", "ExitReason", "RemoveReason"});
  Table table({"ID",
               "OWNER",
               "RESULT",
               "ENDED",
               {"TIME", Align::right},
               {"CPU USED/ASKED", Align::right},
               {"MEMORY USED/ASKED", Align::right},
               "NAME"});
  bool more = false;
  std::string trouble;
  forEachJob(client, query, [&](const classad::Ad& job) {
    more = cut && table.size() == defaultTableRows;
    if (more) return;
    table.add({idOf(job).text(), textOf(job, "Owner"), stateOf(job), endOf(job), runTimeOf(job), cpusOf(job),
               memoryOf(job), titleOf(job)});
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
  declareSelection(line, query.selection);
  line.flag("--failed", failed, "only jobs that failed or were removed");
  line.option("--limit", "COUNT", query.limit,
              "at most this many jobs (default: 50 in the table, all in JSON)");
  line.json(json);
  line.flag("--swf", swf, "print all of them as a trace for \"gangway simulate\"");
  line.option("--attributes", "NAMES", attributes, "with --json: only these, separated by commas");
  line.note(
      "The latest come first. CPU used is the mean number of busy cores, and memory used is the peak; for a "
      "parallel job both are totals over its slots.");
  line.example("gangway history 12 --failed", "the jobs of cluster 12 that did not succeed, and why");
  line.example("gangway history --constraint 'MemoryUsage < RequestMemory / 4'",
               "jobs that asked for far too much");
  line.parse();
  checkSelection(query.selection);
  if (failed) {
    // Written out anew, so that a comment at its end cannot swallow what follows.
    const std::string own = classad::Expr::parse(query.selection.constraint.value_or("true")).text();
    query.selection.constraint = fmt::format("({}) && ({})", own, unsuccessfulConstraint);
  }
  query.attributes = attributesAskedFor(attributes, json);
  if (swf) {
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
