// condor_q and condor_history.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <utility>

#include "core/os/files.hpp"
#include "core/os/system.hpp"
#include "core/text/strings.hpp"
#include "launcher/compat/ad_printer.hpp"
#include "launcher/compat/job_filter.hpp"
#include "launcher/compat/tools.hpp"
#include "launcher/frame/command_line.hpp"
#include "launcher/jobs/wording.hpp"

namespace gangway::compat {
namespace {

using classad::Ad;
using Visit = std::function<void(const Ad&)>;

constexpr std::string_view tableAttributes =
    "ClusterId ProcId Owner QDate JobStatus JobPrio Cmd Arguments JobBatchName JobDescription MemoryUsage "
    "RemoteHost RemoteWallClockTime JobCurrentStartDate CompletionDate EnteredCurrentStatus HoldReason "
    "HoldReasonCode HoldReasonSubCode";

// What the two commands take alike.
struct Listing {
  JobFilter filter;
  AdPrinter printer;
  std::optional<std::int64_t> limit;
  // Ads come from this file instead of the pool.
  std::optional<std::string> file;
  bool history = false;

  bool take(Flags& flags) {
    if (flags.flag("limit", 2) || flags.flag("match", 2)) {
      limit = flags.count();
      return true;
    }
    return flags.flag("wide", 1) || printer.takeFlag(flags) || filter.take(flags);
  }

  void forEach(const Visit& visit) const {
    if (file) return forEachAdInFile(*file, filter.expression(), limit, visit);
    const std::vector<std::string> attributes =
        printer.chosen() ? printer.attributes() : split(tableAttributes, " ");
    const Client client;
    forEachJob(client, {filter.selection(), history, attributes, limit}, [&](const Ad& job) {
      visit(!attributes.empty() && printer.needsMoreOf(job) ? describeJob(client, idOf(job)).ad : job);
    });
  }
};

std::int64_t runSeconds(const Ad& job) {
  const std::int64_t started = countOf(job, "JobCurrentStartDate");
  const bool running = statusOf(job) == JobStatus::running && started > 0;
  return countOf(job, "RemoteWallClockTime") + (running ? unixSeconds(currentTime()) - started : 0);
}

char statusLetter(const Ad& job) {
  const std::int64_t status = countOf(job, "JobStatus");
  return status >= 1 && status <= 5 ? "IRXCH"[status - 1] : '?';
}

std::string commandText(const Ad& job) {
  if (const std::string description = textOf(job, "JobDescription"); !description.empty())
    return "(" + description + ")";
  const std::string path = textOf(job, "Cmd");
  const std::string arguments = textOf(job, "Arguments");
  return path.substr(path.rfind('/') + 1) + (arguments.empty() ? "" : " " + arguments);
}

// The id, the owner and a date, with which every row starts.
std::string rowStart(const Ad& job, std::string_view dateAttribute) {
  return fmt::format("{:4}.{:<3} {:14} {:>11}", countOf(job, "ClusterId"), countOf(job, "ProcId"),
                     textOf(job, "Owner"), dateText(countOf(job, dateAttribute)));
}

struct Tally {
  std::map<char, std::int64_t> byLetter;
  std::int64_t jobs = 0;

