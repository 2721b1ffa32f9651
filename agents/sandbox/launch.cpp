#include "agents/sandbox/launch.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "agents/sandbox/confinement.hpp"
#include "agents/sandbox/gpus.hpp"
#include "agents/sandbox/own_paths.hpp"
#include "agents/sandbox/slurm_variables.hpp"
#include "core/attributes/job.hpp"
#include "core/attributes/job_record.hpp"
#include "core/model/ad_text.hpp"
#include "core/model/job_umask.hpp"
#include "core/model/stop_terms.hpp"
#include "core/os/system.hpp"
#include "core/process/environment.hpp"
#include "core/process/provided_variables.hpp"
#include "core/text/host_port.hpp"
#include "core/text/strings.hpp"
#include "mpi/link/orders.hpp"

namespace gangway::agent {
namespace {

// The job's remote_initialdir, or else the directory that has its files.
std::string workingDirectory(const wire::Start& order, const SlotSetup& setup) {
  const std::string& files = setup.command.directory;
  std::string remote = attr::remoteIwd.of(*setup.job);
  if (remote.empty()) return files;
  remote = fillIn(remote, *setup.job, adFromText(order.machine), setup.slot.rank);
  return remote.starts_with('/') ? remote : files + "/" + remote;
}

// Whether an earlier attempt has run, and what it wrote to the job's streams is to stay.
bool appendsOnRestart(const classad::Ad& job) {
  if (attr::appendOutput.of(job)) return true;
  const classad::Value erase = job.get(attr::dontAppend);
  return erase.number() && !erase.isTrue() && job.get(attr::numJobStarts).integer() > 1;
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
  environment.set("GANGWAY_RESTARTS",
                  std::to_string(std::max<std::int64_t>(attr::numJobStarts.of(*setup.job) - 1, 0)));
  environment.erase("GANGWAY_DEADLINE");
  const Time now = currentTime();
  const Time matched{std::chrono::seconds(attr::lastMatchTime.of(*setup.job))};
  if (const auto left = order.countdown.left({}, std::max(now - matched, Duration{})))
    environment.set("GANGWAY_DEADLINE", std::to_string(unixSeconds(now + *left)));
  environment.set("GANGWAY_NODE", site.node);
  environment.set("GANGWAY_AGENT_SOCKET", site.jobSocket());
  environment.add(gpuVariables(site, order.slots, {setup.slot}, environment));
  if (!setup.slot.gpus.empty()) environment.set("_CONDOR_AssignedGPUs", assignedGpus(site, setup.slot));
  if (!order.gang) return;
  environment.set("_CONDOR_PROCNO", std::to_string(setup.slot.rank));
  environment.set("_CONDOR_NPROCS", std::to_string(order.gang->nodeOfRank.size()));
  environment.set("_CONDOR_REMOTE_SPOOL_DIR", "/gangway-spool/" + order.attempt.text());
}

void suggestThreads(Environment& environment, const SlotSetup& setup) {
  // With no limit on the stack, glibc gives a thread 2 MiB instead of the usual 8.
  const bool stated = environment.find("GOMP_STACKSIZE") || environment.find("KMP_STACKSIZE");
  if (!stated && setup.job->find(attr::stackSize) == nullptr) environment.suggest("OMP_STACKSIZE", "8M");
  // It chooses by the number of its workers, but only if nobody has.
  if (setup.command.executable.ends_with("/torchrun")) return;
  const std::string cpus = std::to_string(std::max<std::size_t>(setup.slot.cpus.size(), 1));
  for (const char* name : threadVariables) environment.suggest(name, cpus);
}

std::vector<std::string> environmentOf(const Site& site, const Sandbox& sandbox, const SlotSetup& setup) {
  const wire::Start& order = *sandbox.order;
  // The commands have left these out already, but a program that uses the API may not have.
  Environment own(inheritable(order.inherited));
  for (const char* name : {"TMPDIR", "TMP", "TEMP", "PWD"}) own.erase(name);
  own.add(setup.command.environment);

  Environment environment = own;
  for (const char* name : {"TMPDIR", "TMP", "TEMP"}) environment.suggest(name, setup.scratch);
  environment.suggest("PWD", workingDirectory(order, setup));
  suggestThreads(environment, setup);
  // An mpirun in the job would bind its ranks to the machine's first cores, whoever has them.
  environment.suggest("OMPI_MCA_hwloc_base_binding_policy", "none");
  environment.suggest("PRTE_MCA_hwloc_default_binding_policy", "none");
  const std::string& home = sandbox.owner ? sandbox.owner->home : site.userHome;
  environment.suggest("HOME", home.empty() ? setup.scratch : home);
  static const std::string agentsUser = userName(::geteuid());
  for (const char* name : {"USER", "LOGNAME"})
    environment.suggest(name, sandbox.owner ? sandbox.owner->name : agentsUser);
  if (site.owners.manyUsers && !order.inPlace) environment.set("GANGWAY_FILES_ELSEWHERE", "1");
  const std::string path = environment.find("PATH").value_or("/usr/local/bin:/usr/bin:/bin");
  environment.set("PATH", path.starts_with(site.compat + ":") ? path : site.compat + ":" + path);
  describeSlot(environment, site, order, setup);
  markProvided(environment, own);
  // They are the script's own, as under Slurm: its steps inherit them, with whatever it has changed.
  addSlurmVariables(environment, site, order, setup);
  return environment.entries();
}

std::optional<stream::WindowSize> terminalOf(const classad::Ad& job) {
  if (job.find(attr::terminalRows) == nullptr) return std::nullopt;
  return stream::WindowSize{static_cast<std::uint16_t>(attr::terminalRows.of(job)),
                            static_cast<std::uint16_t>(attr::terminalColumns.of(job))};
}

// Gives the plan what the gang holds on this node, and each rank its part of that.
void addShare(mpi::GangPlan& plan, const Site& site, const std::vector<Slot>& slots) {
  const Environment job(plan.ranks.front().process.environment);
  const auto held = [&](std::vector<std::uint32_t> Slot::* kind,
                        std::vector<std::uint32_t> mpi::RankPlan::* own) {
    std::vector<std::uint32_t> all;
    for (const Slot& slot : slots) all.insert(all.end(), (slot.*kind).begin(), (slot.*kind).end());
    std::ranges::sort(all);
    for (std::size_t at = 0; at < slots.size(); ++at) {
      for (const std::uint32_t number : slots[at].*kind)
        (plan.ranks[at].*own)
            .push_back(static_cast<std::uint32_t>(std::ranges::lower_bound(all, number) - all.begin()));
    }
    return all;
  };
  const Topology& topology = site.topology;
  for (const std::uint32_t number : held(&Slot::cpus, &mpi::RankPlan::cpus)) {
    const Cpu cpu = number < topology.cpus.size() ? topology.cpus[number] : Cpu();
    mpi::CpuShare& share = plan.share.cpus.emplace_back(number, cpu.core, cpu.cache, cpu.numa, cpu.package);
    if (number < site.threadsOfCpu.size()) share.threads = site.threadsOfCpu[number];
    if (!site.pretend && cpu.numa < topology.numaNodes.size())
      share.memoryNode = topology.numaNodes[cpu.numa].osIndex;
  }
  for (const std::uint32_t number : held(&Slot::gpus, &mpi::RankPlan::gpus)) {
    const Slot alone{.gpus = {number}};
    plan.share.gpus.push_back(
        {assignedGpus(site, alone),
         number < topology.gpus.size() ? topology.gpus[number].nearNuma : std::vector<std::uint32_t>(),
         gpuVariables(site, slots, {alone}, job)});
  }
  plan.share.withoutGpus = gpuVariables(site, slots, {}, job);
  for (const Slot& slot : slots) plan.share.memory += slot.memory;
}

mpi::GangPlan gangPlanOf(const Site& site, const Sandbox& sandbox, std::vector<ProcessPlan> processes) {
  const wire::Gang& gang = *sandbox.order->gang;
  const classad::Ad& job = *sandbox.slots.front().job;
  const auto self = std::ranges::find(gang.nodes, site.node, &wire::Peer::name);
  if (self == gang.nodes.end()) throw Error("the gang does not list this node");
  mpi::GangPlan plan{
      .name = fmt::format("gangway.{}.{:016x}", sandbox.order->attempt.text(), gang.nonce),
      .nodeOfRank = gang.nodeOfRank,
      .self = static_cast<mpi::NodeIndex>(self - gang.nodes.begin()),
      .killSignal = stopSignalOf(job),
      .labelOutput = attr::labelOutput.of(job),
      .attached = attr::relayStreams.of(job),
      .terminal = terminalOf(job),
      .cpusPerSlot =
          static_cast<std::uint32_t>(std::max<std::size_t>(sandbox.slots.front().slot.cpus.size(), 1)),
      .sessionDirectory = sessionDirectory(site, sandbox.order->attempt),
      .topologyFile = site.topologyFile(),
      .pretend = site.pretend,
      .oneHost =
          std::ranges::all_of(gang.nodes, [&](const wire::Peer& peer) { return peer.host == self->host; }),
      .sharedCores = site.threadsOfCpu.empty(),
      .tune = site.tuneMpi,
      .watch = gang.watch,
      // An agent may be away for a whole lease, and a node that is lost must be seen as that first.
      .timeout = 2 * site.lease,
      .interface = site.mpiInterface,
      .standsForSingleJob = attr::standsForSingleJob.of(job),
      .batch = attr::batchJob.of(job),
      .mapping = Mapping::parse(attr::rankMapping.of(job))};
  // A request may be an expression, which only the slot's size shows the value of.
  const auto requested = [&job](std::string_view request, std::size_t held) {
    const auto most = static_cast<std::int64_t>(held);
    return static_cast<std::uint32_t>(
        std::clamp<std::int64_t>(job.get(request).integer().value_or(most), 0, most));
  };
  plan.requestCpus = std::max(requested(attr::requestCpus, plan.cpusPerSlot), 1U);
  if (job.find(attr::requestGpus) != nullptr)
    plan.requestGpus = requested(attr::requestGpus, sandbox.slots.front().slot.gpus.size());
  const auto hostOf = [](const wire::Peer& peer) {
    return peer.address.empty() || isSocketPath(peer.address) ? "" : HostPort::parse(peer.address).host;
  };
  plan.firstAddress = hostOf(gang.nodes.front());
  for (const wire::Peer& peer : gang.nodes) {
    if (plan.batch) plan.addresses.push_back(hostOf(peer));
    plan.nodes.push_back(peer.name);
    if (plan.peerAddress.empty() && peer.host != self->host) plan.peerAddress = peer.address;
  }

  for (const SlotSetup& setup : sandbox.slots) {
    const std::uint32_t rank = setup.slot.rank;
    const auto shared = [&](const std::string& path, std::string_view attribute) {
      const bool numbered = jobFile(*setup.job, attribute, rank) != jobFile(*setup.job, attribute, rank + 1);
      return path != "/dev/null" && !numbered && !plan.batch;
    };
    mpi::RankPlan& entry = plan.ranks.emplace_back(
        rank, setup.slot.part, std::move(processes.at(plan.ranks.size())),
        shared(setup.command.output, attr::out), shared(setup.command.error, attr::err));
    // Only the script writes. Another node would make an empty file, if its name differs there.
    if (rank != 0 && plan.batch && sandbox.order->inPlace && !plan.attached)
      entry.process.output = entry.process.error = "/dev/null";
    if (rank != 0 && (plan.batch || attr::inputToRankZero.of(job))) entry.process.input = "/dev/null";
  }
  const std::vector<Slot>& slots = sandbox.order->slots;
  plan.gpus =
      join(gpuVariables(site, slots, slots, Environment(plan.ranks.front().process.environment)), " ");
  addShare(plan, site, slots);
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
  process.container = setup.container;
  process.umask = umaskOf(*setup.job);
  process.limits = resourceLimitsOf(*setup.job);
  const bool appends = sandbox.order->resumption.appends || appendsOnRestart(*setup.job);
  process.keepOutput = sandbox.order->sharesOutput || appends;
  process.keepError = sandbox.order->sharesError || appends;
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
                        .timeout = site.unkillableAfter,
                        .predecessor = sandbox.predecessor};
  std::vector<ProcessPlan> processes;
  processes.reserve(sandbox.slots.size());
  for (const SlotSetup& setup : sandbox.slots) processes.push_back(processOf(site, sandbox, setup));
  if (site.privateTmp) launch.privateTmp = privateTmpOf(site, sandbox, processes);
  if (!sandbox.order->gang) {
    launch.process = std::move(processes.front());
    launch.process.user = sandbox.owner;
    return launch;
  }
  launch.process = {.executable = site.programs + "/gangway-spawn",
                    .arguments = {launch.attempt.text()},
                    .environment = {"_CONDOR_SCRATCH_DIR=" + sandbox.directory, "HOME=" + sandbox.directory},
                    .user = sandbox.owner};
  // Only the keeper can lift the hard limit, which the ranks inherit.
  launch.process.limits = {{RLIMIT_MEMLOCK, noLimit}};
  // It makes the ranks' output files, and files of its own that it must be able to use.
  if (const auto mask = umaskOf(*sandbox.slots.front().job)) launch.process.umask = *mask & 077;
  launch.spawnPlan = mpi::encodeOrder(gangPlanOf(site, sandbox, std::move(processes)));
  return launch;
}

}  // namespace gangway::agent
