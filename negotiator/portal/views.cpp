#include "negotiator/portal/views.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/model/ids.hpp"
#include "core/survey/findings.hpp"
#include "core/survey/rank_map.hpp"
#include "core/text/json_text.hpp"
#include "core/text/strings.hpp"

namespace gangway::portal {
namespace {

using nlohmann::json;

json nodeView(const Survey& survey, const std::string& name) {
  const SurveyedNode* node = survey.find(name);
  if (node == nullptr) throw ApiError(ErrorCode::notFound, fmt::format("the pool has no node \"{}\"", name));
  auto facts = nodeFacts(*node);
  facts["findings"] = json::array();
  for (const auto& finding : findingsAbout(survey, name)) facts["findings"].push_back(finding.words);
  return facts;
}

}  // namespace

HttpResponse jsonResponse(const json& json) {
  return {200, jsonText(json)};
}

void answering(const WebReply& reply, const std::function<void()>& body) {
  try {
    body();
  } catch (const ApiError& refusal) {
    reply(HttpResponse::error(refusal.code, refusal.what()));
  } catch (const Error& error) {
    reply(HttpResponse::error(ErrorCode::invalidRequest, error.what()));
  } catch (const std::exception& error) {
    reply(HttpResponse::error(ErrorCode::internalFault, error.what()));
  }
}

void Views::show(const PortalUser& visitor, const Target& target, const WebReply& reply) {
  const auto parts = split(target.path, "/");
  if (parts.size() == 2 && parts[1] == "pool") {
    return gather(visitor, {"/v1/topology"}, reply,
                  [this](const auto& answers) { return poolFacts(surveys_.read(answers[0])); });
  }
  if (parts.size() == 3 && parts[1] == "nodes") {
    return gather(visitor, {"/v1/topology"}, reply, [this, name = parts[2]](const auto& answers) {
      return nodeView(surveys_.read(answers[0]), name);
    });
  }
  if (parts.size() == 4 && parts[1] == "jobs") {
    const auto job = "/v1/jobs/" + JobName::parse(parts[2]).text();
    if (parts[3] == "ranks") {
      return gather(visitor, {job, "/v1/topology"}, reply, [this](const auto& answers) {
        return json{{"ranks", toJson(mapRanks(answers[0], surveys_.read(answers[1])))}};
      });
    }
    if (parts[3] == "output")
      return api_(visitor, {"GET", Target{job + "/output", target.query}.text()}, reply);
  }
  throw ApiError(ErrorCode::notFound, "there is no such page");
}

void Views::gather(const PortalUser& visitor, std::vector<std::string> targets, const WebReply& reply,
                   Maker make, std::vector<std::string> bodies) {
  if (bodies.size() == targets.size()) {
    return worker_.run([reply, make = std::move(make), bodies = std::move(bodies)] {
      answering(reply, [&] {
        std::vector<json> answers;
        answers.reserve(bodies.size());
        for (const auto& body : bodies) answers.push_back(json::parse(body));
        reply(jsonResponse(make(answers)));
      });
    });
  }
  const HttpRequest request{"GET", targets[bodies.size()]};
  api_(visitor, request,
       [this, visitor, targets = std::move(targets), reply, make = std::move(make),
        bodies = std::move(bodies)](HttpResponse answer) mutable {
         if (answer.status != 200) return reply(std::move(answer));
         bodies.push_back(std::move(answer.body));
         gather(visitor, std::move(targets), reply, std::move(make), std::move(bodies));
       });
}

}  // namespace gangway::portal
