#include "mpi/steps/rank_binding.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "core/process/environment.hpp"
#include "core/text/strings.hpp"

namespace gangway::mpi {
namespace {

// "0-2,5"
std::string foldedNumbers(const std::set<std::uint32_t>& numbers) {
  std::vector<std::string> runs;
  for (auto at = numbers.begin(); at != numbers.end();) {
    const std::uint32_t first = *at;
    std::uint32_t last = first;
    for (++at; at != numbers.end() && *at == last + 1; ++at) last = *at;
    runs.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
  }
  return join(runs, ",");
}

}  // namespace

Indexes boundThreads(const NodeShare& share, const Indexes& own, const Indexes& all, Mapping::Bind bind) {
  std::set<std::uint32_t> threads;
  for (const std::uint32_t cpu : bind == Mapping::Bind::none ? all : own) {
    const Indexes& its = share.cpus.at(cpu).threads;
    threads.insert(its.begin(), bind == Mapping::Bind::threads && !its.empty() ? its.begin() + 1 : its.end());
  }
  return {threads.begin(), threads.end()};
}

std::vector<std::string> variablesOfGpus(const NodeShare& share, const Indexes& gpus) {
  Environment variables(share.withoutGpus);
  std::map<std::string, std::vector<std::string>> lists;
  for (const std::uint32_t gpu : gpus) {
    for (const std::string& entry : share.gpus.at(gpu).variables) {
      const std::string name = entry.substr(0, entry.find('='));
      const std::string value = entry.substr(name.size() + 1);
      if (variables.find(name) != value) lists[name].push_back(value);
    }
  }
  for (auto& [name, values] : lists) {
    // AMD's lists count within what another has left, so each GPU alone is 0.
    if (values.size() > 1 && values[0] == values[1]) {
      for (std::size_t index = 0; index < values.size(); ++index) values[index] = std::to_string(index);
    }
    variables.set(name, join(values, ","));
  }
  return variables.entries();
}

std::string mapLine(std::uint32_t rank, const std::string& node, const NodeShare& share, const Indexes& cpus,
                    const Indexes& gpus, const Indexes& threads) {
  const auto listed = [&](std::uint32_t CpuShare::* member) {
    std::set<std::uint32_t> numbers;
    for (const std::uint32_t cpu : cpus) numbers.insert(share.cpus.at(cpu).*member);
    return foldedNumbers(numbers);
  };
  std::string line = fmt::format(
      "rank {}: node {}, cores {}, socket {}, numa {}, {}", rank, node, listed(&CpuShare::number),
      listed(&CpuShare::package), listed(&CpuShare::numa),
      threads.empty() ? "not bound" : "threads " + foldedNumbers({threads.begin(), threads.end()}));
  for (const char* before = ", gpus "; const std::uint32_t gpu : gpus) {
    line += before + share.gpus.at(gpu).name;
    before = ",";
  }
  return line + "\n";
}

}  // namespace gangway::mpi
