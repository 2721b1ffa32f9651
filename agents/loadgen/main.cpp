// gangway-loadgen: measures a real negotiator under thousands of pretend agents (docs/performance.md).
#include <fmt/core.h>
#include <sys/resource.h>

#include <cstdio>
#include <nlohmann/json.hpp>

#include "agents/loadgen/trial.hpp"
#include "core/os/system.hpp"
#include "core/text/error.hpp"
#include "core/text/json_text.hpp"

namespace gangway::loadgen {
namespace {

void checkDescriptors(const Options& options) {
  constexpr std::int64_t spare = 100;
  raiseDescriptorLimit();
  const auto needed = static_cast<rlim_t>(options.nodes + options.submitHosts + spare);
  if (rlimit limit{}; ::getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < needed) {
    throw Error(fmt::format(
        "{} nodes need {} descriptors, and the hard limit is {}; raise it (ulimit -Hn), or lower --nodes",
        options.nodes, needed, limit.rlim_cur));
  }
}

void measure(const Options& options) {
  checkDescriptors(options);
  nlohmann::json phases = nlohmann::json::array();
  Trial(options, [&](const nlohmann::json& phase) {
    if (!options.json) fmt::print("{}{}", phases.empty() ? tableHeading() : "", tableRow(phase));
    std::fflush(stdout);
    phases.push_back(phase);
  }).run();
  if (options.json) {
    nlohmann::json all;
    all["phases"] = phases;
    return fmt::print("{}\n", jsonText(all, 1));
  }
  fmt::print("{}", tableLegend());
  for (const nlohmann::json& phase : phases) {
    if (!phase.contains("lost")) continue;
    fmt::print("\nOver the restart, {} jobs were lost and {} ran again.\n",
               phase.at("lost").get<std::int64_t>(), phase.at("repeated").get<std::int64_t>());
  }
}

}  // namespace
}  // namespace gangway::loadgen

int main(int argc, char** argv) {
  using gangway::loadgen::Options;
  int statusOfFailure = 2;
  try {
    const Options options = Options::parse({argv + 1, argv + argc});
    statusOfFailure = 1;
    if (options.help) {
      fmt::print("{}", gangway::loadgen::usage);
    } else {
      gangway::loadgen::measure(options);
    }
    return 0;
  } catch (const std::exception& failure) {
    fmt::print(stderr, "gangway-loadgen: {}\n", failure.what());
    return statusOfFailure;
  }
}
