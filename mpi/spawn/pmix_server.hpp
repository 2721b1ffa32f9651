// The embedded PMIx server of one gang on one node. libpmix allows one in a process, and leaks with each job,
// so this is never shut down: the process ends instead. Handlers and methods belong to the loop's thread.
#pragma once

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

struct Handlers {
  RankEvents events;
  // All of `ranks` on this node have entered a fence. No ranks means the whole gang. Fences of different
  // names do not mix.
  std::function<void(const std::string& name, const std::vector<std::uint32_t>& ranks,
                     const std::string& data, Answer)>
      fence;
  // A rank here needs what `rank`, on another node, has published.
  std::function<void(std::uint32_t rank, Answer)> fetch;
};

// `jobsLibrary` is the path of the job's own libpmix, or empty. Throws Error.
void startServer(Loop& loop, const GangPlan& plan, const std::string& jobsLibrary, Handlers handlers);
// Where it listens, on loopback. Throws Error.
std::uint16_t port();

// `parts` has each rank's part of the job. Throws Error.
void registerGang(const GangPlan& plan, const std::vector<std::uint32_t>& parts);

// NAME=value entries by which `rank` finds the server. Throws Error.
std::vector<std::string> variablesOf(std::uint32_t rank);

// What `rank`, on this node, has published; answered once it has.
void lookUp(std::uint32_t rank, Answer answer);

}  // namespace gangway::mpi::pmix
