// gangway admin hosts, revoke and reload: the hosts that have joined, and the settings that they are given.
#include <nlohmann/json.hpp>

#include "core/text/node_list.hpp"
#include "launcher/client/client.hpp"
#include "launcher/commands/verbs.hpp"
#include "launcher/display/json_output.hpp"
#include "launcher/display/table.hpp"

namespace gangway::verbs {
namespace {

void printAdminWarnings(const nlohmann::json& answer) {
  for (const auto& warning : answer.at("warnings")) printWarning(warning.get<std::string>());
}

}  // namespace

int adminHosts(CommandLine& line) {
  bool asJson = false;
  line.json(asJson);
  line.note("It also names any limit of the manager's kernel that is too low for this many hosts.");
  line.example("gangway admin hosts", "who has joined, and who is connected");
  line.parse();
  const nlohmann::json answer = Client().get("/v1/hosts");
  printAdminWarnings(answer);
  if (asJson) {
    printJson(answer.at("hosts"));
    return 0;
  }
  const auto date = [](const nlohmann::json& time) {
    return time.is_null() ? "-" : formatTime(Time(std::chrono::seconds(time.get<std::int64_t>())));
  };
  Table table({"NAME", "ROLE", "STATE", "ADDRESS", "JOINED", "CERTIFICATE UNTIL"});
  for (const auto& host : answer.at("hosts")) {
    const auto state = host.at("state").get<std::string>();
    const auto address = host.at("address").get<std::string>();
    table.add({host.at("name").get<std::string>(), host.at("role").get<std::string>(),
               Cell(state, state == "connected" ? Colour::green : Colour::red),
               address.empty() ? "-" : address, date(host.at("joined")), date(host.at("expires"))});
  }
  print(table.text());
  return 0;
}

int adminRevoke(CommandLine& line) {
  std::vector<std::string> hosts;
  bool tokens = false;
  line.argument("HOST", hosts, "names, or lists such as node[01-08]");
  line.flag("--tokens", tokens, "every join token that has been made so far");
  line.note(
      "No daemon of the pool talks to a revoked host any more. Its jobs are requeued when their lease has "
      "run out, and other jobs go on. It can join again with a token that is made afterwards.");
  line.example("gangway admin revoke node07", "a node that is gone for good");
  line.example("gangway admin revoke node07 --tokens",
               "a node that was broken into, and may have kept its token");
  line.parse();
  if (hosts.empty() && !tokens) throw UsageError("name the hosts to revoke, or give --tokens");
  const nlohmann::json answer = Client().post("/v1/hosts/revoke", {{"hosts", hosts}, {"tokens", tokens}});
  if (!answer.at("hosts").empty()) printLine(printable("Revoked " + foldNodeList(answer.at("hosts")) + "."));
  if (tokens) printLine("Revoked all join tokens.");
  return 0;
}

int adminReload(CommandLine& line) {
  line.note(
      "The negotiator reads pool.toml on the manager again, and tells the agents. No job is disturbed. A "
      "file with a mistake is refused, and the settings stay as they were.");
  line.example("gangway admin reload", "after editing pool.toml");
  line.parse();
  const nlohmann::json answer = Client().post("/v1/reload", nlohmann::json::object());
  printAdminWarnings(answer);
  printLine(printable("Reloaded " + answer.at("file").get<std::string>() + "."));
  return 0;
}

}  // namespace gangway::verbs
