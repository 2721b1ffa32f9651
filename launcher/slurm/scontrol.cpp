// scontrol: lists of hosts, a job's details, and hold, release and requeue.
#include <fmt/core.h>

#include <algorithm>

#include "core/attributes/job.hpp"
#include "core/attributes/job_long_runs.hpp"
#include "core/model/cluster.hpp"
#include "core/os/files.hpp"
#include "core/os/system.hpp"
#include "core/process/environment.hpp"
#include "core/text/node_list.hpp"
#include "core/text/strings.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/jobs/wording.hpp"
#include "launcher/sbatch/values.hpp"
#include "launcher/slurm/jobs.hpp"
#include "launcher/slurm/tools.hpp"

namespace gangway::slurm {
namespace {

constexpr Flag scontrolFlags[] = {
    {"all", Takes::nothing, 'a'},   {"clusters", Takes::value, 'M'},  {"details", Takes::nothing, 'd'},
    {"help", Takes::nothing, 'h'},  {"local", Takes::nothing},        {"oneliner", Takes::nothing, 'o'},
    {"quiet", Takes::nothing, 'Q'}, {"version", Takes::nothing, 'V'},
};
constexpr const char* scontrolUsage =
    "[OPTION]... show {hostnames [LIST] | hostlist LIST | job [JOB] | config} | {hold | release | requeue} "
    "JOB...";

std::vector<std::string> detailsOf(const Job& job) {
  const classad::Ad& ad = job.ad;
  const std::string array = job.indices().empty() ? ""
                                                  : fmt::format(" ArrayJobId={} ArrayTaskId={}",
                                                                attr::clusterId.of(ad), job.indices());
  std::vector<std::string> lines{
      fmt::format("JobId={}{} JobName={}", job.rawId(), array, job.name()),
      fmt::format("UserId={}({})", job.user(), uidOf(job.user())),
      fmt::format("Priority={} Nice={} Account={} QOS=(null)", attr::jobPrio.of(ad), -attr::jobPrio.of(ad),
                  orElse(attr::acctGroup.of(ad))),
      fmt::format("JobState={} Reason={} Dependency={}", job.state.name, job.reason(),
                  orElse(job.dependency())),
      fmt::format("Requeue={:d} Restarts={} BatchFlag={:d} Reboot=0 ExitCode={}", attr::rerunnable.of(ad),
                  std::max<std::int64_t>(attr::numJobStarts.of(ad) - (job.state.code == "PD" ? 0 : 1), 0),
                  attr::batchJob.of(ad), job.exitCode()),
      fmt::format("RunTime={} TimeLimit={} TimeMin=N/A", clockText(job.elapsed(), true),
                  job.limit() ? clockText(*job.limit(), true) : "UNLIMITED"),
      fmt::format("SubmitTime={}", momentText(attr::qDate.of(ad))),
      fmt::format("StartTime={} EndTime={}", momentOr(job.started(), "Unknown"),
                  momentOr(job.ends(), "Unknown")),
      fmt::format("Partition={}", job.partition()),
      fmt::format("NodeList={}", job.nodeList()),
      fmt::format("NumNodes={} NumCPUs={} NumTasks={} CPUs/Task={}", job.nodes(), job.cpus(), job.tasks(),
                  attr::requestCpus.of(ad)),
      fmt::format("TRES={}", job.resources()),
      fmt::format("MinMemoryNode={}", sizeText(job.memory())),
      fmt::format("OverSubscribe={} Licenses={}", attr::exclusive.of(ad) ? "NO" : "OK",
                  orElse(attr::concurrencyLimits.of(ad))),
      fmt::format("Command={}", attr::cmd.of(ad)),
      fmt::format("WorkDir={}", attr::iwd.of(ad)),
      fmt::format("StdErr={}", job.file(attr::err)),
      fmt::format("StdIn={}", job.file(attr::in)),
      fmt::format("StdOut={}", job.file(attr::out))};
  if (job.state.code == "R") lines.insert(lines.begin() + 10, "BatchHost=" + attr::remoteHost.of(ad));
  if (const std::string comment = attr::jobDescription.of(ad); !comment.empty())
    lines.push_back("Comment=" + comment);
  for (std::string& line : lines) line = printable(line);
  return lines;
}

int showJobs(const Words& ids, const Options& options) {
  const Filter filter{.ids = parseIds(ids)};
  const auto jobs = listJobs(Client(), filter,
                             {.endedSince = ids.empty() ? unixSeconds(currentTime()) - recentSeconds : 0});
  if (jobs.empty() && !ids.empty()) throw Error("Invalid job id specified; sacct lists your jobs");
  if (jobs.empty()) printLine("No jobs in the system");
  for (const Job& job : jobs)
    printLine(options.has("oneliner") ? join(detailsOf(job), " ") : join(detailsOf(job), "\n   ") + "\n");
  return 0;
}

int show(const std::string& what, const Words& rest, const Options& options) {
  if (what == "job" || what == "jobs" || what == "jobid") return showJobs(rest, options);
  if (what == "hostname" || what == "hostnames") {
    const std::string list = rest.empty() ? ownVariable("SLURM_JOB_NODELIST") : join(rest, ",");
    if (list.empty()) throw Error("host list is empty; give one, or call this in a job");
    for (const std::string& name : expandNodeList(list)) printLine(printable(name));
  } else if (what == "hostlist" || what == "hostlistsorted") {
    const std::string list = join(rest, ",");
    printLine(printable(foldNodeList(expandNodeList(list.starts_with('/') ? readFile(list) : list))));
  } else if (what == "config") {
    printLine(fmt::format(
        "ClusterName             = gangway\nMaxArraySize            = {}\nMinJobAge               = {} sec",
        maxClusterRows, recentSeconds));
  } else {
    throw UsageError(fmt::format("invalid entity: {:.40}; this scontrol takes {}", what, scontrolUsage));
  }
  return 0;
}

int change(const std::string& action, const Words& ids) {
  if (ids.empty()) throw UsageError(fmt::format("too few arguments for keyword: {}; name a job", action));
  const Client client;
  const std::vector<Job> jobs = listJobs(client, {.ids = parseIds(ids)}, {.fold = false});
  if (jobs.empty()) throw Error("Invalid job id specified, or the job has ended; squeue lists the others");
  Change wanted{.action = action};
  for (const Job& job : jobs) {
    // Slurm's hold lets a running job run on, where Gangway's would stop it.
    const JobStatus from = action == "hold"      ? JobStatus::idle
                           : action == "release" ? JobStatus::held
                                                 : JobStatus::running;
    if (statusOf(job.ad) == from) wanted.selection.ids.push_back(idOf(job.ad).text());
  }
  if (wanted.selection.ids.empty()) return 0;
  if (action == "hold")
    wanted.selection.constraint =
        fmt::format("{} == {}", std::string_view(attr::jobStatus), static_cast<int>(JobStatus::idle));
  const Changed changed = changeJobs(client, wanted);
  for (const std::string& problem : changed.problems) say("error: " + problem);
  return changed.problems.empty() ? 0 : 1;
}

}  // namespace

int scontrol(const Words& words) {
  const Parsed line = parseCommand(words, scontrolFlags, Order::any, scontrolUsage);
  Words rest = line.arguments;
  // "show job=12" and "hold JobId=12" are Slurm's too.
  const auto take = [&rest] {
    const std::string word = rest.empty() ? "" : rest.front();
    if (!rest.empty()) rest.erase(rest.begin());
    if (const std::size_t equals = word.find('='); equals != std::string::npos)
      rest.insert(rest.begin(), word.substr(equals + 1));
    return lowerCase(word.substr(0, word.find('=')));
  };
  const std::string verb = take();
  if (verb == "show") {
    const std::string what = take();
    return show(what, rest, line.options);
  }
  if (!rest.empty() && lowerCase(rest.front()).starts_with("job")) take();
  if (verb == "hold" || verb == "uhold") return change("hold", rest);
  if (verb == "release" || verb == "requeue") return change(verb, rest);
  if (verb == "update") throw UsageError("this scontrol changes no job; use \"gangway edit\"");
  throw UsageError(fmt::format("invalid keyword: {:.40}; this scontrol takes {}", verb, scontrolUsage));
}

}  // namespace gangway::slurm
