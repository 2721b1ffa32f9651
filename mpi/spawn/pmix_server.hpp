// The embedded PMIx server of one gang on one node. libpmix allows one in a process, and leaks with each job,
// so this is never shut down: the process ends instead. Handlers and methods belong to the loop's thread.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/transport/loop.hpp"
#include "mpi/exchange/pmi1.hpp"

namespace gangway::mpi::pmix {

// Without data, the request has failed.
using Answer = std::function<void(std::optional<std::string> data)>;

struct Handlers {
  RankEvents events;
  // All of `ranks` on this node have entered a fence. No ranks means the whole gang.
  std::function<void(const std::vector<std::uint32_t>& ranks, const std::string& data, Answer)> fence;
  // A rank here needs what `rank`, on another node, has published.
  std::function<void(std::uint32_t rank, Answer)> fetch;
};

// Throws Error.
void startServer(Loop& loop, const Plan& plan, Handlers handlers);

// NAME=value entries by which `rank` finds the server. Throws Error.
std::vector<std::string> variablesOf(std::uint32_t rank);

// What `rank`, on this node, has published; answered once it has.
void lookUp(std::uint32_t rank, Answer answer);

}  // namespace gangway::mpi::pmix
