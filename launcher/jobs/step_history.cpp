#include "launcher/jobs/step_history.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "core/attributes/job_record.hpp"
#include "core/classad/json.hpp"
#include "core/model/step_json.hpp"
#include "launcher/display/json_output.hpp"
#include "launcher/display/table.hpp"
#include "launcher/jobs/wording.hpp"

namespace gangway {
namespace {

Cell resultOfStep(const StepRecord& step) {
  const Colour colour = step.failed > 0 ? Colour::red : Colour::plain;
  if (step.count == 1) return {fmt::format("exit {}", step.status), colour};
  return {fmt::format("{} steps, {} failed", step.count, step.failed), colour};
}

std::vector<Cell> rowOfStep(JobId job, const StepRecord& step) {
  const double seconds = inSeconds(step.runTime);
  const double busy = inSeconds(step.usage.userCpu + step.usage.systemCpu);
  return {job.text(),
          step.count == 1 ? std::to_string(step.first) : fmt::format("{}-{}", step.first, step.last),
          resultOfStep(step),
          formatTime(step.started).substr(5),
          formatDuration(step.runTime),
          std::to_string(step.ranks),
          fmt::format("{} / {}", seconds > 0 ? fmt::format("{:.1f}", busy / seconds) : "-", step.cpus),
          step.usage.peakMemory > MiB{} ? formatSize(step.usage.peakMemory) : "-",
          step.nodes,
          step.name};
}

}  // namespace

void printSteps(const Client& client, JobQuery query, bool asJson) {
  query.attributes = {attr::clusterId, attr::procId, attr::steps};
  JsonArrayPrinter printer;
  Table table({"ID",
               {"STEP", Align::right},
               "RESULT",
               "STARTED",
               {"TIME", Align::right},
               {"RANKS", Align::right},
               {"CPU USED/GRANTED", Align::right},
               {"MEMORY", Align::right},
               "NODES",
               "NAME"});
  forEachJob(client, query, [&](const classad::Ad& job) {
    const classad::Expr* steps = job.find(attr::steps);
    nlohmann::json list = steps != nullptr ? classad::toJson(*steps) : nlohmann::json();
    if (!list.is_array()) return;
    for (const StepRecord& step : stepsFromJson(list)) table.add(rowOfStep(idOf(job), step));
    if (!asJson) return;
    for (nlohmann::json& step : list) {
      step["job"] = idOf(job).text();
      printer.add(step);
    }
  });
  if (asJson) return printer.close();
  print(table.size() > 0 ? table.text() : "No ended job that matches has run a step.\n");
}

}  // namespace gangway
