// fault-simulation: runs seeds of the fault simulation, or replays one.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "core/text/error.hpp"
#include "core/text/strings.hpp"
#include "tests/simulation/storm.hpp"

namespace gangway::simulation {
namespace {

constexpr const char* usage = R"(usage: fault-simulation [--first SEED] [--seeds COUNT] [--plant BUG]
       fault-simulation --replay SEED [--plant BUG]

Prints each seed that breaks a promise, and then the totals as JSON. --replay prints all that happens.
)";

Bug bugNamed(const std::string& name) {
  const auto found = std::ranges::find(bugs, name, &NamedBug::name);
  if (found != bugs.end()) return found->bug;
  std::string known;
  for (const NamedBug& bug : bugs) known += fmt::format(" {}", bug.name);
  throw Error(fmt::format("there is no bug \"{}\"; there are:{}", name, known));
}

int run(const std::vector<std::string>& words) {
  std::map<std::string, std::uint64_t> numbers{{"--first", 0}, {"--seeds", 1000}};
  Bug bug = Bug::none;
  std::string planted;
  for (std::size_t at = 0; at < words.size(); at += 2) {
    const std::string value = at + 1 < words.size() ? words[at + 1] : "";
    if (words[at] == "--plant") {
      bug = bugNamed(value);
      planted = " --plant " + value;
    } else if ((numbers.contains(words[at]) || words[at] == "--replay") && parseInteger(value) >= 0) {
      numbers[words[at]] = static_cast<std::uint64_t>(*parseInteger(value));
    } else {
      throw Error(fmt::format("cannot use \"{} {}\"\n{}", words[at], value, usage));
    }
  }
  if (numbers.contains("--replay")) {
    const Outcome outcome = runSeed(numbers["--replay"], bug, true);
    fmt::print("{}", outcome.trace);
    return outcome.failure.empty() ? 0 : 1;
  }
  Outcome total;
  std::uint64_t failures = 0;
  for (std::uint64_t seed = numbers["--first"]; seed < numbers["--first"] + numbers["--seeds"]; ++seed) {
    const Outcome outcome = runSeed(seed, bug);
    total.steps += outcome.steps;
    total.faults += outcome.faults;
    total.jobs += outcome.jobs;
    total.starts += outcome.starts;
    total.thaws += outcome.thaws;
    if (outcome.failure.empty()) continue;
    ++failures;
    fmt::print("seed {0}: {1}; see fault-simulation --replay {0}{2}\n", seed, outcome.failure, planted);
  }
  fmt::print(
      R"({{"seeds": {}, "failures": {}, "steps": {}, "faults": {}, "jobs": {}, "starts": {}, "thaws": {}}})"
      "\n",
      numbers["--seeds"], failures, total.steps, total.faults, total.jobs, total.starts, total.thaws);
  return failures == 0 ? 0 : 1;
}

}  // namespace
}  // namespace gangway::simulation

int main(int argc, char** argv) {
  try {
    return gangway::simulation::run({argv + 1, argv + argc});
  } catch (const gangway::Error& failure) {
    fmt::print(stderr, "fault-simulation: {}\n", failure.what());
    return 2;
  }
}
