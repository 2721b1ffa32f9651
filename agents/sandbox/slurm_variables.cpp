#include "agents/sandbox/slurm_variables.hpp"

#include <algorithm>
#include <filesystem>
#include <numeric>
#include <string>
#include <vector>

#include "core/attributes/job.hpp"
#include "core/model/raw_id.hpp"
#include "core/process/slurm_job.hpp"
#include "core/text/strings.hpp"

namespace gangway::agent {
namespace {

// With Slurm's variables about, each launcher would ask Slurm for the nodes, and start its daemons by srun.
void keepLaunchersFromSlurm(Environment& environment) {
  for (const char* name :
       {"OMPI_MCA_ras", "OMPI_MCA_plm", "OMPI_MCA_ess", "PRTE_MCA_ras", "PRTE_MCA_plm", "PRTE_MCA_ess"}) {
    environment.suggest(name, "^slurm");
  }
  environment.suggest("HYDRA_RMK", "user");
}

void putCommandsOnPath(Environment& environment, const Site& site) {
  const std::string folder = std::filesystem::path(site.compat).replace_filename("slurm");
  environment.set("PATH", folder + ":" + environment.find("PATH").value_or(""));
  const std::string startup = folder + "/.bash_env";
  if (const auto own = environment.find("BASH_ENV"); own && !own->ends_with("/slurm/.bash_env"))
    environment.set("GANGWAY_BASH_ENV", *own);
  environment.set("BASH_ENV", startup);
}

}  // namespace

// Its marker gets the number of tasks, which is a launcher's default.
void addSlurmVariables(Environment& environment, const Site& site, const wire::Start& order,
                       const SlotSetup& setup) {
  if (!order.gang || !environment.find(slurmJobVariable)) return;
  const classad::Ad& job = *setup.job;
  // Scripts begin with a cd to it, and here that name is another directory or none.
  if (!order.inPlace && environment.find("SLURM_SUBMIT_DIR") == attr::iwd.of(job))
    environment.set("SLURM_SUBMIT_DIR", setup.command.directory);
  const wire::Gang& gang = *order.gang;
  const JobId id = order.attempt.job;
  const auto index = job.get(attr::arrayIndex).integer();
  for (const char* name : {"SLURM_JOB_ID", "SLURM_JOBID"})
    environment.set(name, std::to_string(index ? rawIdOf(id) : number(id.cluster)));
  if (index) {
    environment.set("SLURM_ARRAY_JOB_ID", std::to_string(number(id.cluster)));
    environment.set("SLURM_ARRAY_TASK_ID", std::to_string(*index));
  }
  if (const auto restarts = environment.find("GANGWAY_RESTARTS"); restarts.value_or("0") != "0")
    environment.set("SLURM_RESTART_COUNT", *restarts);
  if (const auto deadline = environment.find("GANGWAY_DEADLINE"))
    environment.set("SLURM_JOB_END_TIME", *deadline);

  std::vector<std::string> nodes;
  nodes.reserve(gang.nodes.size());
  for (const wire::Peer& peer : gang.nodes) nodes.push_back(peer.name);
  describeSlurmTasks(environment, nodes, gang.nodeOfRank, false);
  std::size_t tasks = gang.nodeOfRank.size();
  if (!environment.find("SLURM_NTASKS")) {
    // A job that states no number has as many tasks as its CPUs hold, which on whole nodes is more than one
    // each.
    const auto cpusOfTask = static_cast<std::uint32_t>(std::max<std::int64_t>(attr::requestCpus.of(job), 1));
    std::vector<std::uint32_t> counts = gang.cpusOfNode;
    for (std::uint32_t& count : counts) count /= cpusOfTask;
    environment.set("SLURM_TASKS_PER_NODE", slurmCounts(counts));
    tasks = std::accumulate(counts.begin(), counts.end(), std::size_t{0});
  }
  environment.set(slurmJobVariable, std::to_string(tasks));
  environment.set("SLURM_JOB_CPUS_PER_NODE", slurmCounts(gang.cpusOfNode));
  environment.set("SLURM_NODEID", std::to_string(std::ranges::find(nodes, site.node) - nodes.begin()));
  environment.set("SLURMD_NODENAME", site.node);
  for (const char* name : {"SLURM_PROCID", "SLURM_LOCALID", "SLURM_GTIDS"}) environment.set(name, "0");

  std::size_t cpus = 0;
  std::vector<std::string> gpus;
  for (const Slot& slot : order.slots) {
    cpus += slot.cpus.size();
    for (const std::uint32_t gpu : slot.gpus) gpus.push_back(std::to_string(gpu));
  }
  environment.set("SLURM_CPUS_ON_NODE", std::to_string(cpus));
  if (!gpus.empty()) {
    environment.set("SLURM_GPUS_ON_NODE", std::to_string(gpus.size()));
    environment.set("SLURM_JOB_GPUS", join(gpus, ","));
  }
  keepLaunchersFromSlurm(environment);
  putCommandsOnPath(environment, site);
}

}  // namespace gangway::agent
