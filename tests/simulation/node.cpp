#include "tests/simulation/node.hpp"

#include <algorithm>
#include <utility>

#include "core/text/overloaded.hpp"
#include "core/topology/topology.hpp"

namespace gangway::simulation {

Node::Node(World& world, std::deque<Negotiator>& negotiators, std::string itsName)
    : name(std::move(itsName)),
      host(world.addHost()),
      process(world.schedule),
      keeper(world, name, host, clock),
      uplink(world, negotiators,
             {name, host, process, clock, [this] { return hello(); },
              [this](Duration until) {
                attempts_.leased(until + unseenLease());
                act();
              },
              [this] { welcomed(); }, [this](wire::ToAgent message) { fromNegotiator(std::move(message)); },
              [this](Duration lease) {
                attempts_.heartbeat(lease);
                act();
              }}),
      world_(world),
      attempts_(freshAttempts()) {}

agent::Attempts Node::freshAttempts() const {
  return agent::Attempts([this] { return clock.read(world_.now()); });
}

Duration Node::unseenLease() const {
  return world_.has(Bug::lapseIgnored) ? 24h : 0h;
}

void Node::falsify(Progress& progress) const {
  if (world_.has(Bug::freezeUntold)) progress.frozen = false;
  if (world_.has(Bug::frozenTimeCounts)) progress.runTime += progress.frozenTime;
}

void Node::start() {
  process.start();
  uplink.restart();
  attachKeeper();
}

void Node::kill() {
  process.kill();
  uplink.close();
  // What it had not yet written dies with it.
  if (keeperLink_ && world_.dice.percent(50)) keeperLink_->sever();
  keeperLink_.reset();
  attempts_ = freshAttempts();
  inHand_.clear();
  heldUp_.clear();
  leaving_ = false;
}

void Node::leave() {
  leaving_ = true;
  uplink.send(wire::Leaving{});
  attempts_.leave(1s);
  act();
}

void Node::cutPower() {
  if (uplink.connection() != nullptr) uplink.connection()->sever();
  kill();
  keeper.crash();
  clock.atStart = -clock.perMille * world_.now() / 1000;
}

wire::Hello Node::hello() const {
  static const std::string twoCores = pretendTopology("core:2 pu:1");
  wire::Hello hello{name, NodeOffer{name, name, true, twoCores, false, {4096}, {4096}}, name, incarnation_,
                    attempts_.all()};
  if (world_.has(Bug::runningOmitted))
    std::erase_if(hello.attempts,
                  [](const Progress& known) { return known.phase == Progress::Phase::running; });
  for (Progress& progress : hello.attempts) falsify(progress);
  return hello;
}

void Node::welcomed() {
  // The worst moment to stand still: the orders to thaw are on their way, and are read after the lease's end.
  if (world_.weather == Weather::stormy && std::ranges::any_of(attempts_.all(), &Progress::frozen) &&
      world_.dice.percent(15)) {
    world_.note("{} stands still as it is welcomed", name);
    process.freeze(world_.dice.between(1s, 20s));
  }
  if (leaving_) uplink.send(wire::Leaving{});
  for (const AttemptId id : std::exchange(heldUp_, {})) prepareAfter(world_.takes(10ms), id, std::nullopt);
}

void Node::fromNegotiator(wire::ToAgent message) {
  std::visit(
      Overloaded{[this](wire::Start& start) {
                   world_.note("{} is given {}", name, start.attempt.text());
                   attempts_.start(std::move(start));
                 },
                 [this](wire::Go& go) { attempts_.go(go.attempt); },
                 [this](wire::Thaw& thaw) { attempts_.thaw(thaw.attempt); },
                 [this](wire::Stop& stop) {
                   world_.note("{} is told to stop {}", name, stop.attempt.text());
                   attempts_.stop(stop);
                 },
                 [this](wire::Forget& forget) {
                   world_.note("{} is told to forget {}", name, forget.attempt.text());
                   attempts_.forget(forget.attempt);
                 },
                 [this](wire::Dispose& verdict) { attempts_.dispose(verdict.attempt, verdict.disposal); },
                 [this](wire::AuditQuery& auditQuery) { attempts_.count(auditQuery.id); },
                 [](auto& /*forSubmitHosts*/) {}},
      message);
  act();
}

void Node::attachKeeper() {
  keeperLink_ = keeper.attach({host, &process, [this](const keeper::Report& report) { fromKeeper(report); },
                               [this] {
                                 attempts_.keeperAway();
                                 uplink.close();
                                 keeperLink_.reset();
                                 process.after(world_.takes(100ms), [this] { attachKeeper(); });
                               }});
}

void Node::fromKeeper(const keeper::Report& report) {
  std::visit(Overloaded{[this](const keeper::Inventory& inventory) {
                          incarnation_ = inventory.incarnation;
                          attempts_.adopt(inventory);
                          uplink.open();
                        },
                        [this](const keeper::Record& record) { attempts_.update(record); },
                        [this](const keeper::AuditAnswer& counted) { attempts_.counted(counted); },
                        [](const auto& /*neverSent*/) {}},
             report);
  act();
}

void Node::act() {
  for (agent::Effect& effect : attempts_.takeEffects()) carryOut(std::move(effect));
}

void Node::carryOut(agent::Effect effect) {
  std::visit(Overloaded{[this](Progress& progress) {
                          falsify(progress);
                          if (progress.phase != Progress::Phase::ended || !world_.has(Bug::endsUnreported))
                            uplink.send(std::move(progress));
                        },
                        [this](wire::AuditAnswer& counted) { uplink.send(std::move(counted)); },
                        [this](keeper::KeeperOrder& order) {
                          if (auto* lease = std::get_if<keeper::Lease>(&order)) lease->until -= unseenLease();
                          if (keeperLink_) keeperLink_->toServer(std::move(order));
                        },
                        [this](agent::Prepare& prepare) {
                          inHand_[prepare.order->attempt] = prepare.order;
                          prepareAfter(preparation.delay + world_.takes(50ms, 30, 30s),
                                       prepare.order->attempt, preparation.fault);
                        },
                        [this](agent::Abandon& abandon) {
                          prepareAfter(world_.takes(50ms, 20, 5s), abandon.attempt, std::nullopt);
                        },
                        [this](agent::Launch& wanted) { launch(wanted); }, [](agent::Exited& /*noDisk*/) {},
                        [](agent::Discard& /*noDisk*/) {}, [this](agent::Finish& wanted) { finish(wanted); }},
             effect);
}

void Node::prepareAfter(Duration delay, AttemptId attempt, const std::optional<Fault>& fault) {
  process.after(delay, [this, attempt, fault] {
    // What cuts a node off from the negotiator mostly holds up its input too.
    if (world_.weather != Weather::still && !uplink.welcomed() && world_.dice.percent(80))
      return void(heldUp_.insert(attempt));
    attempts_.prepared(attempt, fault);
    act();
  });
}

void Node::launch(const agent::Launch& wanted) {
  const AttemptId attempt = wanted.attempt;
  const agent::StartOrder order = inHand_.extract(attempt).mapped();
  world_.witness.prepared(attempt, wanted.age);
  keeper::Launch launch{.attempt = attempt, .age = wanted.age, .frozenTime = wanted.frozenTime};
  // The ads are of no use to the next agent here, and are most of the work.
  launch.note = wire::encode(
      wire::ToAgent(wire::Start{.attempt = attempt, .gang = order->gang, .inPlace = order->inPlace}));
  if (order->gang) launch.spawnPlan = order->slots.front().rank == 0 ? leadingPlan : "";
  keeperLink_->toServer(std::move(launch));
}

void Node::finish(const agent::Finish& finish) {
  const AttemptId id = finish.progress.attempt;
  inHand_[id] = finish.order;
  const bool delivers = finish.launched && (!finish.order->inPlace || world_.dice.percent(25));
  Progress progress = finish.progress;
  if (delivers) progress.delivery.disposal = finish.disposal;
  process.after(delivers ? world_.takes(50ms, 20, 4s) : 0ms, [this, id, delivers, progress] {
    if (delivers && keeperLink_) keeperLink_->toServer(keeper::Settle{progress});
    process.after(world_.takes(20ms), [this, id, progress] {
      inHand_.erase(id);
      attempts_.finished(id, progress.delivery);
      act();
    });
  });
}

}  // namespace gangway::simulation
