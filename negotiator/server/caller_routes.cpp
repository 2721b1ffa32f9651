// What depends on who asks: the caller's own standing with the pool, and the end of a job's output, which its
// submit host reads with the owner's rights.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "core/attributes/job.hpp"
#include "core/attributes/job_record.hpp"
#include "core/classad/json.hpp"
#include "core/model/output_places.hpp"
#include "core/text/strings.hpp"
#include "negotiator/server/routes.hpp"

namespace gangway {
namespace {

using nlohmann::json;

std::uint32_t rankAskedFor(const Request& request) {
  const std::string given = request.parameter("rank");
  const auto rank = given.empty() ? 0 : parseInteger(given).value_or(-1);
  if (rank < 0 || rank > UINT32_MAX) throw Error("a rank is a number from 0 up");
  return static_cast<std::uint32_t>(rank);
}

// The ad that names the files of `rank`: in a gang, that of the rank's part.
classad::Ad adOfRank(const json& detail, std::uint32_t rank) {
  auto ad = classad::adFromJson(detail.at("job"));
  const json& slots = detail.at("slots");
  const json& parts = detail.at("parts");
  if (rank < slots.size() && !parts.empty())
    ad.merge(classad::adFromJson(parts.at(slots[rank].at("part").get<std::size_t>())));
  return ad;
}

void showOutput(Api& api, const Caller& caller, const classad::Ad& job, std::uint32_t rank,
                const Reply& reply) {
  const std::string owner = attr::owner.of(job);
  if (owner != caller.user && !caller.admin)
    return reply(HttpResponse::error(ErrorCode::forbidden,
                                     fmt::format("only {} and admins may read this job's output", owner)));
  api.askSubmitHost(
      job.get(attr::submitAgent).string().value_or(submitAgentName),
      {.owner = owner, .paths = {streamFile(job, attr::out, rank), streamFile(job, attr::err, rank)}}, reply);
}

}  // namespace

void addCallerRoutes(Api& api) {
  api.get("/v1/caller", [](const Request& request) {
    const Caller& caller = request.caller;
    return json{{"user", caller.user}, {"admin", caller.admin}, {"host", caller.host}};
  });
  api.add("GET", "/v1/jobs/{id}/output", [&api](const Request& request, const Reply& reply) {
    const Reply found([&api, caller = request.caller, rank = rankAskedFor(request), reply](HttpResponse job) {
      if (job.status != 200) return reply(std::move(job));
      showOutput(api, caller, adOfRank(json::parse(job.body), rank), rank, reply);
    });
    api.call(request.caller.user, request.caller.agent,
             {"GET", "/v1/jobs/" + JobName::parse(request.name).text()}, found);
  });
}

}  // namespace gangway
