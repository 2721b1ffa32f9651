#include "launcher/jobs/attempts.hpp"

#include <fmt/core.h>

#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "core/attributes/job_record.hpp"
#include "core/text/quantities.hpp"
#include "launcher/display/json_output.hpp"
#include "launcher/display/table.hpp"
#include "launcher/jobs/wording.hpp"

namespace gangway {
namespace {

using nlohmann::json;

Cell endOfAttempt(const json& attempt) {
  const std::string outcome = attempt.at("outcome");
  if (outcome == "signalled")
    return {fmt::format("signal {}", attempt.at("exit_signal").get<int>()), Colour::red};
  if (outcome != "exited") return {outcome, outcome == "faulted" ? Colour::red : Colour::plain};
  return fmt::format("exit {}", attempt.at("exit_code").get<int>());
}

std::vector<Cell> rowOfAttempt(const json& attempt) {
  const json& granted = attempt.at("granted");
  const json used = attempt.at("used").is_null() ? json::object() : attempt.at("used");
  const double seconds = used.value("run_seconds", 0.0);
  const double cpuSeconds = used.value("user_cpu_seconds", 0.0) + used.value("system_cpu_seconds", 0.0);
  const auto size = [](std::int64_t mib) { return mib > 0 ? formatSize(MiB{mib}) : "-"; };
  return {
      attempt.at("job").get<std::string>(),
      attempt.at("attempt").dump(),
      endOfAttempt(attempt),
      formatTime(Time(durationOfSeconds(attempt.at("started")))).substr(5),
      seconds > 0 ? formatDuration(durationOfSeconds(seconds)) : "-",
      fmt::format("{} / {}", seconds > 0 ? fmt::format("{:.1f}", cpuSeconds / seconds) : "-",
                  granted.at("cpus").dump()),
      fmt::format("{} / {}", size(used.value("peak_memory", std::int64_t{0})), size(granted.at("memory"))),
      attempt.at("nodes").get<std::string>(),
      attempt.value("reason", "")};
}

void forEachAttempt(const Client& client, JobId job, const std::function<void(const json&)>& visit) {
  for (std::map<std::string, std::string> query;;) {
    json page = client.get(fmt::format("/v1/jobs/{}/attempts", job.text()), query);
    for (json& attempt : page.at("attempts")) {
      attempt["job"] = job.text();
      visit(attempt);
    }
    if (page.at("next").is_null()) return;
    query["after"] = page.at("next").get<std::string>();
  }
}

}  // namespace

void printAttempts(const Client& client, JobQuery query, bool asJson) {
  query.attributes = {attr::clusterId, attr::procId};
  query.selection.constraint =
      fmt::format("NumShadowStarts > 0 && ({})",
                  classad::Expr::parse(query.selection.constraint.value_or("true")).text());
  // A job may end between the two listings.
  std::set<JobId> jobs;
  for (const bool history : {false, true}) {
    query.history = history;
    if (history || !query.selection.ids.empty())
      forEachJob(client, query, [&](const classad::Ad& job) { jobs.insert(idOf(job)); });
  }

  JsonArrayPrinter printer;
  Table table({"ID",
               {"TRY", Align::right},
               "RESULT",
               "STARTED",
               {"TIME", Align::right},
               {"CPU USED/GRANTED", Align::right},
               {"MEMORY USED/GRANTED", Align::right},
               "NODES",
               "REASON"});
  for (const JobId job : jobs)
    forEachAttempt(client, job, [&](const json& attempt) {
      asJson ? printer.add(attempt) : table.add(rowOfAttempt(attempt));
    });
  if (asJson) return printer.close();
  print(table.size() > 0 ? table.text() : "No job that matches has had an attempt.\n");
}

}  // namespace gangway
