// One program's connection to the PMI server. It begins in PMI-1, whose requests are lines of
// "cmd=NAME key=value ...". It may change to PMI-2, whose requests are "cmd=NAME;key=value;" after their
// length in six characters. No I/O.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "mpi/exchange/pmi_store.hpp"
#include "mpi/exchange/rank_events.hpp"

namespace gangway::mpi {

class PmiSession {
 public:
  // May be called after the session is gone.
  using Write = std::function<void(const std::string& bytes)>;

  PmiSession(const GangPlan& plan, PmiStores& stores, const RankEvents& events, Write write);

  // Serves the request at the front of `bytes` and returns its length, or 0 if it is not whole. Throws Error
  // on one that makes no sense.
  std::size_t take(std::string_view bytes);
  // The connection has closed.
  void close();

 private:
  using Request = std::map<std::string, std::string>;

  void serveVersion1(std::string_view line);
  // False if the request is not about names.
  bool serveNames(Request& request, const Write& answer) const;
  void takeSpawnLine(std::string_view line, const Write& answer);
  void serveVersion2(Request request);
  void identify(const std::string& rank);
  void connect();
  void finalize();
  void abort(const std::string& status);
  // These throw Error before identify() and connect().
  const RankPlan& rank() const;
  PmiStore& store() const;

  const GangPlan& plan_;
  PmiStores& stores_;
  const RankEvents& events_;
  Write write_;
  const RankPlan* rank_ = nullptr;
  // From MPI_Init to MPI_Finalize.
  std::shared_ptr<PmiStore> store_;
  bool version2_ = false;
  // Of a request to spawn: the lines of the present program, and the programs before it.
  Request spawnLines_;
  SpawnCall spawn_;
};

}  // namespace gangway::mpi
