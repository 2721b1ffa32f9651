#include "launcher/jobs/swf_export.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/attributes/job.hpp"
#include "core/attributes/job_record.hpp"
#include "core/attributes/node.hpp"
#include "launcher/jobs/wording.hpp"

namespace gangway {
namespace {

constexpr std::int64_t unknown = -1;

// Numbers names from 1.
class Numbering {
 public:
  std::int64_t of(const std::string& name) {
    return name.empty() ? unknown : numbers_.emplace(name, numbers_.size() + 1).first->second;
  }

  void printAs(std::string_view label) const {
    for (const auto& [name, number] : numbers_)
      printLine(fmt::format("; {}: {} {}", label, number, printable(name)));
  }

 private:
  std::map<std::string, std::int64_t> numbers_;
};

struct Record {
  std::int64_t submitted = 0;
  JobId id;
  // Fields 3 to 15.
  std::string fields;
};

std::int64_t limitOf(const classad::Ad& job) {
  std::int64_t limit = unknown;
  for (const attr::Name name : attr::timeLimits) {
    const std::int64_t one = countOf(job, name);
    if (one > 0 && (limit == unknown || one < limit)) limit = one;
  }
  return limit;
}

// Fields 3 to 11: from the wait to the status.
std::string usageOf(const classad::Ad& job) {
  const std::int64_t cpus = std::max(cpusOf(job), slotsOf(job));
  const auto kibPerCpu = [cpus](std::int64_t mib) { return mib > 0 ? mib * 1024 / cpus : unknown; };
  const bool ran = countOf(job, attr::numJobStarts) > 0;
  const std::int64_t wait =
      std::max<std::int64_t>(countOf(job, attr::jobCurrentStartDate) - countOf(job, attr::qDate), 0);
  const std::int64_t cpuTime = (countOf(job, attr::remoteUserCpu) + countOf(job, attr::remoteSysCpu)) / cpus;
  const int status = statusOf(job) == JobStatus::removed ? 5 : hasSucceeded(job) ? 1 : 0;
  return fmt::format("{} {} {} {} {} {} {} {} {}", ran ? wait : unknown,
                     ran ? std::max(std::llround(runSecondsOf(job)), 1LL) : unknown, ran ? cpus : unknown,
                     ran ? cpuTime : unknown, kibPerCpu(countOf(job, attr::memoryUsage)), cpus, limitOf(job),
                     kibPerCpu(memoryOf(job).count), status);
}

}  // namespace

void printJobsAsSwf(const Client& client, JobQuery query) {
  query.attributes = listedAttributes(
      {attr::owner, attr::acctGroup, attr::acctGroupUser, attr::batchQueue, attr::cmd, attr::qDate,
       attr::jobCurrentStartDate, attr::numJobStarts, attr::remoteUserCpu, attr::remoteSysCpu,
       attr::memoryUsage, attr::allowedExecuteDuration, attr::allowedJobDuration, attr::maxRuntime});
  Numbering users;
  Numbering groups;
  Numbering programs;
  Numbering queues;
  std::vector<Record> records;
  forEachJob(client, query, [&](const classad::Ad& job) {
    const std::string charged = textOf(job, attr::acctGroupUser);
    records.push_back(
        {countOf(job, attr::qDate), idOf(job),
         fmt::format("{} {} {} {} {}", usageOf(job),
                     users.of(charged.empty() ? textOf(job, attr::owner) : charged),
                     groups.of(textOf(job, attr::acctGroup)), programs.of(textOf(job, attr::cmd)),
                     queues.of(textOf(job, attr::batchQueue)))});
  });
  std::ranges::sort(records, {}, [](const Record& record) { return std::pair(record.submitted, record.id); });

  const auto nodes = listNodes(client);
  std::int64_t cpus = 0;
  for (const auto& node : nodes) cpus += countOf(node, node_attr::totalCpus);
  const std::int64_t start = records.empty() ? 0 : records.front().submitted;
  print(fmt::format(
      "; Version: 2.2\n; Computer: Gangway pool\n; MaxJobs: {0}\n; MaxRecords: {0}\n; UnixStartTime: {1}\n"
      "; MaxNodes: {2}\n; MaxProcs: {3}\n",
      records.size(), start, nodes.size(), cpus));
  users.printAs("User");
  groups.printAs("Group");
  queues.printAs("Queue");
  for (std::size_t at = 0; at < records.size(); ++at) {
    printLine(fmt::format("{} {} {} -1 -1 -1", at + 1, records[at].submitted - start, records[at].fields));
  }
}

}  // namespace gangway
