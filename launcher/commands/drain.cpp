// gangway drain: keeps new jobs off nodes, now or for a maintenance window. It stops no job.
#include <fmt/core.h>

#include <ctime>
#include <nlohmann/json.hpp>

#include "core/os/system.hpp"
#include "core/text/node_list.hpp"
#include "core/text/strings.hpp"
#include "launcher/client/client.hpp"
#include "launcher/commands/verbs.hpp"
#include "launcher/display/json_output.hpp"
#include "launcher/display/table.hpp"

namespace gangway::verbs {
namespace {

using nlohmann::json;

// A local date and time, or a time of day, which means its next occurrence after `after`.
Time parseMoment(const std::string& option, const std::string& text, Time after) {
  const std::time_t base = unixSeconds(after);
  for (const char* format : {"%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M",
                             "%Y-%m-%d", "%H:%M:%S", "%H:%M"}) {
    std::tm fields{};
    localtime_r(&base, &fields);
    fields.tm_hour = fields.tm_min = fields.tm_sec = 0;
    const char* end = strptime(text.c_str(), format, &fields);
    if (end == nullptr || *end != '\0') continue;
    const int day = fields.tm_mday;
    fields.tm_isdst = -1;
    std::time_t moment = std::mktime(&fields);
    // A day that the month does not have.
    if (fields.tm_mday != day) break;
    if (format[1] == 'H' && moment <= base) {
      ++fields.tm_mday;
      fields.tm_isdst = -1;
      moment = std::mktime(&fields);
    }
    if (moment < base)
      throw UsageError(
          fmt::format("{}: {} is before {}; give a later time", option, text, formatTime(after)));
    return Time(std::chrono::seconds(moment));
  }
  throw UsageError(
      fmt::format(R"({}: "{}" is not a time; write one such as "2030-03-01 08:00" or 22:30)", option, text));
}

double fractionalSeconds(Time time) {
  return inSeconds(time.time_since_epoch());
}

void printDrains(const json& drains) {
  const auto moment = [](const json& seconds) {
    return seconds.is_null() ? "resumed"
                             : formatTime(Time(std::chrono::seconds(seconds.get<std::int64_t>())));
  };
  Table table({"NODE", "FROM", "UNTIL", {"JOBS", Align::right}, "REASON"});
  for (const json& drain : drains) {
    table.add({drain.at("node").get<std::string>(), moment(drain.at("start")), moment(drain.at("end")),
               drain.at("jobs").dump(), drain.at("reason").get<std::string>()});
  }
  print(table.size() > 0 ? table.text() : "No node is drained or due to be.\n");
}

}  // namespace

int drain(CommandLine& line) {
  std::vector<std::string> nodes;
  std::optional<std::string> reason;
  std::optional<std::string> at;
  std::optional<std::string> until;
  std::optional<Duration> delay;
  std::optional<Duration> length;
  bool all = false;
  bool asJson = false;
  line.argument("NODE", nodes, "names, or lists such as node[01-08]; without any, the drains are listed");
  line.flag("--all", all, "every node");
  line.option("--reason", "TEXT", reason, "shown by `status` and `why`");
  line.option("--at", "TIME", at, "begin then, such as \"2030-03-01 08:00\" or 22:30 (default: now)");
  line.option("--in", delay, "begin after this long");
  line.option("--until", "TIME", until, "end then (default: when resumed)");
  line.option("--for", length, "end after this long");
  line.json(asJson);
  line.note(
      "Running jobs go on. Before a later start, only jobs that will have ended by then are put on the "
      "nodes. Drains add up: a node takes no job while any of its drains lasts.");
  line.example("gangway drain node03 --reason 'bad fan'", "until \"gangway resume node03\"");
  line.example("gangway drain --all --at '2030-03-01 08:00' --for 4h", "a maintenance window");
  line.parse();
  if ((at && delay) || (until && length))
    throw UsageError("give at most one of --at and --in, and one of --until and --for");

  if (nodes.empty() && !all) {
    if (reason || at || until || delay || length) throw UsageError("name the nodes to drain, or give --all");
    const json drains = Client().get("/v1/drains").at("drains");
    asJson ? printJson(drains) : printDrains(drains);
    return 0;
  }
  const Time now = currentTime();
  const Time start = at ? parseMoment("--at", *at, now) : now + delay.value_or(Duration());
  const auto end = until    ? parseMoment("--until", *until, start)
                   : length ? std::optional(start + *length)
                            : std::nullopt;
  json request{{"nodes", nodes}, {"all", all}, {"reason", reason.value_or("")}};
  if (start > now) request["start"] = fractionalSeconds(start);
  if (end) request["end"] = fractionalSeconds(*end);
  const json answer = Client().post("/v1/nodes/drain", request);
  if (asJson) {
    printJson(answer);
    return 0;
  }
  printLine(
      printable(fmt::format("Draining {} from {} until {}.", foldNodeList(answer.at("nodes")),
                            start > now ? formatTime(start) : "now", end ? formatTime(*end) : "resumed")));
  if (start == now && answer.at("busy") > 0)
    printLine(fmt::format("Jobs still run on {}.", counted(answer.at("busy"), "node")));
  return 0;
}

}  // namespace gangway::verbs
