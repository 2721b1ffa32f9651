#include "negotiator/server/job_calls.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "core/attributes/job.hpp"
#include "core/attributes/job_record.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

constexpr std::array routesOfJobs{"GET /v1/caller",        "GET /v1/history",       "GET /v1/jobs",
                                  "GET /v1/nodes",         "GET /v1/queues",        "GET /v1/summary",
                                  "POST /v1/cluster-ids",  "POST /v1/clusters",     "POST /v1/estimates",
                                  "POST /v1/jobs/hold",    "POST /v1/jobs/release", "POST /v1/jobs/remove",
                                  "POST /v1/jobs/requeue", "POST /v1/jobs/wait"};

}  // namespace

void callAsOwner(Api& api, const Queue& queue, const std::string& node, const wire::JobRequest& request,
                 const Reply& reply) {
  const auto refuse = [&](const std::string& why) { reply(HttpResponse::error(ErrorCode::forbidden, why)); };
  const auto job = queue.runningOn(node, request.attempt);
  if (!job) return refuse("this attempt of the job is no longer running");
  const classad::Ad& submitted = *job->cluster->common;
  const std::string_view route = std::string_view(request.name).substr(0, request.name.find('?'));
  if (!attr::batchJob.of(submitted) || std::ranges::find(routesOfJobs, route) == routesOfJobs.end())
    return refuse("a job cannot ask that from its node; run this on one of the pool's submit hosts");

  const std::string& agent = job->cluster->origin.agent;
  const Caller owner{.user = attr::owner.of(submitted),
                     .host = attr::submitHost.of(submitted),
                     .agent = agent,
                     .remote = queue.submitHosts().remote(agent),
                     .unixGroups = split(attr::unixGroups.of(submitted), ",")};
  const std::size_t space = request.name.find(' ');
  api.call(owner, {request.name.substr(0, space), request.name.substr(space + 1), request.text}, reply);
}

}  // namespace gangway
