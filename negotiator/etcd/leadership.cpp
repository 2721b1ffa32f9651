#include "negotiator/etcd/leadership.hpp"

#include <thread>

#include "core/os/log.hpp"
#include "core/os/system.hpp"
#include "negotiator/etcd/housekeeper.hpp"

namespace gangway::etcd {
namespace {

using namespace std::chrono_literals;

constexpr Duration renewalPause = 400ms;
// A member that hangs must leave time to ask another within the lease.
constexpr Duration renewalTimeout = 1s;
// For clocks that run at different rates.
constexpr Duration driftAllowance = 100ms;
// etcd extends its leases when it elects a leader of its own, which takes a second or two.
constexpr Duration longestDoubt = 3s;

}  // namespace

Leadership::Leadership(const EtcdConfig& config) : client_(config, renewalTimeout) {}

std::unique_ptr<Leadership> Leadership::campaign(const EtcdConfig& config, const std::string& name) {
  std::unique_ptr<Leadership> self(new Leadership(config));
  const std::string key = leaderKey(config);
  const Duration asked = timeSinceBoot();
  self->lease_ = self->client_.grant(leaderLease);
  // The lease tells whose the key is, also where the answer to a first try was lost.
  const Result result =
      self->client_.transact({{{key, Revision{0}}},
                              {Put{key, name, self->lease_}, Put{reclaimTurnKey(config), ""}, Get{key}},
                              {Get{key}}});
  const Entry& leader = result.entries.back().at(0);
  if (leader.lease != self->lease_) return nullptr;
  self->fence_ = {key, leader.created};
  self->certainUntil_ = asked + leaderLease - driftAllowance;
  self->renewals_.emplace(renewalPause, [leadership = self.get()] { leadership->prove(); });
  return self;
}

std::unique_ptr<Leadership> Leadership::seize(const EtcdConfig& config, const std::string& name) {
  Client client(config, bulkTimeout);
  for (bool deposed = false;; deposed = true) {
    if (auto won = campaign(config, name)) {
      if (deposed) std::this_thread::sleep_for(leaderLease);
      return won;
    }
    client.transact({.then = {Erase{leaderKey(config)}}});
  }
}

Leadership::~Leadership() {
  giveUp();
  renewals_.reset();
  try {
    if (lease_ != LeaseId{}) client_.revoke(lease_);
  } catch (const Error&) {
    // Ignored: the lease runs out by itself.
  }
}

void Leadership::prove() {
  if (over()) return;
  const Duration asked = timeSinceBoot();
  // A member that is cut off may go on renewing leases for a moment. Only a quorum can answer the read.
  if (client_.keepAlive(lease_) && client_.transact({{fence_}, {Get{fence_.key}}}).held) {
    certainUntil_ = asked + leaderLease - driftAllowance;
  } else {
    logWarning("etcd no longer has this negotiator as the leader");
    giveUp();
  }
}

bool Leadership::certain() const {
  return !givenUp_ && timeSinceBoot() < certainUntil_.load();
}

bool Leadership::over() const {
  return givenUp_ || timeSinceBoot() > certainUntil_.load() + longestDoubt;
}

}  // namespace gangway::etcd
