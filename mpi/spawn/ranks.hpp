// The processes of a gang's ranks on one node, each with its streams and its PMI-1 socket.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "core/transport/stream.hpp"
#include "mpi/exchange/pmi1.hpp"
#include "mpi/spawn/output.hpp"
#include "mpi/spawn/settings.hpp"

namespace gangway::mpi {

class Ranks {
 public:
  Ranks(Loop& loop, const Plan& plan, Starter& starter, Fences& fences, RankEvents events, Output& output);

  // Does all that can fail short of starting them: checks each program and opens each file. Blocks.
  std::optional<Fault> prepare();
  // Needs the PMIx server. Throws Error.
  void start(const Machine& machine);

  // The rank that `child` was, if any.
  std::optional<std::uint32_t> reaped(pid_t child);
  bool anyAlive() const { return !alive_.empty(); }

 private:
  struct Streams {
    Descriptor input;
    Descriptor output;
    Descriptor error;
  };

  std::optional<Fault> prepare(const RankPlan& rank);
  Descriptor openFor(const RankPlan& rank, const std::string& path, bool shared, Output::Conduit conduit);
  Descriptor servePmi1(const RankPlan& rank);

  Loop& loop_;
  const Plan& plan_;
  Starter& starter_;
  Output& output_;
  Pmi1 pmi1_;
  std::map<std::uint32_t, Streams> streams_;
  std::map<std::uint32_t, Stream> pmi1Sockets_;
  std::map<pid_t, std::uint32_t> alive_;
};

}  // namespace gangway::mpi
