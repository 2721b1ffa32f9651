// condor_q and condor_history: which jobs they read, from where, and in which form they print them.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "core/attributes/job_record.hpp"
#include "core/classad/characters.hpp"
#include "core/os/files.hpp"
#include "core/os/system.hpp"
#include "launcher/compat/ad_printer.hpp"
#include "launcher/compat/event_log.hpp"
#include "launcher/compat/job_filter.hpp"
#include "launcher/compat/job_tables.hpp"
#include "launcher/compat/slot_names.hpp"
#include "launcher/compat/tools.hpp"
#include "launcher/frame/command_line.hpp"
#include "launcher/jobs/wording.hpp"

namespace gangway::compat {
namespace {

using classad::Ad;
using Visit = std::function<void(const Ad&)>;

// What the two commands take alike.
struct Listing {
  JobFilter filter;
  AdPrinter printer;
  std::optional<std::int64_t> limit;
  // Jobs come from this file of ads, or event log, instead of the pool.
  std::optional<std::string> file;
  bool isLog = false;
  bool history = false;
  // The listing ends before the first job that meets this, whether or not the filter lets it through.
  std::optional<std::string> since;

  bool take(Flags& flags) {
    if (flags.flag("limit", 2) || flags.flag("match", 2)) {
      limit = flags.count();
    } else if (flags.flag("userlog", 1)) {
      file = flags.value();
      isLog = true;
    } else {
      return flags.flag("wide", 1) || printer.takeFlag(flags) || filter.take(flags);
    }
    return true;
  }

  Selection selection() const {
    Selection selection = filter.selection();
    if (!history) selection.kept = Kept::also;
    return selection;
  }

  // The history comes with the latest job first, and the rest by id.
  void forEach(const Visit& visit) const { file ? forEachInFile(visit) : forEachInPool(visit); }

  void forEachInFile(const Visit& visit) const {
    std::vector<Ad> jobs = isLog ? jobsInLog(*file) : adsInFile(*file);
    if (history && !isLog) std::ranges::reverse(jobs);
    if (since) {
      const auto end = classad::Expr::parse(*since);
      jobs.erase(std::ranges::find_if(jobs, [&](const Ad& job) { return job.evaluate(end).isTrue(); }),
                 jobs.end());
    }
    for (const Ad& job : selected(std::move(jobs), filter.expression(), limit)) visit(job);
  }

  void forEachInPool(const Visit& visit) const {
    const Client client;
    JobQuery query{selection(), history, printer.chosen() ? printer.attributes() : jobViewAttributes(),
                   limit};
    if (since) {
      forEachJob(client, {{.constraint = overSlotNames(*since)}, true, {attr::clusterId, attr::procId}, 1},
                 [&](const Ad& job) { query.until = idOf(job); });
    }
    if (query.until) {
      const std::string last = JobFilter{.ids = {query.until->text()}}.expression();
      query.selection = {.constraint = combined({last, overSlotNames(filter.expression())}, "||")};
      if (!query.attributes.empty())
        query.attributes.insert(query.attributes.end(), {attr::clusterId, attr::procId});
    }
    forEachJob(client, query, [&](const Ad& job) {
      const bool lacking = !query.attributes.empty() && printer.needsMoreOf(job);
      visit(withSlotNames(lacking ? describeJob(client, idOf(job)).ad : job));
    });
  }

