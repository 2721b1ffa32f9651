// Removing, holding, releasing and editing jobs. A span is changed in one step, however many jobs it has.
#include <nlohmann/json.hpp>

#include "core/attributes/job_record.hpp"
#include "negotiator/server/change_request.hpp"
#include "negotiator/server/routes.hpp"
#include "negotiator/server/selection.hpp"

namespace gangway {
namespace {

// Takes jobs that leave_in_queue keeps off the listings. Those of other users are passed over.
nlohmann::json dismissJobs(Engine& engine, const Request& request) {
  const Selection selection = Selection::ofBody(request.json(), request.caller);
  if (selection.constraint) throw Error(R"(this takes no "constraint"; list the jobs, and give their "ids")");
  std::int64_t count = 0;
  for (JobId next; const auto jobs = selection.from(engine.queue().jobs().kept(), next);) {
    next = {jobs->range.cluster, jobs->range.end()};
    if (request.caller.admin || attr::owner.of(*jobs->cluster->common) == request.caller.user)
      count += engine.change().dismiss(jobs->range);
  }
  return {{"changed", count}, {"problems", nlohmann::json::array()}};
}

}  // namespace

void addChangeRoutes(Api& api) {
  using Verb = JobChange::Verb;
  const auto add = [&api](const std::string& word, Verb verb) {
    api.add("POST", "/v1/jobs/" + word, [&api, verb](const Request& request, const Reply& reply) {
      const nlohmann::json body = request.json();
      JobChange change =
          verb == Verb::edit
              ? JobChange(request.caller, body.value("set", std::map<std::string, std::string>()))
              : JobChange(verb, request.caller, body.value("reason", ""));
      carryOut(api, request.caller, Selection::ofBody(body, request.caller), std::move(change), reply);
    });
  };
  add("remove", Verb::remove);
  add("hold", Verb::hold);
  add("release", Verb::release);
  add("requeue", Verb::requeue);
  add("edit", Verb::edit);
  api.post("/v1/jobs/dismiss", [&api](const Request& request) { return dismissJobs(api.engine(), request); });
}

}  // namespace gangway
