#include "mpi/spawn/mpi_programs.hpp"

#include <fmt/core.h>

#include <utility>
#include <vector>

#include "core/os/files.hpp"
#include "core/process/tree.hpp"
#include "core/text/error.hpp"

namespace gangway::mpi {
namespace {

// Long enough for a tool that only asks the server something.
constexpr Duration nestedTimeout{5'000};

// The processes at and below `root` that have loaded an MPI library, parents first.
std::vector<pid_t> mpiProcessesUnder(pid_t root) {
  std::vector<pid_t> tree{root};
  for (std::size_t next = 0; next < tree.size(); ++next) {
    for (const pid_t child : childrenOf(tree[next])) tree.push_back(child);
  }
  std::erase_if(tree, [](pid_t process) {
    return readIfThere(fmt::format("/proc/{}/maps", process)).find("/libmpi") == std::string::npos;
  });
  return tree;
}

}  // namespace

NestedPrograms::NestedPrograms(Loop& loop, std::function<pid_t(std::uint32_t)> processOf,
                               std::function<void(std::uint32_t)> onNested)
    : loop_(loop), processOf_(std::move(processOf)), onNested_(std::move(onNested)) {}

void NestedPrograms::connected(std::uint32_t rank) {
  Rank& state = ranks_.try_emplace(rank, loop_).first->second;
  if (++state.connections == 2) state.timer.after(nestedTimeout, [this, rank] { judge(rank); });
}

void NestedPrograms::left(std::uint32_t rank) {
  const auto found = ranks_.find(rank);
  if (found == ranks_.end() || found->second.connections == 0) return;
  --found->second.connections;
  if (found->second.connections < 2) found->second.timer.cancel();
}

void NestedPrograms::judge(std::uint32_t rank) {
  const pid_t root = processOf_(rank);
  if (root == 0) return;
  // With one, an earlier program has crashed, or this one has connected again for another session. With none,
  // the programs are linked statically.
  if (mpiProcessesUnder(root).size() != 1) return onNested_(rank);
  ranks_.at(rank).connections = 1;
}

std::string mpiProgramOfScript(pid_t root) {
  const std::vector<pid_t> found = mpiProcessesUnder(root);
  if (found.empty() || found.front() == root) return "";
  const std::string words = readIfThere(fmt::format("/proc/{}/cmdline", found.front()));
  return words.substr(0, words.find('\0'));
}

}  // namespace gangway::mpi
