#include "mpi/spawn/launched_settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <string>

#include "core/os/files.hpp"
#include "core/process/provided_variables.hpp"
#include "core/steps/request.hpp"
#include "core/text/strings.hpp"
#include "mpi/link/callers_directory.hpp"
#include "mpi/spawn/rank_variables.hpp"

namespace gangway::mpi {
namespace {

// Marks a launcher's daemon that serves one slot, and not all of a node's.
constexpr const char* oneSlotVariable = "GANGWAY_GANG_ONE_SLOT";

// One of the gang's slots on this node, or all of them under that one's name.
struct Share {
  const RankPlan& slot;
  bool oneSlot;
};

Share shareOf(const GangPlan& plan, std::optional<std::int64_t> number, bool oneSlot) {
  const auto slot =
      std::ranges::find_if(plan.ranks, [&](const RankPlan& rank) { return rank.rank == number; });
  return slot != plan.ranks.end() ? Share{*slot, oneSlot} : Share{plan.ranks.front(), false};
}

Environment shareEnvironment(const GangPlan& plan, const Machine& machine, const Share& share) {
  Environment environment = slotEnvironment(plan, share.slot, machine);
  if (share.oneSlot) {
    environment.set(oneSlotVariable, "1");
  } else {
    environment.add(split(plan.gpus, " "));
  }
  return environment;
}

std::optional<std::int64_t> numberIn(const Environment& environment, const char* name) {
  return parseInteger(environment.find(name).value_or(""));
}

RankPlace placeGivenBy(const Environment& launcher, bool hydra) {
  const auto number = [&](const char* ofHydra, const char* ofOpenMpi, std::int64_t otherwise) {
    return numberIn(launcher, hydra ? ofHydra : ofOpenMpi).value_or(otherwise);
  };
  return {number("PMI_RANK", "OMPI_COMM_WORLD_RANK", 0), number("PMI_SIZE", "OMPI_COMM_WORLD_SIZE", 1),
          number("MPI_LOCALRANKID", "OMPI_COMM_WORLD_LOCAL_RANK", 0),
          std::max<std::int64_t>(number("MPI_LOCALNRANKS", "OMPI_COMM_WORLD_LOCAL_SIZE", 1), 1)};
}

// A launcher's own value may happen to be one that Gangway provided, as PMI_RANK=0 does.
bool belongsToLauncher(const std::string& name, bool hydra) {
  return name == "PWD" || name.starts_with(hydra ? "PMI_" : "PMIX_");
}

// A count is never raised above the slot's by itself: a script that exports that very number cannot be told
// from one that exports nothing.
void shareOutThreads(Environment& environment, const std::vector<std::string>& provided, std::int64_t cpus) {
  const auto isOurs = [&](const char* name) { return std::ranges::count(provided, name) > 0; };
  const auto asked = isOurs("OMP_NUM_THREADS") ? std::nullopt : numberIn(environment, "OMP_NUM_THREADS");
  for (const char* name : threadVariables) {
    const auto count = numberIn(environment, name);
    if (count && isOurs(name))
      environment.set(name,
                      std::to_string(std::max<std::int64_t>(std::min(asked.value_or(*count), cpus), 1)));
  }
}

// Open MPI names its segments by host and local rank, so the daemons of two slots need a directory each.
void separateSegments(Environment& environment, const GangPlan& plan, const RankPlan& slot) {
  const std::string directory = fmt::format("{}/slot{}", ownDirectory(plan), slot.rank);
  makeDirectories(directory);
  for (const char* component : {"btl_vader", "btl_sm", "osc_sm", "osc_rdma"})
    environment.set(fmt::format("OMPI_MCA_{}_backing_directory", component), directory);
}

}  // namespace

ProcessPlan shellProcess(const GangPlan& plan, const Machine& machine, std::string_view host,
                         std::string_view command, Environment caller, const std::string& folder) {
  const Share share = shareOf(plan, parseInteger(host), true);
  const ProcessPlan& slot = share.slot.process;
  Environment environment = shareEnvironment(plan, machine, share);
  std::string directory = slot.directory;
  const auto scratch = environment.find("_CONDOR_SCRATCH_DIR");
  if (scratch && (directory + "/").starts_with(*scratch + "/")) {
    // The launcher's own directory is missing here, so its daemons are to work in this node's counterpart.
    if (caller.find(callersDirectoryVariable)) directory = *scratch + folder;
    // If this fails, so does the start, which says why.
    std::error_code ignored;
    std::filesystem::create_directories(directory, ignored);
    // Open MPI's fall back to HOME. The ranks get the job's own back, as with all that is provided.
    environment.set("HOME", directory);
    caller.erase("HOME");
  } else {
    caller.erase(callersDirectoryVariable);
  }
  if (command.find("hydra_") != std::string_view::npos) {
    const auto own = environment.find("LD_PRELOAD");
    environment.set("LD_PRELOAD", (own ? *own + ":" : "") + machine.libexec + "/hydra_hook.so");
  }
  markProvided(environment, Environment(slot.environment));
  // With the caller's record, what its launcher copies to this node is known for Gangway's too.
  const std::string records =
      environment.find(providedRecord).value_or("") + caller.find(providedRecord).value_or("");
  environment.add(caller.entries());
  environment.set(providedRecord, records);
  return {.executable = "/bin/sh",
          .arguments = {"-c", std::string(command)},
          .environment = environment.entries(),
          .directory = directory,
          .threads = share.oneSlot ? slot.threads : nodeThreads(plan),
          .limits = slot.limits};
}

RankGrant grantFor(const GangPlan& plan, const Machine& machine, const RankRequest& request) {
  const Environment parent(request.parentEnvironment);
  Environment environment(request.environment);
  const RankPlace place = placeGivenBy(environment, request.hydra);
  const Share share =
      shareOf(plan, numberIn(parent, "_CONDOR_PROCNO"), parent.find(oneSlotVariable).has_value());
  const Environment here = shareEnvironment(plan, machine, share);

  environment.set(providedRecord,
                  environment.find(providedRecord).value_or("") + parent.find(providedRecord).value_or(""));
  const std::vector<std::string> provided = providedNames(environment);
  for (const std::string& name : provided) {
    if (!belongsToLauncher(name, request.hydra)) environment.erase(name);
  }
  environment.erase(providedRecord);
  const Environment users = environment;
  // Before the slot's own place comes back with the rest.
  addRankPlace(environment, place);
  for (const std::string& name : provided) {
    if (const auto value = here.find(name)) environment.suggest(name, *value);
  }
  environment.set("GANGWAY_GANG_LAUNCHER", request.hydra ? "hydra" : "openmpi");
  if (plan.step > 0) environment.set(steps::numberVariable, std::to_string(plan.step));
  const std::int64_t slots = share.oneSlot ? 1 : std::ssize(plan.ranks);
  shareOutThreads(environment, provided, slots * plan.cpusPerSlot / place.localSize);
  if (!request.hydra) separateSegments(environment, plan, share.slot);
  if (!users.find("OMPI_MCA_btl_tcp_if_include")) reconcileInterfaces(environment);
  // Slot 0's, by which a PMI-2 client would take every rank for rank 0.
  if (environment.find("PMI_FD")) {
    for (const char* name : {"PMI_PORT", "PMI_ID"}) environment.erase(name);
  }
  markProvided(environment, users);

  // A launcher binds from the node's first core, and so to those of another step.
  if (request.bound && plan.step > 0 && plan.ranks.size() * plan.cpusPerSlot < plan.share.cpus.size()) {
    const bool oneEach = place.localSize == std::ssize(plan.ranks) && place.localRank < place.localSize;
    return {environment.entries(),
            oneEach ? plan.ranks.at(static_cast<std::size_t>(place.localRank)).process.threads
                    : nodeThreads(plan)};
  }
  // mpirun itself has one slot's cores, but starts the ranks of all the slots on its node.
  const bool widens = !request.hydra && !request.bound && !share.oneSlot &&
                      environment.find("OMPI_MCA_hwloc_base_binding_policy") == "none";
  return {environment.entries(), widens ? nodeThreads(plan) : std::vector<std::uint32_t>()};
}

}  // namespace gangway::mpi
