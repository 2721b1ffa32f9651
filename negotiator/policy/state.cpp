#include "negotiator/policy/state.hpp"

#include <algorithm>

#include "negotiator/policy/layout.hpp"

namespace gangway::policy {
namespace {

constexpr double poolsInModestBacklog = 4;
// The accounts share this many places on their shortlists, so that a queue in which every job differs does
// not slow each pass.
constexpr std::size_t shortlistPlaces = 10'000;
constexpr std::size_t leastPlacesEach = 100;
constexpr std::size_t renewalsPerLesson = 64;
constexpr std::size_t revisionsInSlice = 100;

// Null unless one node of each group can be judged for all of it.
const std::vector<NodeClasses::Group>* nodeGroupsOf(const Autocluster& autocluster, const Pool& pool) {
  const Part& part = autocluster.parts.front();
  return autocluster.parts.size() == 1 && part.avoided.empty() ? part.matcher->classes().groups(pool)
                                                               : nullptr;
}

}  // namespace

Reservation ReservationPlan::report() const {
  Reservation reservation{job, account->user, {}, cpus, since, start, basis, length, evicting};
  for (const Node* node : nodes) reservation.nodes.push_back(node->name);
  return reservation;
}

State::State(PoolConfig settings, std::size_t slice)
    : config(std::move(settings)),
      sliceWork(slice),
      pool(config.switches, config.queues),
      accounts(config),
      reader(config, pool, accounts, clock),
      backlog(accounts),
      unread(reader, backlog, slice),
      running(pool, accounts, isFairShare()) {
  if (slice != SIZE_MAX) running.reviseInSlices(revisionsInSlice);
}

bool State::isFeasible(Autocluster& autocluster) const {
  const std::uint64_t step = autocluster.isVolatile ? clock.step : 0;
  const Autocluster::Reach known = autocluster.reach;
  const auto stillHolds = [&] {
    if (known.clockStep != step) return false;
    if (known.feasible) return pool.lastLoss() <= known.poolVersion;
    if (autocluster.namedNodes() != nullptr) return known.poolVersion == pool.version();
    const auto changed = pool.changes().since(known.poolVersion);
    return changed && std::ranges::none_of(*changed, [&](const Node* node) {
             return node->inService && autocluster.suits(*node);
           });
  };
  const auto fits = [&] {
    return autocluster.demand.cpus <= pool.cpusInService() &&
           fitsIdle(autocluster, pool, [](const Node& node) { return node.inService; });
  };
  autocluster.reach = {pool.version(), step, stillHolds() ? known.feasible : fits()};
  return autocluster.reach.feasible;
}

const NodeSet& State::suited(Bucket& bucket) const {
  const Autocluster& autocluster = bucket.autocluster();
  Suited& known = bucket.suited;
  const auto judge = [&](const Node& node) {
    known.nodes.set(node.id, node.inService && autocluster.suits(node));
  };
  const std::uint64_t step = autocluster.isVolatile ? clock.step : 0;
  if (const auto* named = autocluster.namedNodes()) {
    for (const Node* node : *named) judge(*node);
  } else if (const auto changed = pool.changes().since(known.poolVersion);
             changed && known.clockStep == step) {
    for (const Node* node : *changed) judge(*node);
  } else if (const auto* groups = nodeGroupsOf(autocluster, pool)) {
    known.nodes = {};
    for (const auto& [example, nodes] : *groups) {
      if (autocluster.suits(*example)) known.nodes.unite(nodes);
    }
    known.nodes.intersect(pool.inService());
  } else {
    for (const Node& node : pool.nodes()) judge(node);
  }
  known.poolVersion = pool.version();
  known.clockStep = step;
  return known.nodes;
}

const std::optional<Prediction>& State::predict(Bucket& bucket) const {
  if (bucket.predictedAt != bucket.account().lessons) {
    bucket.prediction = running.predict(bucket.features());
    bucket.predictedAt = bucket.account().lessons;
  }
  return bucket.prediction;
}

void State::renew(BackfillCandidate& candidate, std::uint64_t lessons, std::size_t listed) const {
  if (candidate.predictedAt > 0U) {
    const std::uint64_t period = 1 + listed / renewalsPerLesson;
    const std::uint64_t phase = number(candidate.place.job.cluster) + std::uint64_t{candidate.place.job.proc};
    if ((*candidate.predictedAt + phase) / period == (lessons + phase) / period) return;
  }
  candidate.prediction = predict(*candidate.bucket);
  candidate.predictedAt = lessons;
}

std::size_t State::shortlistDepth() const {
  return std::max(shortlistPlaces / std::max<std::size_t>(accounts.active().size(), 1), leastPlacesEach);
}

Outlook State::outlook(Bucket& bucket, Time now) const {
  Outlook outlook = outlookOf(bucket.profile->limit, predict(bucket), now);
  outlook.admittedTo = bucket.profile->admittedTo;
  return outlook;
}

bool State::isOverdue(const Bucket& bucket, Time now) const {
  if (!isFairShare() || now - bucket.first().since < config.scheduling.overdueAfter) return false;
  const Account& account = bucket.account();
  if (account.user.starts_with(nicePrefix)) return false;
  // A user who holds an even share, and has queued several times what the pool holds, waits because of that
  // backlog. Serving it by age would put an end to fair share.
  const auto cpus = static_cast<double>(pool.total().cpus);
  return account.held * std::max(account.factor, 1.0) <
             cpus / static_cast<double>(accounts.active().size()) ||
         hasModestBacklog(account);
}

bool State::hasModestBacklog(const Account& account) const {
  return static_cast<double>(account.waitingCpus) * std::max(account.factor, 1.0) <=
         poolsInModestBacklog * static_cast<double>(pool.total().cpus);
}

}  // namespace gangway::policy
