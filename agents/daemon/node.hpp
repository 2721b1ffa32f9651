// The agent of a node with slots. It joins the protocol (agents/protocol) to the world: the negotiator, the
// keeper, the sandboxes and other agents. It keeps nothing that matters, so it may be killed at any moment.
#pragma once

#include <functional>
#include <optional>

#include "agents/daemon/chirp_server.hpp"
#include "agents/daemon/discovery.hpp"
#include "agents/daemon/keeper_link.hpp"
#include "agents/daemon/meter.hpp"
#include "agents/daemon/negotiator_link.hpp"
#include "agents/daemon/peer_relay.hpp"
#include "agents/daemon/roster_relay.hpp"
#include "agents/health/health.hpp"
#include "agents/health/loader_check.hpp"
#include "agents/health/scratch_guard.hpp"
#include "agents/protocol/attempts.hpp"
#include "agents/relay/job_questions.hpp"
#include "agents/relay/job_relay.hpp"
#include "agents/sandbox/sandboxes.hpp"
#include "agents/sharing/path_prober.hpp"
#include "core/os/readiness.hpp"

namespace gangway::agent {

class Node {
 public:
  // Stops `loop` if the node cannot join, or has shut down. `passInputsOn` takes the nodes that call for a
  // gang's inputs. Throws Error.
  Node(Loop& loop, const Options& options, Membership& membership, Discovery survey, Staging staging,
       std::function<void(Accepted)> passInputsOn, Readiness& readiness);

  // Interrupts the jobs, reports them, and ends the keeper.
  void shutDown(Duration grace);

 private:
  NegotiatorLink::Handlers negotiatorHandlers();
  void reconfigure();
  void fromNegotiator(wire::ToAgent message);
  void fromKeeper(keeper::Report report);
  void update(const keeper::Record& record);
  void count(const keeper::AuditAnswer& counted);
  void adopt(const keeper::Inventory& inventory);
  void keeperLost(bool heard);
  void reopenKeeper();
  void post(const keeper::Relay& relay);
  relay::JobRelay::Handlers jobRelayHandlers();
  void giveUp(const std::string& reason);

  // Carries out what the protocol has decided.
  void act();
  void carryOut(Effect effect);
  RosterRelay::Handlers rosterHandlers();
  void complete(const StartOrder& order);
  void prepare(const StartOrder& order);
  void finish(const Finish& effect);
  void stageOut(Finish effect);
  void replaceKeeperIfIdle();
  void continueShutdown();
  void endKeeper();

  Loop& loop_;
  Readiness& readiness_;
  Membership& membership_;
  std::vector<std::uint32_t> ownThreads_;
  // As surveyed, and as last offered.
  NodeOffer found_;
  NodeOffer offer_;
  Site site_;
  Attempts attempts_;
  Health health_;
  ScratchGuard scratch_;
  Sandboxes sandboxes_;
  LoaderCheck loader_;
  KeeperLink keeper_;
  NegotiatorLink negotiator_;
  ChirpServer desk_;
  sharing::PathProber pathProber_;
  Meter meter_;
  relay::JobRelay jobRelay_;
  relay::JobQuestions jobQuestions_;
  std::function<void(Accepted)> passInputsOn_;
  std::optional<PeerRelay> peerRelay_;
  RosterRelay rosters_{loop_, rosterHandlers()};
  std::uint64_t incarnation_ = 0;
  Timer keeperRetry_;
  int keeperFailures_ = 0;
  bool acting_ = false;

  enum class Shutdown : std::uint8_t { no, stoppingJobs, reporting, endingKeeper };
  Shutdown shutdown_ = Shutdown::no;
  Timer timeout_;
};

}  // namespace gangway::agent