  void add(const Ad& job) {
    ++byLetter[statusLetter(job)];
    ++jobs;
  }
  std::int64_t operator[](char letter) const { return byLetter.contains(letter) ? byLetter.at(letter) : 0; }
};

struct Batch {
  Ad first;
  JobId last;
  Tally tally;
};

void printBatches(const std::map<ClusterId, Batch>& batches, const Listing& listing) {
  std::map<ClusterId, std::int64_t> done;
  if (!listing.file && !batches.empty()) {
    for (const ClusterSummary& cluster : summarize(Client(), {})) done[cluster.cluster] = cluster.done;
  }
  const auto count = [](std::int64_t number) { return number == 0 ? "_" : std::to_string(number); };
  constexpr std::string_view layout = "{:8} {:14} {:>11} {:>6} {:>6} {:>6} {:>6} {:>6} {}";
  printLine(fmt::format(layout, "OWNER", "BATCH_NAME", "SUBMITTED", "DONE", "RUN", "IDLE", "HOLD", "TOTAL",
                        "JOB_IDS"));
  for (const auto& [id, batch] : batches) {
    const std::string name = textOf(batch.first, "JobBatchName");
    const Tally& tally = batch.tally;
    printLine(printable(fmt::format(
        layout, textOf(batch.first, "Owner"), name.empty() ? fmt::format("ID: {}", number(id)) : name,
        dateText(countOf(batch.first, "QDate")), count(done[id]), count(tally['R']), count(tally['I']),
        count(tally['H']), count(done[id] + tally.jobs),
        idOf(batch.first).text() + (tally.jobs > 1 ? fmt::format("-{}", batch.last.proc) : ""))));
  }
}

enum class View { batches, jobs, held, running, totals };

std::string rowOf(const Ad& job, View view) {
  if (view == View::held) {
    const std::string codes =
        fmt::format("{}/{}", countOf(job, "HoldReasonCode"), countOf(job, "HoldReasonSubCode"));
    return fmt::format("{} {:8} {}", rowStart(job, "EnteredCurrentStatus"), codes, textOf(job, "HoldReason"));
  }
  const std::string start = fmt::format("{} {:>12}", rowStart(job, "QDate"), spanText(runSeconds(job)));
  if (view == View::running) return start + " " + textOf(job, "RemoteHost");
  return fmt::format("{} {}  {:<3} {:4.1f} {}", start, statusLetter(job), countOf(job, "JobPrio"),
                     job.get("MemoryUsage").number().value_or(0), commandText(job));
}

void printQueue(const Listing& listing, View view) {
  std::vector<std::string> rows;
  std::map<ClusterId, Batch> batches;
  Tally total;
  listing.forEach([&](const Ad& job) {
    total.add(job);
    if (view == View::batches) {
      Batch& batch = batches.try_emplace(idOf(job).cluster, Batch{job}).first->second;
      batch.last = idOf(job);
      batch.tally.add(job);
    } else if (view != View::totals) {
      rows.push_back(printable(rowOf(job, view)));
    }
  });
  const std::string now = formatTime(currentTime());
  printLine(printable(fmt::format("-- {} @ {}/{}/{} {}",
                                  listing.file ? "Jobads: " + *listing.file : "Schedd: " + hostName(),
                                  now.substr(5, 2), now.substr(8, 2), now.substr(2, 2), now.substr(11)))
                .insert(0, "\n\n"));
  if (view == View::batches) printBatches(batches, listing);
  if (view == View::jobs) printLine(" ID      OWNER            SUBMITTED     RUN_TIME ST PRI SIZE CMD");
  if (view == View::held) printLine(" ID      OWNER          HELD_SINCE  CODE/SUB HOLD_REASON");
  if (view == View::running) printLine(" ID      OWNER            SUBMITTED     RUN_TIME HOST(S)");
  for (const std::string& row : rows) printLine(row);
  if (view == View::running) return;
  printLine(fmt::format(
      "{}Total for query: {} jobs; {} completed, {} removed, {} idle, {} running, {} held, 0 suspended\n",
      view == View::totals ? "" : "\n", total.jobs, total['C'], total['X'], total['I'], total['R'],
      total['H']));
}

// Becomes `gangway why`: of the ids if they are all that is given, else of the first matching job of each
// cluster.
int analyze(const Listing& listing) {
  const JobFilter& filter = listing.filter;
  std::vector<std::string> words{siblingProgram("gangway"), "why"};
  if (filter.owners.empty() && filter.constraints.empty() && !filter.ids.empty()) {
    words.insert(words.end(), filter.ids.begin(), filter.ids.end());
  } else {
    std::optional<ClusterId> previous;
    listing.forEach([&](const Ad& job) {
      if (std::exchange(previous, idOf(job).cluster) != idOf(job).cluster) words.push_back(idOf(job).text());
    });
    if (!previous) return 0;
  }
  const std::vector<char*> arguments = argvOf(words);
  execv(arguments[0], arguments.data());
  throw systemError("cannot run " + words[0]);
}

}  // namespace

int q(Flags& flags) {
  Listing listing;
  View view = View::batches;
  bool everyone = false;
  bool explain = false;
  const auto only = [&](JobStatus status, View shown) {
    listing.filter.constraints.push_back(fmt::format("JobStatus == {}", static_cast<int>(status)));
    view = shown;
  };
  while (!flags.done()) {
    if (flags.flag("allusers", 2) || flags.flag("global", 1)) {
      everyone = true;
    } else if (flags.flag("jobads", 4)) {
      listing.file = flags.value();
    } else if (flags.flag("submitter", 3)) {
      listing.filter.owners.push_back(flags.value());
    } else if (flags.flag("nobatch", 3) || flags.flag("dag", 2)) {
      if (view == View::batches) view = View::jobs;
    } else if (flags.flag("hold", 2) || flags.flag("held", 4)) {
      only(JobStatus::held, View::held);
    } else if (flags.flag("running", 2)) {
      only(JobStatus::running, View::running);
    } else if (flags.flag("idle", 2)) {
      only(JobStatus::idle, View::jobs);
    } else if (flags.flag("totals", 3)) {
      view = View::totals;
    } else if (flags.flag("better-analyze", 2) || flags.flag("analyze", 2)) {
      explain = true;
    } else if (!flags.flag("batch", 2) && !listing.take(flags)) {
      flags.other();
    }
  }
  if (!everyone && !listing.file && !listing.filter.namesJobs())
    listing.filter.owners.push_back(userName(getuid()));
  if (explain) return analyze(listing);
  if (listing.printer.chosen()) {
    listing.forEach([&](const Ad& job) { listing.printer.add(job); });
    listing.printer.finish();
  } else {
    printQueue(listing, view);
  }
  return 0;
}

int history(Flags& flags) {
  Listing listing{.history = true};
  bool forwards = false;
  while (!flags.done()) {
    if (flags.flag("forwards", 4)) {
      forwards = true;
    } else if (flags.flag("file", 2)) {
      listing.file = flags.value();
    } else if (flags.flag("completedsince", 3)) {
      listing.filter.constraints.push_back("CompletionDate > (" + flags.expression() + ")");
    } else if (!flags.flag("backwards", 1) && !listing.take(flags)) {
      flags.other();
    }
  }
  bool headed = listing.printer.chosen();
  const auto head = [&] {
    if (!std::exchange(headed, true))
      printLine(" ID      OWNER            SUBMITTED     RUN_TIME ST   COMPLETED CMD");
  };
  const auto show = [&](const Ad& job) {
    if (listing.printer.chosen()) return listing.printer.add(job);
    head();
    printLine(printable(fmt::format("{} {:>12} {}  {:>11} {}", rowStart(job, "QDate"),
                                    spanText(runSeconds(job)), statusLetter(job),
                                    dateText(countOf(job, "CompletionDate")), commandText(job))));
  };
  // The pool gives the latest job first, and a file the earliest.
  if (forwards == listing.file.has_value()) {
    listing.forEach(show);
  } else {
    std::int64_t left = std::exchange(listing.limit, std::nullopt).value_or(INT64_MAX);
    std::vector<Ad> jobs;
    listing.forEach([&](const Ad& job) { jobs.push_back(job); });
    for (auto job = jobs.rbegin(); job != jobs.rend() && left-- > 0; ++job) show(*job);
  }
  head();
  listing.printer.finish();
  return 0;
}

}  // namespace gangway::compat
