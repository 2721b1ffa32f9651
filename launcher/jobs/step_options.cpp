#include "launcher/jobs/step_options.hpp"

#include <fmt/core.h>

#include <utility>

#include "core/text/node_list.hpp"

namespace gangway {

StepOptions::StepOptions(CommandLine& line) {
  line.option("--on", "NODES", nodeList_, "for a step: which of the job's nodes, such as n1 or n[2-4]");
  line.flag("--overlap", overlap_, "for a step: share cores with other steps instead of waiting");
  line.flag("--new-job", newJob_, "queue a job, even from a batch script");
  line.misnomer("--nodelist", "--on");
}

bool StepOptions::wanted(bool detached) const {
  const bool step = insideAllocation() && !newJob_ && !detached;
  if (!step && (nodeList_ || overlap_)) {
    throw UsageError(
        "--on and --overlap are for a step, under \"gangway batch\"; choose a job's nodes with --constraint");
  }
  return step;
}

steps::StepRequest StepOptions::requestFor(const submit::JobSpec& job, Mapping mapping) const {
  for (const auto& [given, option] : {std::pair(job.constraint.has_value(), "--constraint"),
                                      {job.queue.has_value(), "--queue"},
                                      {job.group.has_value(), "--group"},
                                      {job.container.has_value(), "--container"},
                                      {!job.files.empty(), "--send"},
                                      {!job.after.empty(), "--after"},
                                      {!job.longRun.commands().empty(), "an option for warnings or mail"}}) {
    if (given) {
      throw UsageError(fmt::format(
          "{} is for a job, and in a batch script this starts a step; leave it out, or add --new-job",
          option));
    }
  }
  return {.command = job.command,
          .name = job.name.value_or(""),
          .ranks = job.slots,
          .nodes = job.nodes,
          .ranksPerNode = job.slotsPerNode,
          .cpus = job.cpus,
          .gpus = job.gpus,
          .memory = job.memory,
          .nodeList = nodeList_ ? expandNodeList(*nodeList_) : std::vector<std::string>(),
          .mapping = mapping,
          .overlap = overlap_,
          .timeLimit = job.timeLimit};
}

}  // namespace gangway
