#include "launcher/jobs/signalling.hpp"

#include <fmt/core.h>

#include "core/attributes/job_record.hpp"
#include "core/model/stop_terms.hpp"
#include "core/text/strings.hpp"
#include "launcher/client/job_link.hpp"
#include "launcher/client/jobs.hpp"
#include "launcher/frame/command_line.hpp"
#include "launcher/jobs/wording.hpp"

namespace gangway {

int signalNamed(const std::string& name) {
  if (const auto signal = signalIn(classad::Value(name))) return *signal;
  throw UsageError(
      fmt::format(R"("{:.100}" is no signal; give a name such as USR1 or TERM, or its number)", name));
}

std::vector<JobId> runningJobsOf(const Client& client, JobName name) {
  std::vector<JobId> jobs;
  if (!name.proc) {
    forEachSpan(client, {{name.text()}}, {attr::clusterId, attr::procId, attr::jobStatus},
                [&jobs](const classad::Ad& first, std::int64_t count) {
                  if (statusOf(first) != JobStatus::running) return;
                  for (JobId job = idOf(first); count-- > 0; ++job.proc) jobs.push_back(job);
                });
  }
  if (jobs.empty()) jobs.push_back({name.cluster, name.proc.value_or(0)});
  return jobs;
}

std::int64_t signalJob(const Client& client, JobId job, const stream::SignalRequest& request) {
  // A step numbers its own ranks, and only its nodes know where those are.
  const auto place = request.step.value_or(0) == 0 ? request.rank : std::nullopt;
  stream::SignalRequest exact = request;
  if (place) exact.step = 0;
  std::int64_t ranks = 0;
  std::vector<std::string> problems;
  for (const NodeAnswer& answer : askNodes(client, job, stream::SignalRequest::verb, exact.encode(), place)) {
    ranks += parseInteger(answer.body).value_or(0);
    if (!answer.problem.empty()) problems.push_back(fmt::format("on {}: {}", answer.node, answer.problem));
  }
  if (!problems.empty()) {
    throw Error(fmt::format("the signal has reached {} of job {}, but on {} it may not have ({})",
                            counted(ranks, "rank"), job.text(), counted(std::ssize(problems), "node"),
                            problems.front()));
  }
  if (ranks > 0 || request.stepsOnly) return ranks;
  throw Error(fmt::format("no process of {}{}job {} is running",
                          request.rank ? fmt::format("rank {} of ", *request.rank) : "",
                          request.step ? fmt::format("step {} of ", *request.step) : "", job.text()));
}

}  // namespace gangway
