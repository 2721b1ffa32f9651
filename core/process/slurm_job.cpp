#include "core/process/slurm_job.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text/node_list.hpp"
#include "core/text/strings.hpp"

namespace gangway {

std::string slurmCounts(const std::vector<std::uint32_t>& counts) {
  std::vector<std::string> runs;
  for (auto first = counts.begin(); first != counts.end();) {
    const auto end = std::find_if(first, counts.end(), [&](std::uint32_t count) { return count != *first; });
    runs.push_back(end - first > 1 ? fmt::format("{}(x{})", *first, end - first) : std::to_string(*first));
    first = end;
  }
  return join(runs, ",");
}

std::string slurmNodeList(const std::vector<std::string>& nodes) {
  std::vector<std::string> runs;
  for (auto first = nodes.begin(); first != nodes.end();) {
    const auto end = std::is_sorted_until(first, nodes.end(), nodeNameLess);
    runs.push_back(foldNodeList({first, end}));
    first = end;
  }
  return join(runs, ",");
}

void describeSlurmTasks(Environment& environment, const std::vector<std::string>& nodes,
                        const std::vector<std::uint32_t>& nodeOfTask, bool step) {
  std::vector<std::uint32_t> tasks(nodes.size());
  for (const std::uint32_t node : nodeOfTask) ++tasks.at(node);
  const std::string list = slurmNodeList(nodes);
  const std::string count = std::to_string(nodes.size());
  environment.set("SLURM_NNODES", count);
  environment.set("SLURM_TASKS_PER_NODE", slurmCounts(tasks));
  environment.set(step ? "SLURM_STEP_NODELIST" : "SLURM_JOB_NODELIST", list);
  environment.set(step ? "SLURM_STEP_NUM_NODES" : "SLURM_JOB_NUM_NODES", count);
  if (!step) return environment.set("SLURM_NODELIST", list);
  environment.set("SLURM_STEP_TASKS_PER_NODE", slurmCounts(tasks));
  for (const char* name : {"SLURM_NTASKS", "SLURM_NPROCS", "SLURM_STEP_NUM_TASKS"})
    environment.set(name, std::to_string(nodeOfTask.size()));
}

}  // namespace gangway
