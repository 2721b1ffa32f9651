#include "core/model/step_json.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

namespace gangway {

nlohmann::json stepsToJson(const std::vector<StepRecord>& steps) {
  nlohmann::json list = nlohmann::json::array();
  for (const StepRecord& step : steps) {
    list.push_back({{"step", step.first},
                    {"last_step", step.last},
                    {"count", step.count},
                    {"failed", step.failed},
                    {"name", step.name},
                    {"ranks", step.ranks},
                    {"cpus", step.cpus},
                    {"nodes", step.nodes},
                    {"exit_code", step.status},
                    {"started", inSeconds(step.started.time_since_epoch())},
                    {"run_seconds", inSeconds(step.runTime)},
                    {"user_cpu_seconds", inSeconds(step.usage.userCpu)},
                    {"system_cpu_seconds", inSeconds(step.usage.systemCpu)},
                    {"peak_memory", step.usage.peakMemory.count}});
  }
  return list;
}

std::vector<StepRecord> stepsFromJson(const nlohmann::json& list) {
  std::vector<StepRecord> steps;
  for (const nlohmann::json& step : list) {
    const auto time = [&step](const char* field) {
      return Duration(std::llround(step.at(field).get<double>() * 1000));
    };
    steps.push_back(
        {.first = step.at("step"),
         .last = step.at("last_step"),
         .count = step.at("count"),
         .failed = step.at("failed"),
         .name = step.at("name"),
         .ranks = step.at("ranks"),
         .cpus = step.at("cpus"),
         .nodes = step.at("nodes"),
         .status = step.at("exit_code"),
         .started = Time(time("started")),
         .runTime = time("run_seconds"),
         .usage = {time("user_cpu_seconds"), time("system_cpu_seconds"), MiB{step.at("peak_memory")}}});
  }
  return steps;
}

}  // namespace gangway
