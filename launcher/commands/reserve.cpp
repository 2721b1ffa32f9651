// gangway reserve: keeps nodes for named users for a time, once or each week.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <nlohmann/json.hpp>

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

std::string reservedTime(const json& seconds) {
  return formatTime(Time(std::chrono::seconds(seconds.get<std::int64_t>())));
}

std::string holdersOf(const json& reservation) {
  auto names = reservation.at("users").get<std::vector<std::string>>();
  if (names.size() > 3) names = {foldNodeList(names)};
  for (const json& group : reservation.at("groups")) names.push_back("group " + group.get<std::string>());
  return join(names, ", ");
}

std::string repetitionOf(const json& reservation) {
  if (!reservation.at("weekly").get<bool>()) return "once";
  const json& last = reservation.at("last_start");
  return last.is_null() ? "weekly" : "weekly until " + reservedTime(last).substr(0, 10);
}

void printReservations(const json& reservations) {
  Table table({"NAME", "NODES", "FROM", "UNTIL", "REPEATS", "FOR"});
  for (const json& one : reservations) {
    table.add(
        {one.at("name").get<std::string>(), shortened(foldNodeList(one.at("nodes")), 40),
         Cell(reservedTime(one.at("start")), one.at("in_force").get<bool>() ? Colour::green : Colour::plain),
         reservedTime(one.at("end")), repetitionOf(one), holdersOf(one)});
  }
  print(table.size() > 0 ? table.text() : "No nodes are reserved.\n");
}

void printMade(const json& made) {
  constexpr std::size_t mostNamed = 10;
  printLine(printable(fmt::format("Reserved {} as {} for {}, from {} until {}, {}.",
                                  foldNodeList(made.at("nodes")), made.at("name").get<std::string>(),
                                  holdersOf(made), reservedTime(made.at("start")),
                                  reservedTime(made.at("end")), repetitionOf(made))));
  auto jobs = made.at("jobs_in_the_way").get<std::vector<std::string>>();
  if (jobs.empty()) return;
  const std::string count = counted(std::ssize(jobs), "running job");
  if (jobs.size() > mostNamed) {
    jobs.resize(mostNamed);
    jobs.emplace_back("...");
  }
  printWarning(
      fmt::format("{} may still be there then, and will not be stopped: {}", count, join(jobs, " ")));
}

// A bare date means all of that day.
Time lastStartIn(const std::string& text, Time start) {
  return parseMoment("--last", text.find(':') == std::string::npos ? text + " 23:59:59" : text, start);
}

}  // namespace

int reserve(CommandLine& line) {
  std::vector<std::string> nodes;
  std::vector<std::string> users;
  std::vector<std::string> groups;
  std::optional<std::string> name;
  std::optional<std::string> last;
  std::optional<std::string> cancel;
  WindowOptions window;
  bool all = false;
  bool weekly = false;
  bool asJson = false;
  line.argument("NODE", nodes,
                "names, or lists such as node[01-08]; without any, the reservations are listed");
  line.flag("--all", all, "every node");
  line.option("--users,--user", "NAMES", users, "for these users, such as ana,ben; @NAME is a Unix group");
  line.option("--groups,--group", "NAMES", groups, "for the jobs of these groups of pool.toml");
  line.option("--name", "NAME", name, "what `status` and `why` call it (default: r1, r2 and so on)");
  window.declare(line, "this or --for is needed");
  line.flag("--weekly", weekly, "again each week, at the same time of day");
  line.option("--last", "DATE", last, "with --weekly: not after that day");
  line.option("--cancel", "NAME", cancel, "end that reservation, with all its weeks");
  line.json(asJson);
  line.note(
      "The named users' jobs get the nodes without asking for them. Before the start, other jobs are put "
      "there "
      "only if they will have ended by then. Jobs that run already go on.");
  line.example("gangway reserve node[01-04] --users @hpc101 --at 'Tue 10:00' --for 2h --weekly",
               "for a course");
  line.example("gangway reserve --cancel r1", "give the nodes back to everyone");
  line.parse();

  const bool described = !users.empty() || !groups.empty() || name || last || weekly || window.anyGiven();
  if (cancel && (described || all || !nodes.empty()))
    throw UsageError("--cancel goes with nothing but --json");
  if (nodes.empty() && !all) {
    if (described) throw UsageError("name the nodes to reserve, or give --all");
    const json answer = cancel ? Client().post("/v1/nodes/unreserve", {{"name", *cancel}})
                               : Client().get("/v1/advance-reservations");
    if (asJson) {
      printJson(answer.at("reservations"));
    } else {
      cancel ? printLine(printable("Cancelled " + *cancel + "."))
             : printReservations(answer.at("reservations"));
    }
    return 0;
  }
  const Time now = currentTime();
  const Time start = window.start(now);
  const auto end = window.end(start);
  if (users.empty() && groups.empty())
    throw UsageError("say whom the nodes are for, with --users or --groups");
  if (!end) throw UsageError("say when the reservation ends, with --for or --until");
  if (last && !weekly) throw UsageError("--last goes with --weekly");
  json request{{"nodes", nodes},   {"all", all},       {"users", users},
               {"groups", groups}, {"weekly", weekly}, {"end", inSeconds(end->time_since_epoch())}};
  if (name) request["name"] = *name;
  if (start > now) request["start"] = inSeconds(start.time_since_epoch());
  if (last) request["last_start"] = unixSeconds(lastStartIn(*last, start));
  const json made = Client().post("/v1/nodes/reserve", request);
  asJson ? printJson(made) : printMade(made);
  return 0;
}

}  // namespace gangway::verbs
