// gangway q: the jobs that are queued or running.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/attributes/job.hpp"
#include "core/attributes/job_record.hpp"
#include "core/attributes/job_watch.hpp"
#include "core/os/system.hpp"
#include "core/text/strings.hpp"
#include "launcher/commands/verbs.hpp"
#include "launcher/display/watch.hpp"
#include "launcher/jobs/dag_rows.hpp"
#include "launcher/jobs/gang_findings.hpp"
#include "launcher/jobs/selecting.hpp"
#include "launcher/jobs/waiting.hpp"
#include "launcher/jobs/wording.hpp"

namespace gangway::verbs {
namespace {

// A longer queue is shown with one row for each cluster.
constexpr std::int64_t mostJobRows = 50;
// And beyond this, if it is of several users, with one for each of them.
constexpr std::int64_t mostClusterRows = 500;
constexpr std::size_t mostHoldReasons = 5;
constexpr std::size_t mostFindings = 10;

std::string timeSince(std::int64_t unixTime) {
  return formatDuration(
      std::chrono::seconds(std::max(unixSeconds(currentTime()) - unixTime, std::int64_t{0})));
}

Cell countCell(std::int64_t jobs, Colour colour) {
  return jobs == 0 ? Cell("-", Colour::dim) : Cell(std::to_string(jobs), colour);
}

std::string totalsOf(const JobCounts& all) {
  return fmt::format("{}: {} running, {} idle, {} held{}.\n", counted(all.total(), "job"), all.running,
                     all.idle, all.held,
                     all.removing > 0 ? fmt::format(", {} being removed", all.removing) : "");
}

// Each hold's reason and each running gang's finding once, with the first job that has it.
class Footnotes {
 public:
  void add(const classad::Ad& job) {
    for (const std::string& finding : textsOf(job, attr::findings)) {
      if (statusOf(job) == JobStatus::running && findings_.size() < mostFindings &&
          findings_.insert(finding).second)
        text_ += paint(Colour::yellow, fmt::format("{}: {}", idOf(job).text(), finding)) + "\n";
    }
    const std::string reason = textOf(job, attr::holdReason);
    if (statusOf(job) != JobStatus::held || seen_.size() == mostHoldReasons || !seen_.insert(reason).second)
      return;
    text_ += fmt::format("{} is held: {}\n", idOf(job).text(), printable(reason));
  }
  const std::string& text() const { return text_; }

