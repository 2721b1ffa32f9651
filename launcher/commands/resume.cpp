// gangway resume: ends a drain, calls off one that lies ahead, or brings an unhealthy node back.
#include <fmt/core.h>

#include <map>
#include <nlohmann/json.hpp>

#include "core/text/node_list.hpp"
#include "core/text/quantities.hpp"
#include "launcher/client/client.hpp"
#include "launcher/commands/verbs.hpp"
#include "launcher/display/json_output.hpp"
#include "launcher/display/terminal.hpp"

namespace gangway::verbs {
namespace {

void printRemaining(const nlohmann::json& drains) {
  std::map<std::pair<std::int64_t, std::string>, std::vector<std::string>> nodes;
  for (const nlohmann::json& drain : drains) {
    nodes[{drain.at("start").get<std::int64_t>(), drain.at("reason").get<std::string>()}].push_back(
        drain.at("node").get<std::string>());
  }
  for (const auto& [drain, names] : nodes) {
    printLine(printable(fmt::format("Still drained from {}: {} ({}).",
                                    formatTime(Time(std::chrono::seconds(drain.first))), foldNodeList(names),
                                    drain.second)));
  }
}

}  // namespace

int resume(CommandLine& line) {
  std::vector<std::string> nodes;
  std::optional<std::string> reason;
  bool all = false;
  bool asJson = false;
  line.argument("NODE", nodes, "names, or lists such as node[01-08]");
  line.flag("--all", all, "every node");
  line.option("--reason", "TEXT", reason, "end only the drains that have this reason");
  line.json(asJson);
  line.note(
      "A node with several drains loses those that it shares with the most of the named nodes, so that "
      "\"resume --all\" undoes \"drain --all\" alone. It keeps those that lie ahead, unless there is nothing "
      "else "
      "to end.");
  line.example("gangway resume node03", "let jobs start there again");
  line.parse();
  if (nodes.empty() && !all)
    throw UsageError("name the nodes to resume, or give --all; \"gangway drain\" lists the drained ones");

  nlohmann::json request{{"nodes", nodes}, {"all", all}};
  if (reason) request["reason"] = *reason;
  const nlohmann::json answer = Client().post("/v1/nodes/resume", request);
  if (asJson) {
    printJson(answer);
    return 0;
  }
  if (!answer.at("nodes").empty()) {
    printLine(printable("Resumed " + foldNodeList(answer.at("nodes")) + "."));
  } else {
    printLine(reason ? "None of them had a drain with that reason."
                     : "None of them was drained or unhealthy.");
  }
  printRemaining(answer.at("drains"));
  return 0;
}

}  // namespace gangway::verbs
