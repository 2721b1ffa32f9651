// What only a job's own processes know, for its owner and for admins: what its ranks are doing, which its
// first node says, and how a DAG's nodes stand, which its submit host reads from the file that the DAG keeps.
#include <fmt/core.h>

#include <chrono>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <utility>

#include "core/attributes/job.hpp"
#include "core/attributes/job_dag.hpp"
#include "core/attributes/job_record.hpp"
#include "core/classad/json.hpp"
#include "core/inspection/inspection_json.hpp"
#include "core/model/local_universe.hpp"
#include "core/text/strings.hpp"
#include "negotiator/server/routes.hpp"
#include "negotiator/server/selection.hpp"

namespace gangway {
namespace {

using nlohmann::json;

// More than a DAG ever writes.
constexpr std::int64_t maxGraphBytes = std::int64_t{2} << 20;

void requireOwnerOrAdmin(const Caller& caller, const std::string& owner, std::string_view toDo) {
  if (owner != caller.user && !caller.admin)
    throw ApiError(ErrorCode::forbidden, fmt::format("only {} and admins may {}", owner, toDo));
}

inspection::InspectRequest inspectRequestOf(const Request& request) {
  using namespace std::chrono_literals;
  const bool stacks = request.parameter("stacks") == "true";
  inspection::InspectRequest asked{.stacks = stacks, .span = stacks ? 3s : 500ms};
  if (const std::string given = request.parameter("step"); !given.empty()) {
    const std::int64_t step = parseInteger(given).value_or(-1);
    if (step < 0 || step > UINT32_MAX) throw Error("a step is a number from 0 up");
    asked.step = static_cast<std::uint32_t>(step);
  }
  return asked;
}

void inspectJob(Api& api, const Request& request, const Reply& reply) {
  const JobId id = rangeOf(JobName::parse(request.name)).front();
  const auto job = api.engine().queue().jobs().find(id);
  if (!job || !job->state->placed || job->state->attempt->undelivered) {
    throw ApiError(ErrorCode::notFound,
                   fmt::format("job {0} is not running; \"gangway why {0}\" says why", id.text()));
  }
  requireOwnerOrAdmin(request.caller, attr::owner.of(*job->cluster->common), "inspect this job");
  if (isLocal(*job->cluster))
    throw Error(fmt::format("job {} runs on its submit host, where it cannot be inspected", id.text()));
  const inspection::InspectRequest asked = inspectRequestOf(request);
  const Reply answered(
      [&api, reply, id, stacks = asked.stacks, user = request.caller.user](HttpResponse seen) {
        if (seen.status != 200) return reply(std::move(seen));
        api.answerOffLoop(user, reply, [id, stacks, bytes = std::move(seen.body)] {
          return inspectionJson(id, inspection::Inspection::decode(bytes), stacks);
        });
      });
  api.askNode(job->state->attempt->placement.front().node,
              {.attempt = {id, job->state->attempt->number}, .request = asked.encode()}, answered);
}

// `file` is a stream of the submit host's view. Its owner may have written anything there.
json graphIn(const json& file, const classad::Ad& job) {
  const auto missing = [&](const std::string& why) {
    return ApiError(ErrorCode::notFound,
                    fmt::format("{} has no graph of this job: {}", file.at("path").get<std::string>(), why));
  };
  if (const std::string problem = file.at("problem"); !problem.empty()) throw missing(problem);
  json graph;
  try {
    graph = Request{.body = file.at("text")}.json();
  } catch (const std::exception&) {
    throw missing("it is not as the DAG wrote it");
  }
  if (graph["cluster"] != attr::clusterId.of(job) || graph["queued"] != attr::qDate.of(job))
    throw missing("another run of the DAG has written it");
  return graph;
}

void showGraph(Api& api, const Request& request, const Reply& reply) {
  const Reply found([&api, caller = request.caller, reply](HttpResponse detail) {
    if (detail.status != 200) return reply(std::move(detail));
    classad::Ad job;
    HttpResponse leave = responseOf([&] {
      job = classad::adFromJson(json::parse(detail.body).at("job"));
      if (attr::dagFile.of(job).empty()) throw ApiError(ErrorCode::notFound, "this job is no DAG");
      requireOwnerOrAdmin(caller, attr::owner.of(job), "see this DAG's graph");
      return json();
    });
    if (leave.status != 200) return reply(std::move(leave));
    const Reply read([&api, reply, job, user = caller.user](HttpResponse view) {
      if (view.status != 200) return reply(std::move(view));
      api.answerOffLoop(user, reply, [job, text = std::move(view.body)] {
        return graphIn(json::parse(text).at("streams").at(0), job);
      });
    });
    api.askSubmitHost(job.get(attr::submitAgent).string().value_or(submitAgentName),
                      {.owner = attr::owner.of(job),
                       .paths = {attr::dagFile.of(job) + ".dagman.graph"},
                       .limit = maxGraphBytes},
                      read);
  });
  api.call(request.caller, {"GET", "/v1/jobs/" + JobName::parse(request.name).text()}, found);
}

}  // namespace

void addInsideRoutes(Api& api) {
  api.add("GET", "/v1/jobs/{id}/inspection",
          [&api](const Request& request, const Reply& reply) { inspectJob(api, request, reply); });
  api.add("GET", "/v1/jobs/{id}/graph",
          [&api](const Request& request, const Reply& reply) { showGraph(api, request, reply); });
}

}  // namespace gangway
