// The part of BadNodes that stores a node's witnesses, as the fact "witnesses/NODE".
#include <nlohmann/json.hpp>

#include "core/text/error.hpp"
#include "core/text/json_text.hpp"
#include "negotiator/queue/bad_nodes.hpp"

namespace gangway {
namespace {

constexpr std::string_view witnessFacts = "witnesses/";

}  // namespace

BadNodes::BadNodes(Parts parts, const Facts& facts) : parts_(parts) {
  for (auto fact = facts.lower_bound(std::string(witnessFacts));
       fact != facts.end() && fact->first.starts_with(witnessFacts); ++fact) {
    try {
      restore(fact->first.substr(witnessFacts.size()), fact->second);
    } catch (const nlohmann::json::exception& failure) {
      throw Error(std::string("a record in the store is damaged; restore a copy: ") + failure.what());
    }
  }
}

void BadNodes::restore(const std::string& node, const std::string& text) {
  const nlohmann::json record = nlohmann::json::parse(text);
  successes_[node] = {record.at("lastOwner"), fromUnixMilliseconds(record.at("lastSuccess")),
                      fromUnixMilliseconds(record.at("lastSuccessOfAnother"))};
  for (const nlohmann::json& stored : record.at("witnesses")) {
    const Witness& witness = witnesses_[node].emplace_back(
        Witness{{stored.at("cluster").get<ClusterId>(), stored.at("proc")},
                stored.at("owner"),
                stored.at("program"),
                {node, stored.at("kind").get<NodeFailure::Kind>(), stored.at("reason")},
                fromUnixMilliseconds(stored.at("time")),
                stored.at("succeededElsewhere"),
                stored.at("ended"),
                stored.at("hasStandIn")});
    if (stored.at("awaited")) awaited_[witness.job].insert(node);
    if (witness.ended) failingCommands_[{witness.owner, witness.program}] = node;
  }
}

void BadNodes::takeChanges(Changes& changes) {
  for (const std::string& node : std::exchange(unstored_, {})) {
    std::optional<std::string>& fact = changes.facts[std::string(witnessFacts) + node];
    const auto witnesses = witnesses_.find(node);
    if (witnesses == witnesses_.end() || witnesses->second.empty()) continue;
    nlohmann::json list = nlohmann::json::array();
    for (const Witness& witness : witnesses->second) {
      const auto awaited = awaited_.find(witness.job);
      list.push_back({{"cluster", number(witness.job.cluster)},
                      {"proc", witness.job.proc},
                      {"owner", witness.owner},
                      {"program", witness.program},
                      {"kind", witness.failure.kind},
                      {"reason", witness.failure.reason},
                      {"time", unixMilliseconds(witness.time)},
                      {"succeededElsewhere", witness.succeededElsewhere},
                      {"ended", witness.ended},
                      {"hasStandIn", witness.hasStandIn},
                      {"awaited", awaited != awaited_.end() && awaited->second.contains(node)}});
    }
    const Successes& known = successes_[node];
    fact = jsonText({{"witnesses", std::move(list)},
                     {"lastOwner", known.owner},
                     {"lastSuccess", unixMilliseconds(known.latest)},
                     {"lastSuccessOfAnother", unixMilliseconds(known.ofAnother)}});
  }
}

}  // namespace gangway
