// gangway queues: the site's queues and groups, and the caller's caps.
#include <fmt/core.h>

#include <chrono>
#include <nlohmann/json.hpp>

#include "core/text/node_list.hpp"
#include "core/text/strings.hpp"
#include "launcher/client/client.hpp"
#include "launcher/commands/verbs.hpp"
#include "launcher/display/json_output.hpp"
#include "launcher/display/table.hpp"

namespace gangway::verbs {
namespace {

using nlohmann::json;

std::string listOr(const std::vector<std::string>& words, const char* otherwise) {
  return words.empty() ? otherwise : join(words, ", ");
}

// Such as "8 CPUs, 2 jobs", of the fields that begin with `prefix`.
std::string boundsIn(const json& rules, const std::string& prefix) {
  std::vector<std::string> bounds;
  for (const auto& [field, noun] : {std::pair{"cpus", "CPU"}, {"gpus", "GPU"}, {"jobs", "job"}}) {
    if (const json most = rules.value(prefix + field, json()); !most.is_null())
      bounds.push_back(counted(most, noun));
  }
  if (const json most = rules.value(prefix + "memory", json()); !most.is_null())
    bounds.push_back(formatSize({most.get<std::int64_t>()}));
  return listOr(bounds, "-");
}

std::string queuesTable(const json& queues) {
  if (queues.empty()) return "This pool has no named queues: every job may use every node.\n";
  const auto time = [](const json& seconds) {
    return seconds.is_null() ? "-" : formatDuration(std::chrono::seconds(seconds.get<std::int64_t>()));
  };
  Table table({"QUEUE",
               "NODES",
               {"DEFAULT TIME", Align::right},
               {"MAX TIME", Align::right},
               {"MEMORY/CORE", Align::right},
               "LARGEST JOB",
               "EACH USER",
               {"PRIORITY", Align::right},
               "FOR"});
  for (const json& queue : queues) {
    auto admitted = queue.at("users").get<std::vector<std::string>>();
    for (const json& group : queue.at("groups")) admitted.push_back("group " + group.get<std::string>());
    const json& memory = queue.at("default_memory");
    table.add({queue.at("name").get<std::string>() + (queue.at("default").get<bool>() ? " (default)" : ""),
               queue.at("nodes").empty() ? "none" : shortened(foldNodeList(queue.at("nodes")), 30),
               time(queue.at("default_time")), time(queue.at("max_time")),
               memory.is_null() ? "-" : formatSize({memory.get<std::int64_t>()}), boundsIn(queue, "max_job_"),
               boundsIn(queue.at("per_user"), "max_"), queue.at("priority").dump(),
               listOr(admitted, "everyone")});
  }
  return table.text();
}

std::string groupsTable(const json& groups, const json& own) {
  Table table({"GROUP", {"WEIGHT", Align::right}, "AT ONCE", "MEMBERS"});
  for (const json& group : groups) {
    const std::string name = group.at("name");
    table.add({name + (own == name ? " (your default)" : ""),
               fmt::format("{:g}", group.at("weight").get<double>()), boundsIn(group, "max_"),
               listOr(group.at("members").get<std::vector<std::string>>(), "-")});
  }
  return table.size() > 0 ? "\n" + table.text() : "";
}

}  // namespace

int queues(CommandLine& line) {
  bool asJson = false;
  line.json(asJson);
  line.note(
      "A job names its queue with --queue or batch_queue, and its group with --group or accounting_group.");
  line.example("gangway queues", "what the site allows");
  line.parse();
  const json rules = Client().get("/v1/queues");
  if (asJson) {
    printJson(rules);
    return 0;
  }
  print(queuesTable(rules.at("queues")) + groupsTable(rules.at("groups"), rules.at("default_group")));
  if (const std::string caps = boundsIn(rules.at("caps"), "max_"); caps != "-")
    printLine("\nYour jobs may hold at once: " + caps + ".");
  return 0;
}

}  // namespace gangway::verbs
