// gangway admin bar and unbar: users who may start no jobs.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "core/text/strings.hpp"
#include "launcher/client/client.hpp"
#include "launcher/commands/verbs.hpp"
#include "launcher/display/json_output.hpp"
#include "launcher/display/table.hpp"

namespace gangway::verbs {
namespace {

void printBars(const nlohmann::json& bars) {
  Table table({"USER", {"JOBS", Align::right}, {"RUNNING", Align::right}, "REASON"});
  for (const nlohmann::json& bar : bars) {
    table.add({bar.at("user").get<std::string>(), bar.at("jobs").dump(), bar.at("running").dump(),
               bar.at("reason").get<std::string>()});
  }
  print(table.size() > 0 ? table.text() : "No one is barred.\n");
}

void printBarred(const std::string& user, const nlohmann::json& bars) {
  printLine(printable(
      fmt::format("Barred {}: their submits are refused, and their waiting jobs do not start.", user)));
  for (const nlohmann::json& bar : bars) {
    if (bar.at("user") != user || bar.at("running") == 0) continue;
    printLine(printable(fmt::format("They have {} running; \"gangway hold --user {}\" stops that too.",
                                    counted(bar.at("running"), "job"), user)));
  }
}

}  // namespace

int adminBar(CommandLine& line) {
  std::optional<std::string> user;
  std::optional<std::string> reason;
  bool asJson = false;
  line.argument("USER", user, "without one, the barred users are listed");
  line.option("--reason", "TEXT", reason, "shown to the user, and by `why`");
  line.json(asJson);
  line.note("A barred user cannot submit, and their waiting jobs do not start. Running jobs go on.");
  line.example("gangway admin bar ana --reason 'fills /scratch'", "until \"gangway admin unbar ana\"");
  line.parse();
  if (reason && !user) throw UsageError("name the user to bar");
  const nlohmann::json answer =
      user ? Client().post("/v1/users/bar", {{"user", *user}, {"reason", reason.value_or("")}})
           : Client().get("/v1/bars");
  if (asJson) {
    printJson(answer.at("bars"));
  } else {
    user ? printBarred(*user, answer.at("bars")) : printBars(answer.at("bars"));
  }
  return 0;
}

int adminUnbar(CommandLine& line) {
  std::string user;
  line.argument("USER", user, "a user whom \"gangway admin bar\" lists");
  line.example("gangway admin unbar ana", "her waiting jobs start again");
  line.parse();
  Client().post("/v1/users/unbar", {{"user", user}});
  printLine(printable(user + " is no longer barred."));
  return 0;
}

}  // namespace gangway::verbs
