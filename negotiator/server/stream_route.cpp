// GET /v1/jobs/{id}/stream: whether the caller may enter a job, and which agent leads there. A submit host's
// agent asks it for each stream that a client opens, and none of the stream's bytes come here.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <vector>

#include "core/text/strings.hpp"
#include "negotiator/server/output_files.hpp"
#include "negotiator/server/routes.hpp"
#include "negotiator/server/selection.hpp"

namespace gangway {
namespace {

struct Visit {
  JobId job;
  std::uint32_t rank = 0;
  // For the job's start.
  bool waits = false;
  Reply reply;
};

// Nothing while the visit is to wait. Throws Error.
std::optional<nlohmann::json> locationOf(const Visit& visit, const Queue& queue) {
  const std::string name = visit.job.text();
  const auto job = queue.jobs().find(visit.job);
  if (!job) {
    throw ApiError(ErrorCode::notFound,
                   fmt::format("job {} is not in the queue; \"gangway q\" lists those that are", name));
  }
  const JobState& state = *job->state;
  if (!state.placed || state.attempt->undelivered) {
    if (visit.waits) return std::nullopt;
    throw ApiError(ErrorCode::notFound,
                   fmt::format("job {0} is not running; \"gangway why {0}\" says why", name));
  }
  const Placement& slots = state.attempt->placement;
  if (visit.rank >= slots.size())
    throw Error(
        fmt::format("job {} has no rank {}; name one from 0 to {}", name, visit.rank, slots.size() - 1));
  const std::string& node = slots[visit.rank].node;
  const auto known = queue.nodeTable().nodes().find(node);
  if (known == queue.nodeTable().nodes().end())
    throw ApiError(ErrorCode::notFound,
                   fmt::format("job {} runs on {}, which is no node of the pool", name, node));
  return nlohmann::json{{"job", name},
                        {"attempt", state.attempt->number},
                        {"agent", node},
                        {"address", known->second.record.address}};
}

// Whether the visit is done with.
bool direct(const Visit& visit, const Queue& queue) {
  bool waits = false;
  HttpResponse response = responseOf([&] {
    auto location = locationOf(visit, queue);
    waits = !location;
    return std::move(location).value_or(nullptr);
  });
  if (!waits) visit.reply(std::move(response));
  return !visit.reply.wanted();
}

}  // namespace

void addStreamRoute(Api& api) {
  const auto waiting = std::make_shared<std::map<ClusterId, std::vector<Visit>>>();
  api.engine().observeTransitions([&api, waiting](const std::vector<Transition>& transitions) {
    for (const Transition& transition : transitions) {
      const auto visits = waiting->find(transition.jobs.range.cluster);
      if (visits == waiting->end()) continue;
      std::erase_if(visits->second, [&](const Visit& visit) { return direct(visit, api.engine().queue()); });
      if (visits->second.empty()) waiting->erase(visits);
    }
  });

  api.add("GET", "/v1/jobs/{id}/stream", [&api, waiting](const Request& request, const Reply& reply) {
    if (request.parameter("files") == "true") return locateOutputFiles(api, request, reply);
    const Visit visit{rangeOf(JobName::parse(request.name)).front(), rankAskedFor(request),
                      request.parameter("wait") == "true", reply};
    const Queue& queue = api.engine().queue();
    const auto cluster = queue.jobs().clusters().find(visit.job.cluster);
    if (cluster != queue.jobs().clusters().end() && cluster->second.owner != request.caller.user &&
        !request.caller.admin) {
      throw ApiError(ErrorCode::forbidden,
                     fmt::format("job {} belongs to {}; only they and admins may enter or signal it",
                                 visit.job.text(), cluster->second.owner));
    }
    if (direct(visit, queue)) return;
    std::vector<Visit>& visits = (*waiting)[visit.job.cluster];
    std::erase_if(visits, [](const Visit& earlier) { return !earlier.reply.wanted(); });
    visits.push_back(visit);
  });
}

}  // namespace gangway
