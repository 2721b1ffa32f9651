// What depends on who asks: the caller's own standing with the pool, and the end of a job's output, which its
// submit host reads with the owner's rights.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "core/attributes/job.hpp"
#include "core/attributes/job_record.hpp"
#include "core/classad/json.hpp"
#include "core/model/output_places.hpp"
#include "core/text/strings.hpp"
#include "negotiator/server/output_files.hpp"
#include "negotiator/server/routes.hpp"

namespace gangway {
namespace {

using nlohmann::json;

// The ad that names the files of `rank`: in a gang, that of the rank's part.
classad::Ad adOfRank(const json& detail, std::uint32_t rank) {
  auto ad = classad::adFromJson(detail.at("job"));
  const json& slots = detail.at("slots");
  const json& parts = detail.at("parts");
  if (rank < slots.size() && !parts.empty())
    ad.merge(classad::adFromJson(parts.at(slots[rank].at("part").get<std::size_t>())));
  return ad;
}

// Calls `then` with the rank's files and the submit host that has them, if the caller may read them.
void findOutput(Api& api, const Request& request, const Reply& reply,
                std::function<void(const std::string& agent, wire::OutputQuery files)> then) {
  const Reply found([caller = request.caller, rank = rankAskedFor(request), reply,
                     then = std::move(then)](HttpResponse detail) {
    if (detail.status != 200) return reply(std::move(detail));
    const classad::Ad job = adOfRank(json::parse(detail.body), rank);
    const std::string owner = attr::owner.of(job);
    if (owner != caller.user && !caller.admin)
      return reply(HttpResponse::error(ErrorCode::forbidden,
                                       fmt::format("only {} and admins may read this job's output", owner)));
    then(job.get(attr::submitAgent).string().value_or(submitAgentName),
         {.owner = owner, .paths = {streamFile(job, attr::out, rank), streamFile(job, attr::err, rank)}});
  });
  api.call(request.caller.user, request.caller.agent,
           {"GET", "/v1/jobs/" + JobName::parse(request.name).text()}, found);
}

}  // namespace

std::uint32_t rankAskedFor(const Request& request) {
  const std::string given = request.parameter("rank");
  const auto rank = given.empty() ? 0 : parseInteger(given).value_or(-1);
  if (rank < 0 || rank > UINT32_MAX) throw Error("a rank is a number from 0 up");
  return static_cast<std::uint32_t>(rank);
}

void locateOutputFiles(Api& api, const Request& request, const Reply& reply) {
  findOutput(api, request, reply,
             [&api, reply, job = request.name](const std::string& agent, const wire::OutputQuery& files) {
               reply(responseOf([&] {
                 const std::string address = api.engine().queue().submitHosts().addressOf(agent);
                 if (address.empty()) {
                   throw ApiError(ErrorCode::submitHostAway,
                                  fmt::format("its submit host {} is away; try again later", agent));
                 }
                 return json{{"job", job},           {"agent", agent},           {"address", address},
                             {"owner", files.owner}, {"output", files.paths[0]}, {"error", files.paths[1]}};
               }));
             });
}

void addCallerRoutes(Api& api) {
  api.get("/v1/caller", [](const Request& request) {
    const Caller& caller = request.caller;
    return json{{"user", caller.user}, {"admin", caller.admin}, {"host", caller.host}};
  });
  api.add("GET", "/v1/jobs/{id}/output", [&api](const Request& request, const Reply& reply) {
    findOutput(api, request, reply, [&api, reply](const std::string& agent, wire::OutputQuery files) {
      api.askSubmitHost(agent, std::move(files), reply);
    });
  });
}

}  // namespace gangway
