// gangway-simulate: what `gangway simulate` runs, so that the command itself need not link the policy.
//
// Its one argument is a JSON object with "trace" and any of "config", "policy", "nodes", "cpus", "memory"
// (MiB), "limits" (percent), "keep_unlimited" and "schedule". It prints the summary, or {"error": message}
// with status 1.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "core/os/files.hpp"
#include "core/text/error.hpp"
#include "core/text/json_text.hpp"
#include "negotiator/sim/summary.hpp"

namespace gangway::sim {
namespace {

using nlohmann::json;

std::optional<std::int64_t> countIn(const json& request, const char* name) {
  if (!request.contains(name)) return std::nullopt;
  const auto count = request.at(name).get<std::int64_t>();
  if (count <= 0) throw Error(fmt::format("--{} must be above 0", name));
  return count;
}

json simulate(const json& request) {
  Setup setup{.nodes = countIn(request, "nodes"),
              .cpus = countIn(request, "cpus"),
              .limitsDeclared = request.value("limits", 100),
              .keepUnlimited = request.value("keep_unlimited", false)};
  if (const auto memory = countIn(request, "memory")) setup.memory = MiB{*memory};
  if (const std::string path = request.value("config", ""); !path.empty()) {
    setup.config = parsePoolConfig(readFile(path, maxConfigBytes), path);
  }
  if (request.contains("policy"))
    setup.config.scheduling.policy = parsePolicyKind(request.at("policy").get<std::string>());
  const Replay result = replay(readTrace(request.at("trace").get<std::string>()), setup);
  json summary = summaryOf(result);
  if (request.value("schedule", false)) summary["schedule"] = scheduleOf(result);
  return summary;
}

}  // namespace
}  // namespace gangway::sim

int main(int argc, char** argv) {
  using nlohmann::json;
  const json request = argc == 2 ? json::parse(argv[1], nullptr, false) : json();
  if (!request.is_object()) {
    fmt::print(stderr,
               "gangway-simulate is a part of \"gangway simulate\"; see \"gangway simulate --help\"\n");
    return 2;
  }
  json answer;
  try {
    answer = gangway::sim::simulate(request);
  } catch (const std::exception& error) {
    answer = {{"error", error.what()}};
  }
  fmt::print("{}\n", gangway::jsonText(answer));
  return answer.contains("error") ? 1 : 0;
}
