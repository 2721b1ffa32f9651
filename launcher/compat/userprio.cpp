// condor_userprio.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "core/classad/json.hpp"
#include "launcher/client/client.hpp"
#include "launcher/compat/ad_printer.hpp"
#include "launcher/compat/tools.hpp"
#include "launcher/frame/command_line.hpp"
#include "launcher/jobs/wording.hpp"

namespace gangway::compat {
namespace {

void editUser(const nlohmann::json& change, const std::string& done) {
  Client().post("/v1/users/edit", change);
  printLine(printable(done));
}

void printPriorities(const std::vector<classad::Ad>& users) {
  printLine("                     Effective   Priority   Wghted Total Usage");
  printLine("User Name             Priority    Factor    In Use (wghted-hrs)");
  const std::string rule = "------------------- ------------ --------- ------ ------------";
  printLine(rule);
  for (const classad::Ad& user : users) {
    const auto figure = [&](std::string_view attribute) { return user.get(attribute).number().value_or(0); };
    printLine(
        printable(fmt::format("{:19} {:12.2f} {:9.2f} {:6.0f} {:12.2f}", textOf(user, "Name"),
                              figure("Priority"), figure("PriorityFactor"), figure("WeightedResourcesUsed"),
                              figure("WeightedAccumulatedUsage") / 3600)));
  }
  printLine(fmt::format("{}\nNumber of users: {}", rule, users.size()));
}

}  // namespace

int userprio(Flags& flags) {
  AdPrinter printer;
  while (!flags.done()) {
    if (flags.flag("setfactor", 4)) {
      const std::string user = flags.value();
      const auto factor = classad::Ad().evaluate(classad::Expr::parse(flags.expression())).number();
      if (!factor) throw UsageError("-setfactor needs a user and a number, such as 2 or 0.5");
      editUser({{"user", user}, {"factor", *factor}},
               fmt::format("The priority factor of {} was set to {:f}", user, *factor));
      return 0;
    }
    if (flags.flag("resetusage", 6)) {
      const std::string user = flags.value();
      editUser({{"user", user}, {"reset_usage", true}}, "The accumulated usage of " + user + " was reset");
      return 0;
    }
    // The one table already shows every user.
    const bool asksForMore = flags.flag("allusers", 3) || flags.flag("most", 2) || flags.flag("usage", 1) ||
                             flags.flag("priority", 2);
    if (!asksForMore && !printer.takeFlag(flags)) flags.other();
  }
  const nlohmann::json answer = Client().get("/v1/users");
  std::vector<classad::Ad> users;
  for (const nlohmann::json& user : answer.at("users")) users.push_back(classad::adFromJson(user));
  if (!printer.chosen()) {
    printPriorities(users);
    return 0;
  }
  for (const classad::Ad& user : users) printer.add(user);
  printer.finish();
  return 0;
}

}  // namespace gangway::compat
