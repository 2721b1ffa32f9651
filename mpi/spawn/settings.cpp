#include "mpi/spawn/settings.hpp"

#include <fmt/format.h>
#include <ifaddrs.h>
#include <net/if.h>

#include <algorithm>

#include "core/os/files.hpp"
#include "core/process/slurm_job.hpp"
#include "core/steps/request.hpp"
#include "core/text/stable_hash.hpp"
#include "core/text/strings.hpp"
#include "mpi/exchange/rank_map.hpp"
#include "mpi/mpirun/hook_carriers.h"
#include "mpi/steps/rank_binding.hpp"

namespace gangway::mpi {
namespace {

bool hasOnlyLoopback() {
  ifaddrs* list = nullptr;
  if (::getifaddrs(&list) != 0) return false;
  bool other = false;
  for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
    other = other || (entry->ifa_addr != nullptr && entry->ifa_addr->sa_family == AF_INET &&
                      (entry->ifa_flags & (IFF_UP | IFF_LOOPBACK)) == IFF_UP);
  }
  ::freeifaddrs(list);
  return !other;
}

std::size_t fewestSlotsOnANode(const GangPlan& plan) {
  std::vector<std::size_t> slots(plan.nodes.size());
  for (const NodeIndex node : plan.nodeOfRank) ++slots.at(node);
  return std::ranges::min(slots);
}

// A step's name is the job's, and two numbers.
std::size_t endOfJobsName(const GangPlan& plan) {
  return plan.step == 0 ? plan.name.size() : plan.name.rfind('.', plan.name.rfind('.') - 1);
}

std::map<std::string, std::string> variablesForHostsIn(const std::string& directory) {
  const std::string hosts = directory + "/hosts";
  return {{"OMPI_MCA_orte_default_hostfile", hosts},
          {"PRTE_MCA_prte_default_hostfile", hosts},
          {"HYDRA_HOST_FILE", hosts + ".hydra"},
          {"LOADL_HOSTFILE", hosts + ".each"}};
}

void addLibrarySettings(Environment& environment, const GangPlan& plan, const Machine& machine) {
  // Open MPI names its segments by host, which pretend nodes share, and a crashed rank leaves them behind.
  for (const char* component : {"btl_vader", "btl_sm", "osc_sm", "osc_rdma"}) {
    environment.suggest(fmt::format("OMPI_MCA_{}_backing_directory", component), ownDirectory(plan));
  }
  // Such a node binds nothing, so waiting ranks would spin on cores that others need.
  if (plan.sharedCores) environment.suggest("OMPI_MCA_mpi_yield_when_idle", "1");
  // Left to itself, Open MPI uses every interface but this one.
  if (plan.oneHost && machine.onlyLoopback && !environment.find("OMPI_MCA_btl_tcp_if_exclude")) {
    environment.suggest("OMPI_MCA_btl_tcp_if_include", "lo");
    environment.suggest("OMPI_MCA_oob_tcp_if_include", "lo");
  }
  // Open MPI 5 would ask the kernel for a route, and find none to an address that is the host's own.
  // Ranks of two steps need one, since they do not talk through shared memory.
  if (plan.oneHost || plan.step > 0) environment.suggest("OMPI_MCA_reachable", "^netlink");
  // PSM fabrics want a key that all ranks share, also those of two steps that connect.
  const std::uint64_t key = stableHash(plan.name.substr(0, endOfJobsName(plan)));
  environment.suggest("OMPI_MCA_orte_precondition_transports", fmt::format("{:016x}-{:016x}", key, ~key));
  machine.transports.addTo(environment);
  // hwloc's own reader is enough for the topology that ranks are given, and spares them libxml2 and ICU.
  if (plan.tune) environment.suggest("HWLOC_PLUGINS_BLACKLIST", "hwloc_xml_libxml");
  // MPICH 5 refuses to choose when it finds the variables of both PMI and PMIx. A build without PMI-1 takes
  // this to mean whichever it has.
  environment.suggest("MPIR_CVAR_PMI_VERSION", "1");
}

void addLauncherSettings(Environment& environment, const GangPlan& plan, const Machine& machine) {
  const std::string rsh = machine.libexec + "/gangway-rsh";
  for (const auto& [name, path] : variablesForHostsIn(plan.sessionDirectory)) environment.suggest(name, path);
  const std::string rankWrapper = machine.libexec + "/gangway-rank";
  const std::pair<const char*, std::string> settings[] = {
      // Otherwise a script's own list of hosts would give each as many ranks as its machine has cores.
      {"OMPI_MCA_orte_set_default_slots", std::to_string(fewestSlotsOnANode(plan) * launchedInSlot(plan))},
      {"OMPI_MCA_plm_rsh_agent", rsh},
      {"OMPI_MCA_plm_rsh_no_tree_spawn", "1"},
      {"OMPI_MCA_orte_fork_agent", rankWrapper},
      {"OMPI_MCA_if_base_do_not_resolve", plan.pretend ? "1" : "0"},
      {"PRTE_MCA_plm_ssh_agent", rsh},
      {"PRTE_MCA_plm_ssh_no_tree_spawn", "1"},
      {"PRTE_MCA_odls_base_exec_agent", rankWrapper},
      {"HYDRA_LAUNCHER", "rsh"},
      {"HYDRA_LAUNCHER_EXEC", rsh},
      // A proxy that it forked itself would have only the cores of node 0's slot.
      {"HYDRA_LAUNCHER_AUTOFORK", "0"},
      // Intel's mpiexec ignores the counts in a host file. It takes them only from a batch system that it
      // knows.
      {"I_MPI_HYDRA_RMK", "ll"},
      {"I_MPI_HYDRA_BOOTSTRAP", "rsh"},
      {"I_MPI_HYDRA_BOOTSTRAP_AUTOFORK", "0"},
      {"I_MPI_HYDRA_BOOTSTRAP_EXEC", rsh}};
  for (const auto& [name, value] : settings) environment.suggest(name, value);
  if (plan.oneHost) environment.suggest("HYDRA_IFACE", "lo");
  if (!machine.root) return;
  // Whoever runs a pool as root has made that choice, and has no say in a wrapper's mpirun line.
  environment.suggest("OMPI_ALLOW_RUN_AS_ROOT", "1");
  environment.suggest("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1");
}

}  // namespace

