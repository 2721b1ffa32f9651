// gangway userprio: each user's fair-share standing, and an admin's changes to it.
#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "launcher/client/client.hpp"
#include "launcher/commands/verbs.hpp"
#include "launcher/display/json_output.hpp"
#include "launcher/display/table.hpp"

namespace gangway::verbs {
namespace {

using nlohmann::json;

json factorOf(const std::string& text) {
  if (text == "default") return nullptr;
  double factor = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), factor);
  if (error != std::errc{} || end != text.data() + text.size() || !std::isfinite(factor)) {
    throw UsageError(
        fmt::format(R"(--factor: "{}" is not a number; write one such as 2 or 0.5, or "default")", text));
  }
  return factor;
}

void printStandings(const json& users) {
  Table table({"USER",
               "GROUP",
               {"PRIORITY", Align::right},
               {"REAL", Align::right},
               {"FACTOR", Align::right},
               {"SHARE", Align::right},
               {"HOLDS", Align::right},
               {"RUNNING", Align::right},
               {"IDLE", Align::right},
               {"USED HOURS", Align::right}});
  for (const json& user : users) {
    const auto value = [&user](const char* field) { return user.at(field).get<double>(); };
    const std::string group = user.at("AccountingGroup");
    table.add({user.at("Name").get<std::string>(), group.empty() ? "-" : group,
               fmt::format("{:.2f}", value("Priority")), fmt::format("{:.2f}", value("RealPriority")),
               fmt::format("{:g}", value("PriorityFactor")),
               value("Share") > 0 ? fmt::format("{:.0f}%", 100 * value("Share")) : "-",
               fmt::format("{:.1f}", value("WeightedResourcesUsed")), user.at("RunningJobs").dump(),
               user.at("IdleJobs").dump(), fmt::format("{:.2f}", value("WeightedAccumulatedUsage") / 3600)});
  }
  print(table.size() > 0 ? table.text() : "No one has used the pool yet.\n");
}

}  // namespace

int userprio(CommandLine& line) {
  std::optional<std::string> user;
  std::optional<std::string> factor;
  bool resetUsage = false;
  bool asJson = false;
  line.argument("USER", user, "only this user");
  line.option("--factor,--setfactor,--set-factor", "NUMBER", factor,
              "admins: set the user's factor, or go back to the \"default\"");
  line.flag("--reset-usage", resetUsage, "admins: forget the user's past usage");
  line.json(asJson);
  line.note(
      "PRIORITY is REAL times FACTOR, and lower is better: shares are inversely proportional to it. REAL is "
      "0.5 plus the user's average holding, which decays with a half-life. HOLDS and USED HOURS count each "
      "job's dominant resource, in CPUs' worth.");
  line.example("gangway userprio ana --factor 2", "give ana half the share of a user with the same usage");
  line.parse();
  if ((factor || resetUsage) && !user) throw UsageError("name the user whose standing is to change");

  json change{{"user", user.value_or("")}};
  if (factor) change["factor"] = factorOf(*factor);
  if (resetUsage) change["reset_usage"] = true;
  const json answer =
      factor || resetUsage ? Client().post("/v1/users/edit", change) : Client().get("/v1/users");
  json users = json::array();
  for (const json& one : answer.at("users")) {
    if (!user || one.at("Name") == *user) users.push_back(one);
  }
  if (asJson) {
    printJson(users);
  } else if (user && users.empty()) {
    printLine(printable(*user) + " has used nothing, and has no factor of their own.");
  } else {
    printStandings(users);
  }
  return 0;
}

}  // namespace gangway::verbs
