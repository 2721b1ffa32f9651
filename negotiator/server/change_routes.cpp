// Removing, holding, releasing and editing jobs. A span is changed in one step, however many jobs it has.
#include <nlohmann/json.hpp>

#include "negotiator/server/change_request.hpp"
#include "negotiator/server/routes.hpp"
#include "negotiator/server/selection.hpp"

namespace gangway {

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
  add("edit", Verb::edit);
}

}  // namespace gangway
