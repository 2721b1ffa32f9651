#include "negotiator/policy/state.hpp"

#include "negotiator/policy/layout.hpp"

namespace gangway::policy {
namespace {

constexpr double poolsInModestBacklog = 4;

}  // namespace

Reservation Plan::report() const {
  Reservation reservation{job, account->user, {}, cpus, since, start, basis, length, evicting};
  for (const Node* node : nodes) reservation.nodes.push_back(node->name);
  return reservation;
}

State::State(PoolConfig settings)
    : config(std::move(settings)),
      pool(config.switches),
      accounts(config),
      reader(config, pool, accounts, clock),
      backlog(accounts),
      running(pool, accounts, isFairShare()) {}

const Shape::Reach& State::reach(Shape& shape) const {
  Shape::Reach& known = shape.reach;
  const std::uint64_t step = shape.isVolatile ? clock.step : 0;
  if (known.poolVersion == pool.version() && known.clockStep == step) return known;
  known = {pool.version(), step, fitsIdle(shape, pool, [](const Node& node) { return node.inService; })};
  known.everywhere = known.feasible && std::ranges::all_of(pool.nodes(), [&shape](const Node& node) {
                       return !node.inService || shape.suits(node);
                     });
  return known;
}

std::optional<Duration> State::guess(Bucket& bucket) const {
  if (bucket.guessedAt != bucket.account().lessons) {
    bucket.guess = running.guess(*bucket.profile);
    bucket.guessedAt = bucket.account().lessons;
  }
  return bucket.guess;
}

Outlook State::outlook(Bucket& bucket, Time now) const {
  const auto& limit = bucket.profile->limit;
  const auto guessed = guess(bucket);
  return {now, limit ? now + *limit : never, guessed ? now + 2 * *guessed : never};
}

bool State::isOverdue(const Bucket& bucket, Time now) const {
  if (!isFairShare() || now - bucket.first().since < config.scheduling.overdueAfter) return false;
  const Account& account = bucket.account();
  if (account.user.starts_with(nicePrefix)) return false;
  // A user who holds an even share, and has queued several times what the pool holds, waits because of that
  // backlog. Serving it by age would put an end to fair share.
  const auto cpus = static_cast<double>(pool.total().cpus);
  const double handicap = std::max(account.factor, 1.0);
  return account.held * handicap < cpus / static_cast<double>(accounts.active().size()) ||
         static_cast<double>(account.waitingCpus) * handicap <= poolsInModestBacklog * cpus;
}

}  // namespace gangway::policy
