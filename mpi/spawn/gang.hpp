// One gang on one node, from its plan to its end. It reports what becomes of the ranks; the negotiator
// judges.
//
// It ends when told to stop, or once the ranks on all nodes have exited, which the nodes learn by a last
// fence. Until then it stays, even with no rank left, to carry fences and to run remote shells in its slots.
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
#include "core/wire/pending_requests.hpp"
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
#include "mpi/spawn/pmix_server.hpp"
#include "mpi/spawn/prompt_acks.hpp"
#include "mpi/spawn/ranks.hpp"
#include "mpi/spawn/shells.hpp"

namespace gangway::mpi {

class Gang {
 public:
  // `agent` is the channel that the plan came on. Stops `loop` once the last status is sent.
  Gang(Loop& loop, Descriptor agent, GangPlan plan);

 private:
  enum class Topic : std::uint8_t { fence, fetch, fetched, shell, output, launched };
  enum class Stage : std::uint8_t { serving, writingLastOutput, left };

  RankEvents rankEvents();
  Output::Handlers outputHandlers();
  OutputRoutes::Handlers routeHandlers();
  Send sender(Topic topic);
  void prepare();
  void openEntrance();
  void leaveOnceDelivered();
  void obey(const SpawnOrder& order);
  void lose(NodeIndex peer);
  void go();
  void startRanks(const std::string& gathered);
  void stop(Duration grace, int signal = 0);
  void fail(Fault fault);
  void blame(std::uint32_t rank, Exit::Kind kind, int code);

  void reap();
  void account(const Reaped& child);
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
  void fence(const std::string& name, const std::vector<std::uint32_t>& ranks, const std::string& data,
             const pmix::Answer& answer);
  void fetch(std::uint32_t rank, const pmix::Answer& answer);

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
  OutputRoutes routes_;
  // Only on the first node of a gang that is attached.
  std::shared_ptr<StandardStreams> client_;
  Output output_;
  Ranks ranks_;
  NestedPrograms nested_;
  std::optional<PmiServer> pmi_;
  std::optional<IdleCallers> idleCallers_;
  std::optional<Shells> shells_;
  // For remote shells, from nodes that started sooner.
  std::vector<std::pair<NodeIndex, std::string>> earlyPackets_;
  std::optional<LaunchedRanks> launched_;
  std::optional<Entrance> entrance_;
  std::optional<GangPort> port_;
  std::optional<PromptAcks> promptAcks_;
  PendingRequests<pmix::Answer> fetches_;

  Timer repeatTimer_;
  bool repeating_ = false;
  Timer graceTimer_;
  Timer routeTimer_;
  bool going_ = false;
  std::optional<Duration> stopBy_;
  std::optional<Duration> startedAt_;
  bool allExited_ = false;
  Stage stage_ = Stage::serving;
};

}  // namespace gangway::mpi
