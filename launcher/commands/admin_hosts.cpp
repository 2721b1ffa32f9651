// gangway admin hosts, revoke, replace-authority and reload: the hosts that have joined, and the settings
// that they are given.
#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>
#include <thread>

#include "core/os/system.hpp"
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

std::set<std::string> connectedHosts(const Client& client) {
  std::set<std::string> names;
  for (const auto answer = client.get("/v1/hosts"); const auto& host : answer.at("hosts")) {
    if (host.at("state") == "connected") names.insert(host.at("name").get<std::string>());
  }
  return names;
}

// Waits until the hosts that were `connected` have the new authority, and says what is left to do.
void reportNewAuthority(const Client& client, const std::set<std::string>& connected) {
  using namespace std::chrono_literals;
  std::vector<std::string> managers;
  std::vector<std::string> others;
  for (const Duration deadline = timeSinceBoot() + 30s;;) {
    std::this_thread::sleep_for(250ms);
    managers.clear();
    others.clear();
    bool awaited = false;
    for (const auto answer = client.get("/v1/hosts"); const auto& host : answer.at("hosts")) {
      if (host.at("state") == "revoked" || !host.value("former_authority", false)) continue;
      const auto name = host.at("name").get<std::string>();
      const bool manager = host.at("role") == "negotiator";
      (manager ? managers : others).push_back(name);
      awaited = awaited || (!manager && connected.contains(name));
    }
    if (!awaited || timeSinceBoot() > deadline) break;
  }
  printLine("Replaced the pool's authority. All earlier join tokens are void. Make a new backup now.");
  if (!others.empty()) {
    printLine(printable(fmt::format("These hosts believe the former authority until they next connect: {}.",
                                    foldNodeList(others))));
  }
  if (!managers.empty()) {
    printLine(printable(
        fmt::format("These managers cannot lead until they have the new one: {}.", foldNodeList(managers))));
    printLine(
        "Run on each, with the leader's name:\n\n"
        "    ssh LEADER gangway pool token --manager | gangway pool join LEADER --manager --token-file -");
  }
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
               Cell(host.value("former_authority", false) && state != "revoked" ? state + ", former authority"
                                                                                : state,
                    state == "connected" ? Colour::green : Colour::red),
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
      "run out, and other jobs go on. It can join again with a token that is made afterwards. Revoking a "
      "manager replaces the pool's authority, of which it has the key.");
  line.example("gangway admin revoke node07", "a node that is gone for good");
  line.example("gangway admin revoke node07 --tokens",
               "a node that was broken into, and may have kept its token");
  line.parse();
  if (hosts.empty() && !tokens) throw UsageError("name the hosts to revoke, or give --tokens");
  const Client client;
  const std::set<std::string> connected = connectedHosts(client);
  const nlohmann::json answer = client.post("/v1/hosts/revoke", {{"hosts", hosts}, {"tokens", tokens}});
  if (!answer.at("hosts").empty()) printLine(printable("Revoked " + foldNodeList(answer.at("hosts")) + "."));
  if (tokens) printLine("Revoked all join tokens.");
  if (!answer.value("authority", false)) return 0;
  reportNewAuthority(client, connected);
  printLine(
      "A revoked manager can change the queue for as long as etcd accepts its certificate; withdraw that.");
  return 0;
}

int adminReplaceAuthority(CommandLine& line) {
  line.note(
      "Each host exchanges its certificate when it next connects, and from then on believes only the new "
      "authority. No job is disturbed. Join tokens are void afterwards, and further managers must fetch the "
      "new "
      "key.");
  line.example("gangway admin replace-authority", "after a backup has got into the wrong hands");
  line.parse();
  const Client client;
  const std::set<std::string> connected = connectedHosts(client);
  client.post("/v1/hosts/revoke", {{"authority", true}});
  reportNewAuthority(client, connected);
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
