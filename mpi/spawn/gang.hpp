// The job shell of one gang on one node, from its plan to its end. It starts the gang's ranks or its batch
// script, and reports what becomes of them; the negotiator judges.
//
// It ends when told to stop, or once the ranks on all nodes have exited, which the nodes learn by a last
// fence. Until then it stays, even with no rank left, to carry fences and to run steps in its slots.
// It fails if another node leaves its messages unanswered for the plan's timeout.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/process/tree.hpp"
#include "core/transport/channel.hpp"
#include "mpi/entry/entrance.hpp"
#include "mpi/exchange/fences.hpp"
#include "mpi/exchange/output_routes.hpp"
#include "mpi/exchange/rank_status.hpp"
#include "mpi/fabric/node_traits.hpp"
#include "mpi/spawn/gang_port.hpp"
#include "mpi/spawn/idle_callers.hpp"
#include "mpi/spawn/launched_ranks.hpp"
#include "mpi/spawn/mpi_programs.hpp"
#include "mpi/spawn/pmi_server.hpp"
#include "mpi/spawn/ranks.hpp"
#include "mpi/spawn/spawns.hpp"
#include "mpi/spawn/steps.hpp"

namespace gangway::mpi {

class Gang {
 public:
  // `agent` is the channel that the plan came on. Stops `loop` once the last status is sent.
  Gang(Loop& loop, Descriptor agent, GangPlan plan);

 private:
  enum class Topic : std::uint8_t { fence, namespaces, names, steps, output, launched, watch };
  enum class Stage : std::uint8_t { serving, writingLastOutput, left };

  RankEvents rankEvents();
  Output::Handlers outputHandlers();
  OutputRoutes::Handlers routeHandlers();
  Send sender(Topic topic);
  void prepare();
  void openEntrance();
  // The ranks here, of all steps.
  std::vector<RankProcess> processes() const;
  void leaveOnceDelivered();
  void failIfUndelivered();
  void obey(const SpawnOrder& order);
  void lose(NodeIndex peer);
  void go();
  void startRanks(const std::string& gathered);
  void stop(Duration grace, int signal = 0);
  void fail(Fault fault);
  void blame(std::uint32_t rank, Exit::Kind kind, int code);

  void reap();
  void account(const Reaped& child);
  void meetIfDone();
  void endIfOver();
  void end();
  void awaitOutput();
  void watchRoutes();
  void leave();
  void report();

  void post(NodeIndex to, Topic topic, std::string_view message);
  void repeatLater();
  void checkPeers();
  void deliver(NodeIndex from, std::string_view message);

  Loop& loop_;
  GangPlan plan_;
  Machine machine_ = Machine::probe();
  NodeTraits traits_;
  Channel agent_;
  Signals signals_;
  Starter starter_;
  RankStatus rankStatus_;
  Progress reported_;
  ReliableChannel peers_;
  Fences fences_;
  Namespaces namespaces_;
  NameService names_;
  OutputRoutes routes_;
  // Only on the first node of a gang that is attached.
  std::shared_ptr<StandardStreams> client_;
  Output output_;
  Ranks ranks_;
  NestedPrograms nested_;
  Spawns spawns_;
  watch::Watcher watcher_;
  std::optional<PmiServer> pmi_;
  std::optional<IdleCallers> idleCallers_;
  std::optional<Steps> steps_;
  // For steps and the PMIx server, from nodes that started sooner.
  std::vector<std::pair<NodeIndex, std::string>> earlyMessages_;
  bool started_ = false;
  std::optional<LaunchedRanks> launched_;
  std::optional<Entrance> entrance_;
  std::optional<GangPort> port_;

  Timer repeatTimer_;
  bool repeating_ = false;
  Timer graceTimer_;
  Timer routeTimer_;
  bool going_ = false;
  std::optional<Duration> stopBy_;
  std::optional<Duration> startedAt_;
  bool doneHere_ = false;
  bool allExited_ = false;
  Stage stage_ = Stage::serving;
};

}  // namespace gangway::mpi
