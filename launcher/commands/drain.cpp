// gangway drain: keeps new jobs off nodes, now or for a maintenance window. Only a deadline stops jobs.
#include <fmt/core.h>

#include <chrono>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <set>
#include <thread>

#include "core/os/system.hpp"
#include "core/text/node_list.hpp"
#include "core/text/strings.hpp"
#include "launcher/client/client.hpp"
#include "launcher/commands/verbs.hpp"
#include "launcher/display/json_output.hpp"
#include "launcher/display/table.hpp"
#include "launcher/frame/moments.hpp"

namespace gangway::verbs {
namespace {

using nlohmann::json;

// A line for each of these nodes that keeps the outputs of held jobs.
std::set<std::string> notesOnOutputs(const json& drains, const std::set<std::string>& nodes) {
  std::set<std::string> notes;
  for (const json& drain : drains) {
    const std::string node = drain.at("node");
    const auto jobs = drain.value("undelivered", std::vector<std::string>());
    if (jobs.empty() || !nodes.contains(node)) continue;
    notes.insert(printable(fmt::format(
        "{} has undelivered outputs of {}; it is not Drained until those jobs are released or removed", node,
        join(jobs, ", "))));
  }
  return notes;
}

void printDrains(const json& drains) {
  const auto moment = [](const json& seconds) {
    return seconds.is_null() ? "resumed"
                             : formatTime(Time(std::chrono::seconds(seconds.get<std::int64_t>())));
  };
  Table table({"NODE", "FROM", "UNTIL", {"JOBS", Align::right}, "REASON"});
  std::set<std::string> nodes;
  for (const json& drain : drains) {
    nodes.insert(drain.at("node").get<std::string>());
    table.add({drain.at("node").get<std::string>(), moment(drain.at("start")), moment(drain.at("end")),
               drain.at("jobs").dump(), drain.at("reason").get<std::string>()});
  }
  print(table.size() > 0 ? table.text() : "No node is drained or due to be.\n");
  for (const std::string& note : notesOnOutputs(drains, nodes)) printLine(note);
}

std::set<std::string> nodesUnderDrain(const Client& client) {
  const json answer = client.get("/v1/drains");
  std::set<std::string> nodes;
  for (const json& drain : answer.at("drains")) {
    if (drain.at("state") != "ahead") nodes.insert(drain.at("node").get<std::string>());
  }
  return nodes;
}

// Until all are so at one moment. Throws Error if one is left without a drain.
void waitUntilDrained(const Client& client, const std::set<std::string>& nodes) {
  const auto pause = std::chrono::milliseconds(250 + nodes.size() / 2);
  for (std::set<std::string> told;; std::this_thread::sleep_for(pause)) {
    const json answer = client.get("/v1/drains", {}, Retries::endless);
    // A negotiator that does not lead may not know of the latest starts.
    if (answer.contains("stale")) continue;
    std::set<std::string> withoutDrain = nodes;
    std::set<std::string> busy = nodes;
    for (const json& drain : answer.at("drains")) {
      const std::string node = drain.at("node");
      withoutDrain.erase(node);
      if (drain.at("state") == "drained") busy.erase(node);
    }
    if (!withoutDrain.empty()) {
      throw Error(
          fmt::format("the drain of {} has ended, so jobs may start there; drain it again before a reboot",
                      foldNodeList({withoutDrain.begin(), withoutDrain.end()})));
    }
    if (busy.empty()) return;
    for (const std::string& note : notesOnOutputs(answer.at("drains"), busy)) {
      if (told.insert(note).second) printNote(note);
    }
  }
}

}  // namespace

int drain(CommandLine& line) {
  std::vector<std::string> nodes;
  std::optional<std::string> reason;
  WindowOptions window;
  std::optional<Duration> deadline;
  bool wait = false;
  bool all = false;
  bool asJson = false;
  line.argument("NODE", nodes, "names, or lists such as node[01-08]; without any, the drains are listed");
  line.flag("--all", all, "every node");
  line.option("--reason", "TEXT", reason, "shown by `status` and `why`");
  window.declare(line, "default: when resumed");
  line.option("--deadline", deadline,
              "evict the jobs that still run this long after it begins, with their warning");
  line.flag("--wait", wait, "return only when the nodes are Drained, and safe to reboot");
  line.json(asJson);
  line.note(
      "Running jobs go on. Before a later start, only jobs that will have ended by then are put on the "
      "nodes. Drains add up: a node takes no job while any of its drains lasts.");
  line.example("gangway drain node03 --reason 'bad fan'", "until \"gangway resume node03\"");
  line.example("gangway drain node03 --wait && ssh node03 reboot", "once its last job has left");
  line.example("gangway drain --all --at '2030-03-01 08:00' --for 4h", "a maintenance window");
  line.parse();

  const Client client;
  if (nodes.empty() && !all) {
    if (reason || window.anyGiven() || deadline) throw UsageError("name the nodes to drain, or give --all");
    if (wait) waitUntilDrained(client, nodesUnderDrain(client));
    const json drains = client.get("/v1/drains").at("drains");
    asJson ? printJson(drains) : printDrains(drains);
    return 0;
  }
  const Time now = currentTime();
  const Time start = window.start(now);
  const auto end = window.end(start);
  json request{{"nodes", nodes}, {"all", all}, {"reason", reason.value_or("")}};
  if (start > now) request["start"] = inSeconds(start.time_since_epoch());
  if (end) request["end"] = inSeconds(end->time_since_epoch());
  if (deadline) request["deadline"] = inSeconds((start + *deadline).time_since_epoch());
  json answer = client.post("/v1/nodes/drain", request);
  const std::string names = foldNodeList(answer.at("nodes"));
  if (!asJson) {
    printLine(
        printable(fmt::format("Draining {} from {} until {}.", names, start > now ? formatTime(start) : "now",
                              end ? formatTime(*end) : "resumed")));
    if (deadline)
      printLine(fmt::format("Jobs that still run there at {} are evicted.", formatTime(start + *deadline)));
    if (start == now && answer.at("busy") > 0)
      printLine(fmt::format("Jobs or their outputs are still on {}.", counted(answer.at("busy"), "node")));
  }
  if (wait) {
    std::fflush(stdout);
    waitUntilDrained(client, answer.at("nodes").get<std::set<std::string>>());
    answer["busy"] = 0;
  }
  if (asJson) printJson(answer);
  if (wait && !asJson) printLine(printable(fmt::format("Drained {}: no job is left there.", names)));
  return 0;
}

}  // namespace gangway::verbs
