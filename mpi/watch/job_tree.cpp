#include "mpi/watch/job_tree.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/inspection/views.hpp"
#include "core/process/environment.hpp"
#include "core/process/launchers.hpp"
#include "core/process/tree.hpp"
#include "core/text/strings.hpp"
#include "mpi/watch/places.hpp"

namespace gangway::watch {
namespace {

// The rank that `launcher` has made of its child, if it has.
std::optional<RankTree> launchedRank(pid_t launcher, pid_t child) {
  const std::string entries = procText(child, "environ");
  const Environment environment(split(entries, std::string_view("\0", 1)));
  // The child also has the variables of the slot that the launcher runs in, by either family's names.
  const bool hydra = procLink(launcher, "exe").find("hydra") != std::string::npos;
  const auto number = [&](const char* name) { return parseInteger(environment.find(name).value_or("")); };
  const auto rank = number(hydra ? "PMI_RANK" : "OMPI_COMM_WORLD_RANK");
  const auto size = number(hydra ? "PMI_SIZE" : "OMPI_COMM_WORLD_SIZE");
  if (!rank || !size || *rank < 0 || *rank >= *size) return std::nullopt;
  return RankTree{
      .step = inspection::launchedStep, .rank = static_cast<std::uint32_t>(*rank), .launchedWith = *size};
}

// Adds `process` and all below it to the tree at `at`, or to trees of their own.
void addProcesses(std::vector<RankTree>& trees, std::size_t at, pid_t process) {
  std::vector<std::pair<std::size_t, pid_t>> found{{at, process}};
  for (std::size_t next = 0; next < found.size(); ++next) {
    const auto [tree, parent] = found[next];
    trees[tree].processes.push_back(parent);
    const std::vector<pid_t> children = childrenOf(parent);
    const bool launches = !children.empty() && trees[tree].launchedWith == 0 && isLauncher(parent);
    for (const pid_t child : children) {
      const bool standsIn = launches && procLink(child, "exe").find("/gangway-rank") != std::string::npos;
      auto rank = launches && (standsIn || !isLauncher(child)) ? launchedRank(parent, child) : std::nullopt;
      found.emplace_back(rank ? trees.size() : tree, child);
      if (rank) trees.push_back(*std::move(rank));
    }
  }
}

void findMpiProcess(RankTree& tree, Unwinder& unwinder) {
  for (const pid_t process : tree.processes) {
    const MpiLinkage linkage = unwinder.linkageOf(fmt::format("/proc/{}/exe", process));
    const auto loaded = [process] {
      return std::ranges::any_of(mappingsOf(process), [](const Mapping& mapping) {
        return isMpiLibrary(std::string_view(mapping.path).substr(mapping.path.rfind('/') + 1));
      });
    };
    if (linkage == MpiLinkage::none && (isLauncher(process) || !loaded())) continue;
    tree.mpiProcess = process;
    tree.builtInMpi = linkage == MpiLinkage::builtIn;
    return;
  }
}

}  // namespace

std::vector<RankTree> findRanks(const std::vector<mpi::RankProcess>& started, bool andChildren,
                                Unwinder& unwinder) {
  std::vector<RankTree> trees;
  std::set<pid_t> known;
  const std::vector<pid_t> children = andChildren ? childrenOf(::getpid()) : std::vector<pid_t>();
  // The job shell also knows the ranks of an mpirun that is a step, which are found below that launcher.
  std::map<pid_t, std::uint32_t> stepOfLaunched;
  for (const mpi::RankProcess& first : started) {
    if (andChildren && std::ranges::count(children, first.pid) == 0) {
      stepOfLaunched[first.pid] = first.step;
      continue;
    }
    known.insert(first.pid);
    trees.push_back({.step = first.step, .rank = first.rank});
    addProcesses(trees, trees.size() - 1, first.pid);
  }
  for (const pid_t child : children) {
    if (known.contains(child)) continue;
    trees.emplace_back();
    addProcesses(trees, trees.size() - 1, child);
  }
  for (RankTree& tree : trees) {
    for (const pid_t process : tree.processes) {
      known.insert(process);
      if (tree.launchedWith > 0 && stepOfLaunched.contains(process)) tree.step = stepOfLaunched[process];
    }
    if (tree.rank) findMpiProcess(tree, unwinder);
  }
  unwinder.forgetAllBut(known);
  return trees;
}

}  // namespace gangway::watch
