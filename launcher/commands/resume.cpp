// gangway resume: ends a drain, calls off one that lies ahead, or brings an unhealthy node back.
#include <nlohmann/json.hpp>

#include "core/text/node_list.hpp"
#include "launcher/client/client.hpp"
#include "launcher/commands/verbs.hpp"
#include "launcher/display/json_output.hpp"
#include "launcher/display/terminal.hpp"

namespace gangway::verbs {

int resume(CommandLine& line) {
  std::vector<std::string> nodes;
  bool all = false;
  bool asJson = false;
  line.argument("NODE", nodes, "names, or lists such as node[01-08]");
  line.flag("--all", all, "every node");
  line.json(asJson);
  line.example("gangway resume node03", "let jobs start there again");
  line.parse();
  if (nodes.empty() && !all)
    throw UsageError("name the nodes to resume, or give --all; \"gangway drain\" lists the drained ones");

  const nlohmann::json answer = Client().post("/v1/nodes/resume", {{"nodes", nodes}, {"all", all}});
  if (asJson) {
    printJson(answer);
  } else {
    printLine(answer.at("nodes").empty() ? "None of them was drained or unhealthy."
                                         : printable("Resumed " + foldNodeList(answer.at("nodes")) + "."));
  }
  return 0;
}

}  // namespace gangway::verbs
