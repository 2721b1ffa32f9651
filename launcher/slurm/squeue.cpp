// squeue: the jobs in the queue.
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "core/attributes/job.hpp"
#include "core/os/system.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/sbatch/values.hpp"
#include "launcher/slurm/format.hpp"
#include "launcher/slurm/jobs.hpp"
#include "launcher/slurm/tools.hpp"

namespace gangway::slurm {
namespace {

constexpr Flag squeueFlags[] = {
    {"account", Takes::value, 'A'},   {"all", Takes::nothing, 'a'},       {"array", Takes::nothing, 'r'},
    {"clusters", Takes::value, 'M'},  {"format", Takes::value, 'o'},      {"Format", Takes::value, 'O'},
    {"help", Takes::nothing},         {"iterate", Takes::value, 'i'},     {"jobs", Takes::optionalValue, 'j'},
    {"local", Takes::nothing},        {"long", Takes::nothing, 'l'},      {"me", Takes::nothing},
    {"name", Takes::value, 'n'},      {"nodelist", Takes::value, 'w'},    {"noheader", Takes::nothing, 'h'},
    {"partition", Takes::value, 'p'}, {"sort", Takes::value, 'S'},        {"states", Takes::value, 't'},
    {"user", Takes::value, 'u'},      {"users", Takes::value, 0, "user"}, {"version", Takes::nothing, 'V'},
};

std::string limitText(std::optional<std::int64_t> seconds) {
  return seconds ? clockText(std::max<std::int64_t>(*seconds, 0), false) : "UNLIMITED";
}

std::string gpusOfNode(const Job& job) {
  const std::int64_t gpus =
      attr::gpusPerNode.of(job.ad) + attr::requestGpus.of(job.ad) * attr::slotsPerNode.of(job.ad);
  return gpus > 0 ? fmt::format("gres:gpu:{}", gpus) : "N/A";
}

std::string nodesOrReason(const Job& job) {
  return job.state.code == "PD" || job.reason() != "None" ? "(" + job.reason() + ")" : job.nodeList();
}

constexpr Field<Job> squeueFields[] = {
    {{'a', "Account", "ACCOUNT"}, [](const Job& job) { return orElse(attr::acctGroup.of(job.ad)); }},
    {{'A', "JobID", "JOBID"}, [](const Job& job) { return job.rawId(); }},
    {{'b', "tres-per-node", "TRES_PER_NODE"}, gpusOfNode},
    {{'B', "BatchHost", "EXEC_HOST"},
     [](const Job& job) { return job.state.code == "R" ? attr::remoteHost.of(job.ad) : "n/a"; }},
    {{'c', "MinCpus", "MIN_CPUS"},
     [](const Job& job) {
       return std::to_string(attr::requestCpus.of(job.ad) *
                             std::max<std::int64_t>(attr::slotsPerNode.of(job.ad), 1));
     }},
    {{'C', "NumCPUs", "CPUS"}, [](const Job& job) { return std::to_string(job.cpus()); }},
    {{'D', "NumNodes", "NODES"}, [](const Job& job) { return std::to_string(job.nodes()); }},
    {{'e', "EndTime", "END_TIME"}, [](const Job& job) { return momentOr(job.ends(), "N/A"); }},
    {{'E', "Dependency", "DEPENDENCY"}, [](const Job& job) { return orElse(job.dependency()); }},
    {{'F', "ArrayJobID", "ARRAY_JOB_ID"},
     [](const Job& job) { return std::to_string(attr::clusterId.of(job.ad)); }},
    {{'i', "JobArrayID", "JOBID"}, [](const Job& job) { return job.id(); }},
    {{'j', "Name", "NAME"}, [](const Job& job) { return job.name(); }},
    {{'k', "Comment", "COMMENT"}, [](const Job& job) { return orElse(attr::jobDescription.of(job.ad)); }},
    {{'K', "ArrayTaskID", "ARRAY_TASK_ID"}, [](const Job& job) { return orElse(job.indices(), "N/A"); }},
    {{'l', "TimeLimit", "TIME_LIMIT"}, [](const Job& job) { return limitText(job.limit()); }},
    {{'L', "TimeLeft", "TIME_LEFT"},
     [](const Job& job) {
       return limitText(job.limit() ? std::optional(*job.limit() - job.elapsed()) : std::nullopt);
     }},
    {{'m', "MinMemory", "MIN_MEMORY"}, [](const Job& job) { return sizeText(job.memory()); }},
    {{'M', "TimeUsed", "TIME"}, [](const Job& job) { return clockText(job.elapsed(), false); }},
    {{'N', "NodeList", "NODELIST"}, [](const Job& job) { return job.nodeList(); }},
    {{'o', "Command", "COMMAND"}, [](const Job& job) { return attr::cmd.of(job.ad); }},
    {{'p', "Priority", "PRIORITY"}, [](const Job& job) { return std::to_string(attr::jobPrio.of(job.ad)); }},
    {{'P', "Partition", "PARTITION"}, [](const Job& job) { return job.partition(); }},
    {{'q', "QOS", "QOS"}, [](const Job&) { return orElse(""); }},
    {{'Q', "PriorityLong", "PRIORITY"},
     [](const Job& job) { return std::to_string(attr::jobPrio.of(job.ad)); }},
    {{'r', "Reason", "REASON"}, [](const Job& job) { return job.reason(); }},
    {{'R', "ReasonList", "NODELIST(REASON)"}, nodesOrReason},
    {{'S', "StartTime", "START_TIME"}, [](const Job& job) { return momentOr(job.started(), "N/A"); }},
    {{'t', "StateCompact", "ST"}, [](const Job& job) { return std::string(job.state.code); }},
    {{'T', "State", "STATE"}, [](const Job& job) { return std::string(job.state.name); }},
    {{'u', "UserName", "USER"}, [](const Job& job) { return job.user(); }},
    {{'U', "UserID", "UID"}, [](const Job& job) { return uidOf(job.user()); }},
    {{'V', "SubmitTime", "SUBMIT_TIME"}, [](const Job& job) { return momentText(attr::qDate.of(job.ad)); }},
    {{'W', "Licenses", "LICENSES"},
     [](const Job& job) { return orElse(attr::concurrencyLimits.of(job.ad)); }},
    {{'y', "Nice", "NICE"}, [](const Job& job) { return std::to_string(-attr::jobPrio.of(job.ad)); }},
    {{'Z', "WorkDir", "WORK_DIR"}, [](const Job& job) { return attr::iwd.of(job.ad); }},
    {{0, "NumTasks", "TASKS"}, [](const Job& job) { return std::to_string(job.tasks()); }},
    {{0, "cpus-per-task", "CPUS_PER_TASK"},
     [](const Job& job) { return std::to_string(attr::requestCpus.of(job.ad)); }},
    {{0, "exit_code", "EXIT_CODE"},
     [](const Job& job) { return std::to_string(attr::exitCode.of(job.ad) << 8); }},
    {{0, "StdOut", "STDOUT"}, [](const Job& job) { return job.file(attr::out); }},
    {{0, "StdErr", "STDERR"}, [](const Job& job) { return job.file(attr::err); }},
    {{0, "tres-alloc", "TRES_ALLOC"}, [](const Job& job) { return job.resources(); }},
};

Option squeueFormat(const Options& options) {
  if (const Option* given = options.lastOf({"format", "Format"})) return *given;
  if (const char* own = std::getenv("SQUEUE_FORMAT"); own != nullptr && !options.has("long"))
    return {"format", own};
  return {"format", options.has("long") ? "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R"
                                        : "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R"};
}

void printQueue(const Client& client, const Options& options, const Filter& filter) {
  const auto names = namesOf<Job>(squeueFields);
  const Format format(squeueFormat(options), names);
  const auto keys = sortKeysOf(options.has("sort") ? *options.find("sort") : Option{"sort", "P,t"}, names);
  const bool recent = !filter.states.empty() || filter.ids.size() == 1;
  std::vector<Job> jobs = listJobs(
      client, filter,
      {.endedSince = recent ? std::optional(unixSeconds(currentTime()) - recentSeconds) : std::nullopt,
       .fold = !options.has("array")});
  if (jobs.empty() && filter.ids.size() == 1 &&
      listJobs(client, {.ids = filter.ids}, {.endedSince = 0}).empty())
    throw Error("Invalid job id specified; sacct lists your jobs");
  if (filter.states.empty()) std::erase_if(jobs, [](const Job& job) { return job.state.ended; });

  const auto fieldsOf = [](const Job& job) {
    return [&job](std::size_t field) { return squeueFields[field].text(job); };
  };
  std::ranges::stable_sort(
      jobs, [&](const Job& a, const Job& b) { return comesBefore(keys, fieldsOf(a), fieldsOf(b)); });
  if (!options.has("noheader")) {
    if (options.has("long") || options.has("iterate")) printLine(dateLine());
    printLine(format.header());
  }
  for (const Job& job : jobs) printLine(format.line(fieldsOf(job)));
}

}  // namespace

int squeue(const Words& words) {
  const Parsed line = parseCommand(words, squeueFlags, Order::any, "[OPTION]...");
  // The ids of "-j 12" are no value of the flag's.
  if (!line.arguments.empty() && !line.options.has("jobs"))
    throw UsageError(fmt::format("unrecognized option: {}; to name jobs, use -j", line.arguments.front()));
  Words ids = line.arguments;
  if (line.options.has("jobs")) ids.push_back(*line.options.text("jobs"));
  Filter filter = Filter::of(line.options);
  filter.ids = parseIds(ids);
  const Client client;
  printQueue(client, line.options, filter);
  while (const auto seconds = line.options.count("iterate")) {
    printLine();
    flushOutput();
    std::this_thread::sleep_for(std::chrono::seconds(*seconds));
    printQueue(client, line.options, filter);
  }
  return 0;
}

}  // namespace gangway::slurm