 private:
  std::set<std::string> seen_;
  std::set<std::string> findings_;
  std::string text_;
};

std::string byJob(const Client& client, JobQuery query, const std::set<ClusterId>& leftOut = {}) {
  query.attributes = listedAttributes({attr::owner, attr::qDate, attr::enteredCurrentStatus, attr::holdReason,
                                       attr::remoteUserCpu, attr::remoteSysCpu, attr::memoryUsage,
                                       attr::findings, attr::findingKinds});
  Table table({"ID",
               "OWNER",
               "STATE",
               {"FOR", Align::right},
               {"SLOTS", Align::right},
               {"CPUS", Align::right},
               {"CPU TIME", Align::right},
               {"MEMORY", Align::right},
               "NODES",
               "NAME"});
  JobCounts all;
  Footnotes reasons;
  forEachJob(client, query, [&](const classad::Ad& job) {
    if (leftOut.contains(idOf(job).cluster)) return;
    const JobStatus status = statusOf(job);
    ++(status == JobStatus::idle      ? all.idle
       : status == JobStatus::held    ? all.held
       : status == JobStatus::removed ? all.removing
                                      : all.running);
    reasons.add(job);
    const bool running = status == JobStatus::running;
    std::optional<std::int64_t> cpus = job.get(attr::requestCpus).integer();
    if (cpus) *cpus *= slotsOf(job);
    // A job that takes whole nodes holds more than it asks for.
    if (running) cpus = cpusOf(job);
    const double cpuSeconds = attr::remoteUserCpu.of(job) + attr::remoteSysCpu.of(job);
    const MiB memory{running ? countOf(job, attr::memoryUsage) : 0};
    table.add({idOf(job).text(), textOf(job, attr::owner),
               running && std::ranges::count(textsOf(job, attr::findingKinds), "hung") > 0
                   ? Cell("hung", Colour::red)
                   : stateOf(job),
               timeSince(countOf(job, attr::enteredCurrentStatus)), std::to_string(slotsOf(job)),
               cpus ? std::to_string(*cpus) : "-",
               cpuSeconds > 0 ? formatDuration(durationOfSeconds(cpuSeconds)) : "-",
               memory.count > 0 ? formatSize(memory) : "-", running ? nodesOf(job) : "-", titleOf(job)});
  });
  if (table.size() == 0) return "No jobs match.\n";
  return table.text() + "\n" + totalsOf(all) + reasons.text();
}

std::string byCluster(const std::vector<ClusterSummary>& clusters, const JobCounts& all) {
  Table table({"CLUSTER",
               "OWNER",
               {"AGE", Align::right},
               {"DONE", Align::right},
               {"RUNNING", Align::right},
               {"IDLE", Align::right},
               {"HELD", Align::right},
               "NAME"});
  Footnotes reasons;
  for (const ClusterSummary& cluster : clusters) {
    reasons.add(cluster.ad);
    classad::Ad shared = cluster.ad;
    // The arguments are those of one job.
    if (cluster.jobs > 1) shared.erase(attr::arguments);
    table.add({std::to_string(number(cluster.cluster)), textOf(cluster.ad, attr::owner),
               timeSince(countOf(cluster.ad, attr::qDate)), countCell(cluster.done, Colour::plain),
               countCell(cluster.counts.running, Colour::green),
               countCell(cluster.counts.idle, Colour::plain), countCell(cluster.counts.held, Colour::red),
               titleOf(shared)});
  }
  return table.text() + "\n" + totalsOf(all) + reasons.text() + "\"gangway q --jobs\" lists each job.\n";
}

// Nothing if the clusters are few enough to show.
std::optional<std::string> byOwner(const std::vector<OwnerSummary>& owners) {
  Table table({"OWNER",
               {"CLUSTERS", Align::right},
               {"RUNNING", Align::right},
               {"IDLE", Align::right},
               {"HELD", Align::right}});
  JobCounts all;
  std::int64_t clusters = 0;
  for (const auto& [owner, owned, counts] : owners) {
    all += counts;
    clusters += owned;
    table.add({owner, std::to_string(owned), countCell(counts.running, Colour::green),
               countCell(counts.idle, Colour::plain), countCell(counts.held, Colour::red)});
  }
  if (owners.size() < 2 || clusters <= mostClusterRows) return std::nullopt;
  return table.text() + "\n" + totalsOf(all) + "\"gangway q --user NAME\" lists a user's clusters.\n";
}

std::string tableOf(const Client& client, const JobQuery& query, bool eachJob) {
  if (eachJob || query.selection.constraint || query.limit) return byJob(client, query);
  const bool whole = query.selection.ids.empty() && !query.selection.owner;
  if (const auto folded = whole ? byOwner(summarizeOwners(client)) : std::nullopt) return *folded;
  std::vector<ClusterSummary> clusters = summarize(
      client, query.selection,
      withDagAttributes({attr::clusterId, attr::procId, attr::jobStatus, attr::owner, attr::qDate,
                         attr::holdReason, attr::jobBatchName, attr::cmd, attr::arguments, attr::findings}));
  const DagRows dags = foldDags(client, clusters, !query.selection.ids.empty());
  if (clusters.empty() && !dags.text.empty()) return dags.text;
  JobCounts all;
  for (const ClusterSummary& cluster : clusters) all += cluster.counts;
  if (clusters.empty()) {
    return whole ? "The queue is empty.\n"
                 : "No such jobs are in the queue; \"gangway history\" lists those that have ended.\n";
  }
  const bool worthFolding = all.total() > mostJobRows && all.total() > std::ssize(clusters);
  return (dags.text.empty() ? "" : dags.text + "\n") +
         (worthFolding ? byCluster(clusters, all) : byJob(client, query, dags.clusters));
}

std::string report(const Client& client, const JobQuery& query, bool eachJob) {
  const std::string table = tableOf(client, query, eachJob);
  const std::string transfers = transfersOf(client, query.selection.ids);
  return transfers.empty() ? table : table + transfers + ".\n";
}

}  // namespace

int q(CommandLine& line) {
  JobQuery query;
  std::optional<std::string> attributes;
  bool eachJob = false;
  bool watch = false;
  bool json = false;
  declareSelection(line, query.selection);
  line.flag("--jobs", eachJob, "a row for each job, however long the queue");
  line.option("--limit", "COUNT", query.limit, "at most this many jobs");
  line.flag("-w,--watch", watch, "keep the table up to date until Ctrl-C");
  line.json(json);
  line.option("--attributes", "NAMES", attributes, "with --json: only these, separated by commas");
  line.note(
      "A queue of more than 50 jobs is shown with a row for each cluster, and one of more than 500 clusters "
      "with a row for each user. A parallel job is one job, and a DAG is one row.");
  line.example("gangway q --watch", "see the queue drain");
  line.example("gangway q --constraint 'JobStatus == 5 && RequestMemory > 4096'", "large jobs that are held");
  line.example("gangway q 12 --json --attributes ProcId,JobStatus", "for a script");
  line.parse();
  checkSelection(query.selection);
  query.attributes = attributesAskedFor(attributes, json);
  if (watch && json) throw UsageError("--watch draws a table, and --json prints once; give one of them");

  const Client client;
  if (json) {
    printJobsAsJson(client, query);
  } else if (watch) {
    watchScreen([&] { return report(client, query, eachJob); });
  } else {
    print(report(client, query, eachJob));
  }
  return 0;
}

}  // namespace gangway::verbs
