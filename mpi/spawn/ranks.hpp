// The processes of a gang's ranks on one node, each with its streams.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "mpi/entry/job_processes.hpp"
#include "mpi/entry/standard_streams.hpp"
#include "mpi/spawn/output.hpp"
#include "mpi/spawn/pmi_server.hpp"
#include "mpi/spawn/settings.hpp"

namespace gangway::mpi {

class Ranks {
 public:
  Ranks(const GangPlan& plan, Starter& starter, Output& output)
      : plan_(plan), starter_(starter), output_(output) {}

  // Does all that can fail short of starting them: checks each program and opens each file. Blocks.
  std::optional<Fault> prepare();
  // Call it before prepare() on every node of a gang that is attached. Only the first has `client`.
  void attach(const StandardStreams* client);
  // `pmi` is as for startRank(). `map`, with any note, is first written to rank 0's standard error. Of a
  // batch job, only slot 0 starts. Throws Error.
  void start(const Machine& machine, const PmiServer* pmi, const std::string& map);

  // The rank that `child` was, if any.
  std::optional<std::uint32_t> reaped(pid_t child);
  // 0 unless `rank` is alive here.
  pid_t processOf(std::uint32_t rank) const;
  std::vector<RankProcess> processes() const;
  bool anyAlive() const { return !alive_.empty(); }

 private:
  struct Streams {
    Descriptor input;
    Descriptor output;
    Descriptor error;
    bool isTerminal = false;
  };

  std::optional<Fault> prepare(const RankPlan& rank);
  Descriptor openFor(const RankPlan& rank, const std::string& path, bool shared, Output::Conduit conduit);

  const GangPlan& plan_;
  Starter& starter_;
  Output& output_;
  const StandardStreams* client_ = nullptr;
  std::map<std::uint32_t, Streams> streams_;
  std::map<pid_t, std::uint32_t> alive_;
};

}  // namespace gangway::mpi