  // For counting: the pool sends one ad for consecutive jobs in one state.
  void forEachAlike(const std::function<void(const Ad& first, std::int64_t count)>& visit) const {
    if (file || limit) {
      Listing plain = *this;
      plain.printer = {};
      return plain.forEach([&](const Ad& job) { visit(job, 1); });
    }
    forEachSpan(Client(), selection(), Batches::attributes(), visit);
  }
};

struct QueueRequest {
  Listing listing;
  // By default, the jobs are shown in batches.
  std::optional<JobView> view;
  // -batch and -nobatch
  std::optional<bool> inBatches;
  bool onlyTotals = false;
  bool global = false;
  bool explain = false;
  // The caller, if the listing is narrowed to their jobs because nothing else was asked for.
  std::optional<std::string> caller;
};

QueueRequest queueRequestOf(Flags& flags) {
  QueueRequest request;
  Listing& listing = request.listing;
  bool everyone = false;
  bool cpuTimes = false;
  const auto only = [&](JobStatus status, JobView view) {
    listing.filter.constraints.push_back(fmt::format("JobStatus == {}", static_cast<int>(status)));
    request.view = view;
  };
  while (!flags.done()) {
    if (flags.flag("allusers", 2)) {
      everyone = true;
    } else if (flags.flag("global", 1)) {
      everyone = request.global = true;
    } else if (flags.flag("jobads", 4)) {
      listing.file = flags.value();
    } else if (flags.flag("submitter", 3)) {
      listing.filter.owners.push_back(flags.value());
    } else if (flags.flag("nobatch", 3)) {
      request.inBatches = false;
    } else if (flags.flag("cputime", 2)) {
      cpuTimes = true;
    } else if (flags.flag("hold", 2) || flags.flag("held", 4)) {
      only(JobStatus::held, JobView::held);
    } else if (flags.flag("running", 2)) {
      only(JobStatus::running, JobView::running);
    } else if (flags.flag("idle", 2)) {
      only(JobStatus::idle, JobView::idle);
    } else if (flags.flag("totals", 3)) {
      request.onlyTotals = true;
    } else if (flags.flag("better-analyze", 2) || flags.flag("analyze", 2)) {
      request.explain = true;
    } else if (flags.flag("batch", 2)) {
      request.inBatches = true;
    } else if (!flags.flag("dag", 2) && !listing.take(flags)) {
      flags.other();
    }
  }
  if (request.inBatches == true) request.view.reset();
  if (request.inBatches == false && !request.view)
    request.view = cpuTimes ? JobView::cpuTimes : JobView::jobs;
  if (!everyone && !listing.file && !listing.filter.namesJobs()) {
    request.caller = userName(getuid());
    listing.filter.owners.push_back(*request.caller);
  }
  return request;
}

void printBanner(const Listing& listing) {
  const std::string source = !listing.file   ? "Schedd: " + hostName() + " : <127.0.0.1:0?..."
                             : listing.isLog ? "Userlog: " + *listing.file
                                             : "Jobads: " + *listing.file;
  const std::string now = formatTime(currentTime());
  printLine("\n\n" + printable(fmt::format("-- {} @ {}/{}/{} {}", source, now.substr(5, 2), now.substr(8, 2),
                                           now.substr(2, 2), now.substr(11))));
}

// Without a tally of the query, that is one of the filter's owners, or of all.
void printJobTotals(const QueueRequest& request, const std::optional<Tally>& ofQuery) {
  const std::vector<std::string>& named = request.listing.filter.owners;
  Tally ofNamed;
  Tally ofAll;
  const auto add = [&](const std::string& owner, const auto&... jobs) {
    ofAll.add(jobs...);
    if (named.empty() || std::ranges::count(named, owner) > 0) ofNamed.add(jobs...);
  };
  if (!request.listing.file) {
    const Client client;
    for (const OwnerSummary& each : summarizeOwners(client)) add(each.owner, each.counts);
    forEachSpan(
        client, {.kept = Kept::only}, {attr::owner, attr::jobStatus},
        [&](const Ad& first, std::int64_t count) { add(attr::owner.of(first), statusOf(first), count); });
  }
  if (!ofQuery) printBanner(request.listing);
  ofQuery.value_or(ofNamed).print("query");
  if (request.caller) ofNamed.print(*request.caller);
  if (!request.listing.file) ofAll.print("all users");
  printLine();
}

void printOnlyTotals(const QueueRequest& request) {
  const Listing& listing = request.listing;
  if (!listing.file && !listing.limit && listing.filter.ids.empty() && listing.filter.constraints.empty())
    return printJobTotals(request, std::nullopt);
  Tally tally;
  listing.forEachAlike([&](const Ad& first, std::int64_t count) { tally.add(statusOf(first), count); });
  printBanner(listing);
  printJobTotals(request, tally);
}

void printBatches(const QueueRequest& request) {
  const Listing& listing = request.listing;
  Tally tally;
  Batches batches;
  listing.forEachAlike([&](const Ad& first, std::int64_t count) {
    tally.add(statusOf(first), count);
    batches.add(first, count);
  });
  if (!listing.file && tally.all() > 0) {
    Selection clusters = listing.filter.selection();
    clusters.constraint.reset();
    for (const ClusterSummary& each : summarize(Client(), clusters)) batches.setSize(each.cluster, each.jobs);
  }
  const auto isJob = [](const std::string& id) { return id.find('.') != std::string::npos; };
  printBanner(listing);
  batches.print(
      listing.filter.constraints.empty() && !listing.limit && std::ranges::none_of(listing.filter.ids, isJob),
      request.global);
  printLine();
  printJobTotals(request, tally);
}

void printEachJob(const QueueRequest& request, JobView view) {
  Tally tally;
  std::vector<Row> rows;
  request.listing.forEach([&](const Ad& job) {
    tally.add(statusOf(job), 1);
    rows.push_back(rowOf(job, view));
  });
  printBanner(request.listing);
  printTable(columnsOf(view), rows);
  if (view == JobView::running || view == JobView::idle) return;
  printLine();
  printJobTotals(request, tally);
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
    listing.forEachAlike([&](const Ad& job, std::int64_t /*count*/) {
      if (std::exchange(previous, idOf(job).cluster) != idOf(job).cluster) words.push_back(idOf(job).text());
    });
    if (!previous) return 0;
  }
  const std::vector<char*> arguments = argvOf(words);
  execv(arguments[0], arguments.data());
  throw systemError("cannot run " + words[0]);
}

// -since takes a job, a cluster or an expression.
std::string sinceOf(const std::string& word) {
  const bool isId =
      !word.empty() && std::ranges::all_of(word, [](char c) { return classad::isDigit(c) || c == '.'; });
  return isId ? JobFilter{.ids = {word}}.expression() : translated("-since", word);
}

}  // namespace

int q(Flags& flags) {
  QueueRequest request = queueRequestOf(flags);
  Listing& listing = request.listing;
  if (request.explain) return analyze(listing);
  if (request.onlyTotals) {
    printOnlyTotals(request);
  } else if (listing.printer.chosen()) {
    listing.forEach([&](const Ad& job) { listing.printer.add(job); });
    listing.printer.finish();
  } else if (request.view) {
    printEachJob(request, *request.view);
  } else {
    printBatches(request);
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
    } else if (flags.flag("since", 4)) {
      listing.since = sinceOf(flags.value());
    } else if (flags.flag("completedsince", 3)) {
      listing.filter.constraints.push_back("CompletionDate > (" + flags.expression() + ")");
    } else if (!flags.flag("backwards", 1) && !listing.take(flags)) {
      flags.other();
    }
  }
  const Columns table(columnsOf(JobView::history));
  bool headed = listing.printer.chosen();
  const auto head = [&] {
    if (!std::exchange(headed, true)) table.printHeadings();
  };
  const auto show = [&](const Ad& job) {
    head();
    listing.printer.chosen() ? listing.printer.add(job) : table.printRow(rowOf(job, JobView::history));
  };
  if (!forwards || listing.isLog) {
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
