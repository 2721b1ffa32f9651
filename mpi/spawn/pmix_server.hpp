// The embedded PMIx server of one job on one node, for all its steps. libpmix allows one in a process, and
// leaks with each job, so this is never shut down: the process ends instead. Handlers and methods belong to
// the loop's thread.
#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/transport/loop.hpp"
#include "mpi/exchange/rank_events.hpp"
#include "mpi/link/orders.hpp"

namespace gangway::mpi::pmix {

// Without data, the request has failed.
using Answer = std::function<void(std::optional<std::string> data)>;

// PMIX_RANK_WILDCARD
inline constexpr std::uint32_t allRanks = UINT32_MAX - 1;

struct Process {
  // Its namespace.
  std::string name;
  std::uint32_t rank = 0;

  auto operator<=>(const Process&) const = default;
};

struct Handlers {
  // Null if the namespace has no ranks here any more.
  std::function<const RankEvents*(const std::string& name)> eventsOf;
  // All of `processes` on this node have entered a fence. Fences of different purposes do not mix.
  std::function<void(const std::string& purpose, std::vector<Process> processes, std::string data, Answer)>
      fence;
  // A rank here needs what one on another node has published.
  std::function<void(const Process&, Answer)> fetch;
};

// `jobsLibrary` is the path of the job's own libpmix, or empty. Throws Error.
void startServer(Loop& loop, const GangPlan& plan, const std::string& jobsLibrary, Handlers handlers);
// Where it listens, on loopback. Throws Error.
std::uint16_t port();

// For a gang or a step, which need not have ranks here. `parts` has each rank's program. Throws Error.
void registerGang(const GangPlan& plan, const std::vector<std::uint32_t>& parts,
                  const std::optional<Process>& parent);
// Does not wait.
void deregisterGang(const std::string& name);

// NAME=value entries by which a rank finds the server. Throws Error.
std::vector<std::string> variablesOf(const Process& process);

// What a rank on this node has published; answered once it has.
void lookUp(const Process& process, Answer answer);

}  // namespace gangway::mpi::pmix
