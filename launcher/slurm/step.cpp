#include "launcher/slurm/step.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <utility>

#include "core/classad/ad.hpp"
#include "core/os/files.hpp"
#include "core/os/system.hpp"
#include "core/process/environment.hpp"
#include "core/text/node_list.hpp"
#include "core/text/strings.hpp"
#include "launcher/jobs/command_job.hpp"
#include "launcher/jobs/step.hpp"
#include "launcher/sbatch/file_patterns.hpp"
#include "launcher/sbatch/gpu_binding.hpp"
#include "launcher/sbatch/job_ids.hpp"
#include "launcher/sbatch/limits.hpp"
#include "launcher/sbatch/placement.hpp"
#include "launcher/sbatch/resources.hpp"
#include "launcher/sbatch/values.hpp"
#include "launcher/sbatch/variables.hpp"
#include "launcher/slurm/multi_prog.hpp"
#include "launcher/slurm/tools.hpp"

namespace gangway::slurm {
namespace {

std::optional<std::int64_t> countInVariable(const char* name) {
  return parseInteger(ownVariable(name));
}

// The option, or else what stands in for it in the environment.
std::optional<Option> optionOrVariable(const Options& options, const char* name, const char* variable) {
  if (const Option* option = options.find(name)) return *option;
  const std::string value = ownVariable(variable);
  return value.empty() ? std::nullopt : std::optional(Option{name, value, fmt::format("${}: ", variable)});
}

// What the options leave open is as in the job, whose variables say it.
void chooseTasks(const Options& options, steps::StepRequest& step) {
  const std::vector<std::string> jobNodes = expandNodeList(ownVariable("SLURM_JOB_NODELIST"));
  step.nodeList = nodesNamed(options);
  step.excludedNodes = nodesExcluded(options);
  step.ranks = options.count("ntasks");
  if (const Option* nodes = options.find("nodes")) step.nodes = nodeRangeOf(*nodes).least;
  if (const Option* relative = options.find("relative")) {
    const auto first = jobNodes.begin() + relative->count(0, std::ssize(jobNodes) - 1);
    step.nodeList.assign(
        first, first + std::min(step.nodes.value_or(jobNodes.end() - first), jobNodes.end() - first));
  }
  const auto perNode = options.count("ntasks-per-node");
  const std::int64_t usable = step.nodeList.empty() ? std::ssize(jobNodes) - std::ssize(step.excludedNodes)
                                                    : std::ssize(step.nodeList);
  // In an allocation that is not Slurm's, the step has Gangway's defaults.
  if (usable <= 0) {
    step.ranksPerNode = perNode;
    return;
  }
  const std::int64_t nodes = step.nodes.value_or(usable);
  const auto jobPerNode = countInVariable("SLURM_NTASKS_PER_NODE");
  if (!step.ranks && perNode) step.ranks = nodes * *perNode;
  if (!step.ranks && jobPerNode && nodes < std::ssize(jobNodes)) step.ranks = nodes * *jobPerNode;
  if (!step.ranks) step.ranks = countInVariable("SLURM_NTASKS").value_or(nodes);
  if (perNode && !step.nodes) {
    step.ranksPerNode = perNode;
  } else if (step.nodes || !step.nodeList.empty() ||
             (*step.ranks >= nodes && options.lastOf({"exact", "exclusive"}) == nullptr)) {
    step.nodes = std::min(nodes, *step.ranks);
  }
}

void chooseResources(const Options& options, steps::StepRequest& step) {
  step.cpus = options.count("cpus-per-task");
  if (!step.cpus) step.cpus = countInVariable("SRUN_CPUS_PER_TASK");
  step.overlap = options.lastOf({"overlap", "overcommit", "external-launcher"}) != nullptr ||
                 ownVariable("SLURM_OVERLAP") == "1";

  // Only a task that asks for GPUs of its own is kept from the others of its node.
  const auto inAll = gpusIn(options, "gpus");
  const auto perNode = gpusIn(options, "gpus-per-node");
  const std::int64_t tasks = step.ranks.value_or(1);
  if (const auto perTask = gpusIn(options, "gpus-per-task")) {
    step.gpus = perTask->count;
  } else if (equalIgnoringCase(options.text("gres").value_or(""), "none") ||
             (perNode && perNode->count == 0)) {
    step.gpus = 0;
  } else if (inAll && tasks == 1) {
    step.gpus = inAll->count;
  } else if (perNode && tasks == step.nodes.value_or(1)) {
    step.gpus = perNode->count;
  } else {
    step.shareGpus =
        ownVariable("SLURM_GPUS_PER_TASK").empty() && ownVariable("SLURM_NTASKS_PER_GPU").empty();
  }
  if (const auto option = optionOrVariable(options, "gpu-bind", "SLURM_GPU_BIND")) {
    const auto binding = gpuBindingOf(*option);
    if (binding && binding->kind == steps::GpuBinding::Kind::none && step.gpus != 0) step.shareGpus = true;
    // Slurm does not bind a lone task.
    if (binding && step.ranks != 1 && step.gpus != 0) step.gpuBinding = *binding;
  }
  if (step.shareGpus) step.gpus.reset();
}

StepStreams::FileOfRank fileOfTask(const Option* pattern) {
  if (pattern == nullptr || equalIgnoringCase(pattern->value, "all")) return {};
  if (parseInteger(pattern->value))
    pattern->refuse("Gangway does not show one task alone; use a name with %t");
  auto file = [option = *pattern](std::uint32_t step, std::uint32_t task, std::uint32_t node,
                                  const std::string& nodeName) -> std::string {
    if (equalIgnoringCase(option.value, "none")) return "/dev/null";
    return expandPattern(option, [&](char letter, std::size_t width) -> std::optional<std::string> {
      const auto variable = [&](const char* name, const std::string& otherwise) {
        return padded(ownVariable(name).empty() ? otherwise : ownVariable(name), width);
      };
      const std::string job = ownVariable("SLURM_JOB_ID");
      if (letter == 'j') return padded(job, width);
      if (letter == 'J') return fmt::format("{}.{}", padded(job, width), step - 1);
      if (letter == 'A') return variable("SLURM_ARRAY_JOB_ID", job);
      if (letter == 'a') return variable("SLURM_ARRAY_TASK_ID", noArrayIndex);
      if (letter == 'r') return variable("SLURM_RESTART_COUNT", "0");
      if (letter == 's') return padded(std::to_string(step - 1), width);
      if (letter == 't') return padded(std::to_string(task), width);
      if (letter == 'n') return padded(std::to_string(node), width);
      if (letter == 'N') return nodeName;
      if (letter == 'u') return userName(::getuid());
      return letter == 'x' ? std::optional(ownVariable("SLURM_JOB_NAME")) : std::nullopt;
    });
  };
  // A wrong pattern is refused before anything starts.
  file(1, 0, 0, "");
  return file;
}

StepStreams streamsOf(const Options& options) {
  StepStreams streams{
      .label = options.has("label"),
      .output = fileOfTask(options.find("output")),
      .error = fileOfTask(options.find(options.has("error") ? "error" : "output")),
      .append = options.has("open-mode") ? appendsToFiles(options) : ownVariable("SLURM_OPEN_MODE") == "a",
      .terminal = options.has("pty")};
  if (const Option* input = options.find("input");
      input != nullptr && input->value != "0" && input->value != "all")
    streams.input = fileOfTask(input)(1, 0, 0, "");
  return streams;
}

}  // namespace

int runAsStep(const Parsed& line) {
  const Options& options = line.options;
  checkUnsupported(options);
  steps::StepRequest step{.command = line.arguments,
                          .name = options.text("job-name").value_or(""),
                          .mapping = mappingOf(options, allocationMapping()),
                          .highestStatus = true};
  chooseTasks(options, step);
  chooseResources(options, step);
  if (const auto directory = options.text("chdir")) step.directory = std::filesystem::absolute(*directory);
  if (const Option* time = options.find("time")) step.timeLimit = timeLimitOf(*time);
  step.stopOnFailure = options.has("kill-on-bad-exit") ? options.text("kill-on-bad-exit") != "0"
                                                       : ownVariable("SLURM_KILL_BAD_EXIT") == "1";
  if (const auto wait = optionOrVariable(options, "wait", "SLURM_WAIT"); wait && wait->count(0) > 0)
    step.waitAfterFirstExit = std::chrono::seconds(wait->count(0));
  classad::Ad limits;
  withholdLimits(options, limits);
  passOnResourceLimits(limits);
  step.limits = resourceLimitsOf(limits);
  if (options.has("cpus-per-task"))
    step.environment.push_back(fmt::format("SLURM_CPUS_PER_TASK={}", *step.cpus));
  if (const auto perNode = options.text("ntasks-per-node"))
    step.environment.push_back("SLURM_NTASKS_PER_NODE=" + *perNode);
  if (options.has("multi-prog")) {
    step.others = readMultiProg(line.arguments.front(), step.ranks.value_or(1),
                                {line.arguments.begin() + 1, line.arguments.end()});
    step.command = step.others.front().command;
    step.others.erase(step.others.begin());
  }
  const StepStreams streams = streamsOf(options);
  applyExport(options, Command::srun);
  try {
    return runStep(std::move(step), streams);
  } catch (const ProgramError& error) {
    say(fmt::format("error: {}", error.what()));
    // Slurm gives the errno of the exec.
    return error.status == 127 ? ENOENT : EACCES;
  }
}

int runInJob(const Option& job, const Parsed& line) {
  const std::vector<std::string> ids = resolve(Client(), Named::parse(job.value));
  if (ids.size() != 1) job.refuse("this is not one job; squeue lists them");
  std::vector<std::string> words{siblingProgram("gangway"), "exec", ids.front()};
  if (line.options.has("pty")) words.emplace_back("--pty");
  words.insert(words.end(), {"--", siblingProgram("../slurm/srun")});
  for (const Option& option : line.options.all()) {
    if (option.name != "jobid")
      words.push_back("--" + option.name + (option.value.empty() ? "" : "=") + option.value);
  }
  words.insert(words.end(), line.arguments.begin(), line.arguments.end());
  ::execv(words.front().c_str(), argvOf(words).data());
  throw systemError("cannot run " + words.front());
}

}  // namespace gangway::slurm
