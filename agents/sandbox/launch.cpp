#include "agents/sandbox/launch.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "agents/sandbox/confinement.hpp"
#include "agents/sandbox/gpus.hpp"
#include "core/model/ad_text.hpp"
#include "core/model/job_umask.hpp"
#include "core/model/stop_terms.hpp"
#include "core/process/environment.hpp"
#include "core/text/strings.hpp"
#include "mpi/link/orders.hpp"

namespace gangway::agent {
namespace {

// HTCondor's STARTER_NUM_THREADS_ENV_VARS.
constexpr const char* threadVariables[] = {"CUBACORES",
                                           "GOMAXPROCS",
                                           "JULIA_NUM_THREADS",
                                           "MKL_NUM_THREADS",
                                           "NUMEXPR_NUM_THREADS",
                                           "OMP_NUM_THREADS",
                                           "OPENBLAS_NUM_THREADS",
                                           "PYTHON_CPU_COUNT",
                                           "ROOT_MAX_THREADS",
                                           "TF_LOOP_PARALLEL_ITERATIONS",
                                           "TF_NUM_THREADS"};

// The job's remote_initialdir, or else the directory that has its files.
std::string workingDirectory(const wire::Start& order, const SlotSetup& setup) {
  const std::string& files = setup.command.directory;
  std::string remote = setup.job->get("RemoteIwd").string().value_or("");
  if (remote.empty()) return files;
  remote = fillIn(remote, *setup.job, adFromText(order.machine), setup.slot.rank);
  return remote.starts_with('/') ? remote : files + "/" + remote;
}

// Whether an earlier attempt has run, and what it wrote to the job's streams is to stay.
bool appendsOnRestart(const classad::Ad& job) {
  const classad::Value erase = job.get("DontAppend");
  return erase.number() && !erase.isTrue() && job.get("NumJobStarts").integer() > 1;
}

void describeSlot(Environment& environment, const Site& site, const wire::Start& order,
                  const SlotSetup& setup) {
  environment.set("BATCH_SYSTEM", "HTCondor");
  environment.set("_CONDOR_BIN", site.compat);
  environment.set("_CONDOR_SCRATCH_DIR", setup.scratch);
  environment.set("_CONDOR_JOB_AD", setup.scratch + "/.job.ad");
  environment.set("_CONDOR_MACHINE_AD", setup.scratch + "/.machine.ad");
  environment.set("_CONDOR_JOB_IWD", workingDirectory(order, setup));
  environment.set("_CONDOR_JOB_PIDS", "");
  environment.set("_CONDOR_SLOT",
                  fmt::format("slot1_{}", setup.slot.cpus.empty() ? 1 : setup.slot.cpus[0] + 1));
  environment.set("GANGWAY_JOB", order.attempt.job.text());
  environment.set("GANGWAY_ATTEMPT", order.attempt.text());
  environment.set("GANGWAY_NODE", site.node);
  environment.set("GANGWAY_AGENT_SOCKET", site.jobSocket());
  environment.add(gpuVariables(site, order.slots, {setup.slot}, environment));
  if (!setup.slot.gpus.empty()) environment.set("_CONDOR_AssignedGPUs", assignedGpus(site, setup.slot));
  if (!order.gang) return;
  environment.set("_CONDOR_PROCNO", std::to_string(setup.slot.rank));
  environment.set("_CONDOR_NPROCS", std::to_string(order.gang->nodeOfRank.size()));
  environment.set("_CONDOR_REMOTE_SPOOL_DIR", "/gangway-spool/" + order.attempt.text());
}

std::vector<std::string> environmentOf(const Site& site, const Sandbox& sandbox, const SlotSetup& setup) {
  const wire::Start& order = *sandbox.order;
  Environment environment(order.inherited);
  // A job that is submitted from inside another must not take that one's place for its own.
  for (const char* prefix : {"_CONDOR_PROCNO", "_CONDOR_NPROCS", "_CONDOR_REMOTE_SPOOL_DIR",
                             "_CONDOR_AssignedGPUs", "GANGWAY_FILES_ELSEWHERE"}) {
    environment.eraseStartingWith(prefix);
  }
  if (environment.find("GANGWAY_GANG_SOCKET")) {
    for (const char* prefix : {"GANGWAY_GANG_", "OMPI_MCA_", "PRTE_MCA_", "HYDRA_", "PMIX_", "PMI_"}) {
      environment.eraseStartingWith(prefix);
    }
  }
  for (const char* name : {"TMPDIR", "TMP", "TEMP"}) environment.set(name, setup.scratch);
  environment.set("PWD", workingDirectory(order, setup));
  environment.add(setup.command.environment);

  const std::string cpus = std::to_string(std::max<std::size_t>(setup.slot.cpus.size(), 1));
  // The limit would undo a thread count that the job asked for.
  if (!environment.find("OMP_NUM_THREADS")) environment.suggest("OMP_THREAD_LIMIT", cpus);
  for (const char* name : threadVariables) environment.suggest(name, cpus);
  // An mpirun in the job would bind its ranks to the machine's first cores, whoever has them.
  environment.suggest("OMPI_MCA_hwloc_base_binding_policy", "none");
  environment.suggest("PRTE_MCA_hwloc_default_binding_policy", "none");
  if (!site.mpiInterface.empty()) environment.suggest("OMPI_MCA_btl_tcp_if_include", site.mpiInterface);
  const std::string& home = sandbox.owner ? sandbox.owner->home : site.userHome;
  environment.suggest("HOME", home.empty() ? setup.scratch : home);
  if (sandbox.owner) {
    for (const char* name : {"USER", "LOGNAME"}) environment.suggest(name, sandbox.owner->name);
  }
  if (site.owners.manyUsers && !order.inPlace) environment.set("GANGWAY_FILES_ELSEWHERE", "1");
  environment.set("PATH",
                  site.compat + ":" + environment.find("PATH").value_or("/usr/local/bin:/usr/bin:/bin"));
  describeSlot(environment, site, order, setup);
  return environment.entries();
}

mpi::SpoolReader spoolReaderOf(const classad::Ad& job) {
  if (!job.get("SpoolStreams").isTrue()) return mpi::SpoolReader::none;
  return job.get("RelayStreams").isTrue() ? mpi::SpoolReader::agent : mpi::SpoolReader::command;
}

mpi::Plan gangPlanOf(const Site& site, const Sandbox& sandbox) {
  const wire::Gang& gang = *sandbox.order->gang;
  const classad::Ad& job = *sandbox.slots.front().job;
  const auto self = std::ranges::find(gang.nodes, site.node, &wire::Peer::name);
  if (self == gang.nodes.end()) throw Error("the gang does not list this node");
  mpi::Plan plan{
      .name = fmt::format("gangway.{}.{:016x}", sandbox.order->attempt.text(), gang.nonce),
      .nodeOfRank = gang.nodeOfRank,
      .self = static_cast<mpi::NodeIndex>(self - gang.nodes.begin()),
      .killSignal = stopSignalOf(job),
      .labelOutput = job.get("LabelOutput").isTrue(),
      .spoolReader = spoolReaderOf(job),
      .cpusPerSlot =
          static_cast<std::uint32_t>(std::max<std::size_t>(sandbox.slots.front().slot.cpus.size(), 1)),
      .sessionDirectory = sessionDirectory(site, sandbox.order->attempt),
      .topologyFile = site.topologyFile(),
      .pretend = site.pretend,
      .oneHost =
          std::ranges::all_of(gang.nodes, [&](const wire::Peer& peer) { return peer.host == self->host; }),
      .sharedCores = site.threadsOfCpu.empty(),
      .tune = site.tuneMpi,
      // An agent may be away for a whole lease, and a node that is lost must be seen as that first.
      .patience = 2 * site.lease};
  for (const wire::Peer& peer : gang.nodes) plan.nodes.push_back(peer.name);

  for (const SlotSetup& setup : sandbox.slots) {
    const std::uint32_t rank = setup.slot.rank;
    const auto shared = [&](const std::string& path, std::string_view attribute) {
      const bool numbered = jobFile(*setup.job, attribute, rank) != jobFile(*setup.job, attribute, rank + 1);
      return path != "/dev/null" && !numbered;
    };
    mpi::RankPlan& entry =
        plan.ranks.emplace_back(rank, setup.slot.part, processOf(site, sandbox, setup),
                                shared(setup.command.output, "Out"), shared(setup.command.error, "Err"));
    if (rank != 0 && job.get("InputToRankZero").isTrue()) entry.process.input = "/dev/null";
  }
  const std::vector<Slot>& slots = sandbox.order->slots;
  plan.gpus =
      join(gpuVariables(site, slots, slots, Environment(plan.ranks.front().process.environment)), " ");
  return plan;
}

}  // namespace

ProcessPlan processOf(const Site& site, const Sandbox& sandbox, const SlotSetup& setup) {
  const Command& command = setup.command;
  ProcessPlan process{command.executable,
                      command.arguments,
                      environmentOf(site, sandbox, setup),
                      workingDirectory(*sandbox.order, setup),
                      command.input,
                      command.output,
                      command.error};
  process.umask = umaskOf(*setup.job);
  process.keepOutput = sandbox.order->sharesOutput || appendsOnRestart(*setup.job);
  process.keepError = sandbox.order->sharesError || appendsOnRestart(*setup.job);
  if (site.threadsOfCpu.empty()) return process;
  for (const std::uint32_t cpu : setup.slot.cpus) {
    if (cpu >= site.threadsOfCpu.size()) throw Error(fmt::format("the node has no CPU {}", cpu));
    process.threads.insert(process.threads.end(), site.threadsOfCpu[cpu].begin(),
                           site.threadsOfCpu[cpu].end());
  }
  return process;
}

keeper::Launch launchOf(const Site& site, const Sandbox& sandbox) {
  keeper::Launch launch{.attempt = sandbox.order->attempt,
                        .killSignal = stopSignalOf(*sandbox.slots.front().job),
                        .note = wire::encode(wire::ToAgent(*sandbox.order)),
                        .limits = limitsOf(site, sandbox),
                        .patience = site.unkillableAfter};
  if (!sandbox.order->gang) {
    launch.process = processOf(site, sandbox, sandbox.slots.front());
    launch.process.user = sandbox.owner;
    return launch;
  }
  launch.process = {.executable = site.programs + "/gangway-spawn",
                    .arguments = {launch.attempt.text()},
                    .environment = {"_CONDOR_SCRATCH_DIR=" + sandbox.directory, "HOME=" + sandbox.directory},
                    .user = sandbox.owner};
  // It makes the ranks' output files, and files of its own that it must be able to use.
  if (const auto mask = umaskOf(*sandbox.slots.front().job)) launch.process.umask = *mask & 077;
  launch.spawnPlan = mpi::encodeOrder(gangPlanOf(site, sandbox));
  return launch;
}

}  // namespace gangway::agent
