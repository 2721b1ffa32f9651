// gangway usage: who held how much of the pool in a period, and how well they used it.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "core/os/system.hpp"
#include "core/text/strings.hpp"
#include "launcher/client/client.hpp"
#include "launcher/commands/verbs.hpp"
#include "launcher/display/json_output.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/jobs/period.hpp"
#include "launcher/page/page.hpp"
#include "launcher/usage/report.hpp"

namespace gangway::verbs {

int usage(CommandLine& line) {
  std::optional<std::string> chosen;
  std::optional<std::string> html;
  bool csv = false;
  bool asJson = false;
  PeriodOptions times(line);
  line.option("--by", "user|group|queue", chosen, "what to give a row for (default: user)");
  line.flag("--csv", csv, "print the rows as CSV");
  line.option("--html", "FILE", html, "also write a page with a chart");
  line.json(asJson);
  line.note(
      "Without --since it covers all that the pool has run. Every attempt counts by what it held, also one "
      "that failed or still runs, and only for its part within the period. CPU USED and MEMORY USED are "
      "shares "
      "of what was held; memory counts at its peak.");
  line.example("gangway usage --since 2030-03 --until 2030-04 --by group",
               "each group's hours in that March");
  line.example("gangway usage --since 7d --html week.html", "the last week, also as a page");
  line.parse();
  const std::string by = lowerCase(chosen.value_or("user"));
  if (by != "user" && by != "group" && by != "queue")
    throw UsageError(
        fmt::format("--by: \"{:.100}\" is none of user, group and queue; give one of them", *chosen));
  if (int{csv} + int{asJson} + int{html == "-"} > 1)
    throw UsageError("only one of --csv, --json and --html - can print; leave the others out");

  const auto [since, until] = times.period();
  std::map<std::string, std::string> query{{"by", by}};
  if (since) query["since"] = std::to_string(unixSeconds(*since));
  if (until) query["until"] = std::to_string(unixSeconds(*until));
  const nlohmann::json report = Client().get("/v1/usage", query, Retries::brief);
  for (const auto& [name, asked] : {std::pair{"since", since}, {"until", until}}) {
    const Time given(std::chrono::seconds(report.at(name).get<std::int64_t>()));
    if (asked && *asked < currentTime() && unixSeconds(*asked) != unixSeconds(given))
      printNote(
          fmt::format("the sums of that time are coarser, so --{} is taken as {}", name, formatTime(given)));
  }
  if (asJson) {
    printJson(report.at("rows"));
  } else if (csv) {
    print(usage::reportCsv(report));
  } else if (html != "-") {
    print(usage::reportText(report, by));
  }
  if (html) saveReport(*html, usage::reportPage(report, by));
  return 0;
}

}  // namespace gangway::verbs
