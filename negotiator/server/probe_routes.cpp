// The latest results of `gangway probe` for each node, which the store keeps as facts. They decide nothing,
// so any user may bring them, for the nodes that a job of theirs has just had to itself. Each names who did.
#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <nlohmann/json.hpp>

#include "core/attributes/job.hpp"
#include "core/attributes/job_record.hpp"
#include "core/text/json_text.hpp"
#include "negotiator/server/routes.hpp"
#include "negotiator/server/selection.hpp"

namespace gangway {
namespace {

using nlohmann::json;

constexpr std::string_view probeFacts = "probe/";
constexpr std::chrono::hours longestAfterProbe{1};

// The first `most` items, each with only these numbers and texts.
json boundedItems(const json& items, std::size_t most, std::initializer_list<const char*> numbers,
                  std::initializer_list<std::pair<const char*, std::size_t>> texts) {
  json kept = json::array();
  for (std::size_t at = 0; at < std::min(items.size(), most); ++at) {
    json& item = kept.emplace_back(json::object());
    for (const char* name : numbers) {
      const json& number = item[name] = items.at(at).at(name);
      if (!number.is_number() || number < 0 || number > 1e9)
        throw Error(fmt::format("\"{}\" must be a number from 0 to 1e9", name));
    }
    for (const auto& [name, longest] : texts)
      item[name] = items.at(at).at(name).get<std::string>().substr(0, longest);
  }
  return kept;
}

// By node, the text of each fact.
Facts probedFactsOf(const Request& request, History& history, Time now) {
  const json body = request.json();
  const JobName name = JobName::parse(body.at("job").get<std::string>());
  const auto job = history.find(rangeOf(name).front());
  if (!job) throw noSuchJob(name);
  const classad::Ad ad = job->ad();
  if (attr::owner.of(ad) != request.caller.user)
    throw ApiError(ErrorCode::forbidden,
                   fmt::format("job {} is another user's; name your own probe", name.text()));
  const auto& attempt = job->state->attempt;
  Facts facts;
  if (!attempt || !attr::exclusive.of(ad) || job->state->entered + longestAfterProbe < now) return facts;
  for (const json& node : body.at("nodes")) {
    const std::string nodeName = node.at("name");
    if (!attempt->incarnations.contains(nodeName)) continue;
    facts[nodeName] = jsonText(json{
        {"name", nodeName},
        {"time", unixSeconds(job->state->entered)},
        {"user", request.caller.user},
        {"domains", boundedItems(node.at("domains"), 64,
                                 {"numa_node", "cores", "arithmetic", "memory_bandwidth", "cpu_share"}, {})},
        {"links", boundedItems(node.at("links"), 32, {"latency", "bandwidth"}, {{"peer", 255}})},
        {"findings", boundedItems(node.at("findings"), 6, {}, {{"kind", 32}, {"text", 600}})}});
  }
  return facts;
}

void keepProbe(Engine& engine, Request request, const Reply& reply) {
  if (const auto& failure = engine.storeFailure())
    throw ApiError(ErrorCode::storeUnavailable, "nothing can be changed now: " + *failure);
  const auto facts = std::make_shared<Facts>();
  const auto response = std::make_shared<HttpResponse>();
  engine.readHistory(
      [facts, response, request = std::move(request), now = engine.now()](History& history) {
        *response = responseOf([&] {
          *facts = probedFactsOf(request, history, now);
          json names = json::array();
          for (const auto& [node, text] : *facts) names.push_back(node);
          return json{{"kept", std::move(names)}};
        });
      },
      [&engine, facts, response, reply] {
        for (auto& [node, text] : *facts) engine.setFact(std::string(probeFacts) + node, std::move(text));
        engine.whenStored([response, reply] { reply(std::move(*response)); });
      });
}

// The facts are JSON already, and a large pool's are too many to parse on the loop.
HttpResponse listProbes(const Engine& engine) {
  std::string list;
  const Facts& facts = engine.facts();
  for (auto at = facts.lower_bound(std::string(probeFacts));
       at != facts.end() && at->first.starts_with(probeFacts); ++at) {
    if (!engine.queue().nodeTable().nodes().contains(at->first.substr(probeFacts.size()))) continue;
    list.append(list.empty() ? "" : ",").append(at->second);
  }
  return {200, R"({"nodes":[)" + list + "]}"};
}

}  // namespace

void addProbeRoutes(Api& api) {
  Engine& engine = api.engine();
  api.add("GET", "/v1/probes", [&engine](const Request&, const Reply& reply) { reply(listProbes(engine)); });
  api.add("POST", "/v1/probes",
          [&engine](Request request, const Reply& reply) { keepProbe(engine, std::move(request), reply); });
}

}  // namespace gangway