Machine Machine::probe() {
  const std::string programs = siblingProgram("");
  return {.onlyLoopback = hasOnlyLoopback(),
          .root = ::geteuid() == 0,
          .libexec = programs.substr(0, programs.rfind('/', programs.size() - 2)) + "/compat/libexec"};
}

std::string gangSocket(const GangPlan& plan) {
  return plan.sessionDirectory + "/gang.sock";
}

std::string ownDirectory(const GangPlan& plan) {
  return plan.step == 0 ? plan.sessionDirectory
                        : plan.sessionDirectory + "/step" + plan.name.substr(endOfJobsName(plan));
}

void writeHostFiles(const GangPlan& plan) {
  const std::string directory = ownDirectory(plan);
  makeDirectories(directory);
  replaceFile(directory + "/hosts", hostFile(plan, " slots="));
  replaceFile(directory + "/hosts.hydra", hostFile(plan, ":"));
  replaceFile(directory + "/hosts.each", hostOfEachCpu(plan));
}

std::map<std::string, std::string> hostFileVariables(const GangPlan& plan) {
  return variablesForHostsIn(ownDirectory(plan));
}

Environment slotEnvironment(const GangPlan& plan, const RankPlan& slot, const Machine& machine) {
  Environment environment(slot.process.environment);
  // With those of a real Slurm, Open MPI would look for that instead, and every rank would be rank 0 of 1.
  if (!environment.find(slurmJobVariable)) environment.eraseStartingWith("SLURM_");
  environment.set(steps::socketVariable, gangSocket(plan));
  if (plan.batch)
    environment.set(steps::batchVariable, plan.mapping == Mapping() ? "1" : "1," + plan.mapping.text());
  addLibrarySettings(environment, plan, machine);
  addLauncherSettings(environment, plan, machine);
  return environment;
}

void addRankSettings(Environment& environment) {
  // Open MPI 4 ignores PMIx's variables unless it is told that its own launcher is not there.
  environment.set("OMPI_MCA_schizo", environment.find(slurmJobVariable) ? "^orte,slurm" : "^orte");
  // A client would take it before the server's port.
  environment.erase("PMI_FD");
}

void addScriptSettings(Environment& environment, const GangPlan& plan, const Machine& machine) {
  environment.add(split(plan.gpus, " "));
  // An image has other libraries than Gangway's programs need.
  if (plan.ranks.front().process.container) return;
  const std::string folder = machine.libexec.substr(0, machine.libexec.rfind('/')) + "/launchers";
  environment.set("PATH", folder + ":" + environment.find("PATH").value_or(""));
  // Bash takes these for functions, which still come first once "module load" has changed the PATH.
  for (const char* name : {"mpirun", "mpiexec"}) {
    environment.suggest(fmt::format("BASH_FUNC_{}%%", name),
                        fmt::format("() {{ '{}/{}' \"$@\"; }}", replaceAll(folder, "'", R"('\'')"), name));
  }
  // The loader would split the list at either character.
  if (canCarryHook(plan.ranks.front().process.executable.c_str()) != 0 &&
      folder.find_first_of(" :") == std::string::npos) {
    const auto own = environment.find("LD_PRELOAD");
    environment.set("LD_PRELOAD", (own ? *own + ":" : "") + folder + "/exec_hook.so");
  }
}

void bindRanks(GangPlan& plan) {
  Indexes all;
  for (const RankPlan& rank : plan.ranks) all.insert(all.end(), rank.cpus.begin(), rank.cpus.end());
  for (RankPlan& rank : plan.ranks)
    rank.process.threads = boundThreads(plan.share, rank.cpus, all, plan.mapping.bind);
}

std::vector<std::uint32_t> nodeThreads(const GangPlan& plan) {
  std::vector<std::uint32_t> threads;
  for (const RankPlan& rank : plan.ranks) {
    threads.insert(threads.end(), rank.process.threads.begin(), rank.process.threads.end());
  }
  return threads;
}

}  // namespace gangway::mpi
