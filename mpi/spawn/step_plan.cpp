#include "mpi/spawn/step_plan.hpp"

#include <algorithm>
#include <utility>

#include "core/process/provided_variables.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"
#include "mpi/exchange/rank_map.hpp"
#include "mpi/spawn/rank_variables.hpp"
#include "mpi/spawn/settings.hpp"
#include "mpi/steps/gpu_binding.hpp"

namespace gangway::mpi {
namespace {

// The caller's own variables, and what Gangway provides to any process of the job on this node.
Environment stepEnvironment(const RankPlan& slot, const Environment& callers) {
  const Environment here(slot.process.environment);
  Environment environment = callers;
  for (const std::string& name : providedNames(here)) environment.suggest(name, *here.find(name));
  return environment;
}

void describeStepRank(Environment& environment, const Environment& callers, const GangPlan& plan,
                      const RankPlan& rank, const Indexes& gpus) {
  environment.set(steps::numberVariable, std::to_string(plan.step));
  environment.set("PWD", rank.process.directory);
  environment.set("_CONDOR_PROCNO", std::to_string(rank.rank));
  environment.set("_CONDOR_NPROCS", std::to_string(plan.nodeOfRank.size()));
  // torchrun chooses by the number of its workers, but only if nobody has.
  const bool choosesThreads = rank.process.executable.ends_with("/torchrun");
  for (const char* name : threadVariables) {
    if (callers.find(name)) continue;
    choosesThreads ? environment.erase(name) : environment.set(name, std::to_string(rank.cpus.size()));
  }
  environment.add(variablesOfGpus(plan.share, gpus));
  std::vector<std::string> names;
  for (const std::uint32_t gpu : gpus) names.push_back(plan.share.gpus.at(gpu).name);
  names.empty() ? environment.erase("_CONDOR_AssignedGPUs")
                : environment.set("_CONDOR_AssignedGPUs", join(names, ","));
}

}  // namespace

std::vector<std::uint32_t> programsOfRanks(const LaunchStep& launch) {
  std::vector<std::uint32_t> others;
  for (std::uint32_t part = 0; const steps::Program& program : launch.request.others) {
    if (others.size() + program.ranks >= launch.nodeOfRank.size())
      throw Error("a step has more programs than ranks");
    others.insert(others.end(), program.ranks, ++part);
  }
  others.insert(others.begin(), launch.nodeOfRank.size() - others.size(), 0);
  return others;
}

GangPlan stepPlanOf(const GangPlan& job, const RankPlan& slot, const LaunchStep& launch) {
  const steps::StepRequest& request = launch.request;
  GangPlan plan = planOnNodes(job, launch.name, launch.nodeOfRank);
  plan.step = launch.room.number;
  plan.universe = launch.room.universe;
  plan.mapping = request.mapping;
  plan.sharedCores = job.sharedCores || launch.room.shared;
  plan.cpusPerSlot = static_cast<std::uint32_t>(launch.room.slots.at(0).cpus.size());
  if (request.parent) plan.presetKeys = request.parent->keys;
  // Where the job's files were sent, each node has them in a scratch directory of its own.
  const auto onThisNode = [&](const std::string& path) {
    const bool below = (path + "/").starts_with(launch.leadersDirectory + "/");
    return below ? slot.process.directory + path.substr(launch.leadersDirectory.size()) : path;
  };

  const Environment callers(request.environment);
  const Environment common = stepEnvironment(slot, callers);
  const std::vector<std::uint32_t> programs = programsOfRanks(launch);
  const std::vector<Indexes> seen = gpusSeenBy(launch.room.slots, plan.share, request);
  Indexes gpus;
  for (std::uint32_t number = 0; number < plan.nodeOfRank.size(); ++number) {
    if (plan.nodeOfRank[number] != plan.self) continue;
    const StepSlot& place = launch.room.slots.at(plan.ranks.size());
    RankPlan& rank = plan.ranks.emplace_back(RankPlan{.rank = number,
                                                      .part = programs[number],
                                                      .process = slot.process,
                                                      .cpus = place.cpus,
                                                      .gpus = place.gpus});
    const auto& command = rank.part == 0 ? request.command : request.others[rank.part - 1].command;
    if (command.empty()) throw Error("a step has no command");
    rank.process.executable = onThisNode(command.front());
    rank.process.arguments.assign(command.begin() + 1, command.end());
    rank.process.directory = onThisNode(request.directory);
    rank.process.input = rank.process.output = rank.process.error = "/dev/null";
    if (request.umask) rank.process.umask = request.umask;
    if (!request.limits.empty()) rank.process.limits = request.limits;
    Environment environment = common;
    describeStepRank(environment, callers, plan, rank, seen.at(plan.ranks.size() - 1));
    if (request.parent) environment.set("PMI_SPAWNED", "1");
    markProvided(environment, callers);
    rank.process.environment = environment.entries();
    gpus.insert(gpus.end(), place.gpus.begin(), place.gpus.end());
  }
  std::ranges::sort(gpus);
  gpus.erase(std::unique(gpus.begin(), gpus.end()), gpus.end());
  if (!request.shareGpus) plan.gpus = join(variablesOfGpus(plan.share, gpus), " ");
  bindRanks(plan);
  addGangVariables(plan, {.address = launch.address, .port = launch.port});
  return plan;
}

}  // namespace gangway::mpi
