#include "mpi/spawn/rank_start.hpp"

#include <linux/mempolicy.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <climits>
#include <map>

#include "core/process/provided_variables.hpp"
#include "core/process/slurm_job.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"
#include "mpi/link/fields.hpp"
#include "mpi/spawn/pmix_server.hpp"
#include "mpi/steps/rank_binding.hpp"

namespace gangway::mpi {
namespace {

// While it lives, a process that this thread starts gets memory only from the domains of a rank's cores.
class LocalMemory {
 public:
  LocalMemory(const GangPlan& plan, const RankPlan& rank) {
    constexpr std::size_t wordBits = sizeof(unsigned long) * CHAR_BIT;
    // Linux takes at most 1,024 domains.
    std::array<unsigned long, 1024 / wordBits> mask{};
    for (const std::uint32_t cpu : plan.mapping.localMemory && !plan.runsScript() ? rank.cpus : Indexes()) {
      const auto node = plan.share.cpus.at(cpu).memoryNode;
      if (node) mask.at(*node / wordBits) |= 1UL << *node % wordBits;
      set_ = set_ || node;
    }
    if (!set_ || ::syscall(SYS_set_mempolicy, MPOL_BIND, mask.data(), mask.size() * wordBits + 1) == 0)
      return;
    // A kernel without NUMA has only local memory.
    if (errno != ENOSYS) throw systemError("cannot keep a rank's memory local");
  }
  LocalMemory(const LocalMemory&) = delete;
  LocalMemory& operator=(const LocalMemory&) = delete;
  ~LocalMemory() {
    if (set_) ::syscall(SYS_set_mempolicy, MPOL_DEFAULT, nullptr, 0);
  }

 private:
  bool set_ = false;
};

void describeSlurmTask(Environment& environment, const GangPlan& step, const RankPlan& task) {
  describeSlurmTasks(environment, step.nodes, step.nodeOfRank, true);
  std::vector<std::string> local;
  local.reserve(step.ranks.size());
  for (const RankPlan& each : step.ranks) local.push_back(std::to_string(each.rank));
  const std::string number = std::to_string(task.rank);
  for (const char* name : {"SLURM_STEP_ID", "SLURM_STEPID"})
    environment.set(name, std::to_string(step.step - 1));
  environment.set("SLURM_PROCID", number);
  environment.set("SLURM_LOCALID", std::to_string(std::ranges::find(local, number) - local.begin()));
  environment.set("SLURM_GTIDS", join(local, ","));
  environment.set("SLURM_NODEID", std::to_string(step.self));
  environment.set("SLURMD_NODENAME", step.nodes.at(step.self));
  environment.set("SLURM_CPUS_ON_NODE", std::to_string(step.share.cpus.size()));
}

}  // namespace

pid_t startRank(Starter& starter, const GangPlan& plan, const RankPlan& rank, const Machine& machine,
                const PmiServer* pmi, const Handover& handover) {
  ProcessPlan process = rank.process;
  Environment environment = slotEnvironment(plan, rank, machine);
  if (plan.runsScript()) {
    addScriptSettings(environment, plan, machine);
    process.threads = nodeThreads(plan);
  } else if (pmi != nullptr) {
    addRankSettings(environment);
    if (plan.step > 0 && environment.find(slurmJobVariable)) describeSlurmTask(environment, plan, rank);
    environment.add(pmix::variablesOf({plan.name, rank.rank}));
    environment.add(pmi->variablesOf(rank.rank));
  }
  markProvided(environment, Environment(rank.process.environment));
  process.environment = environment.entries();
  const LocalMemory memory(plan, rank);
  return starter.start(process, handover);
}

std::string scratchNote(const GangPlan& plan) {
  if (!plan.batch || !Environment(plan.ranks.front().process.environment).find("GANGWAY_FILES_ELSEWHERE"))
    return "";
  return "gangway: warning: the job's nodes do not see its directory, so it runs in a scratch directory, "
         "whose "
         "files return at the end; name what it reads with --send\n";
}

std::string mapFields(const GangPlan& plan) {
  std::string bytes;
  for (const RankPlan& rank : plan.ranks) {
    bytes += fields(rank.rank, mapLine(rank.rank, plan.nodes.at(plan.self), plan.share, rank.cpus, rank.gpus,
                                       rank.process.threads));
  }
  return bytes;
}

std::string mapText(std::string_view fields) {
  std::map<std::uint64_t, std::string_view> lines;
  for (FieldReader reader(fields); !reader.rest().empty();) {
    const std::uint64_t rank = reader.number();
    lines[rank] = reader.text();
  }
  std::string text;
  for (const auto& [rank, line] : lines) text += line;
  return text;
}

}  // namespace gangway::mpi
