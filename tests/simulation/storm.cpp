#include "tests/simulation/storm.hpp"

#include <array>
#include <exception>
#include <utility>
#include <vector>

#include "tests/simulation/pool.hpp"

namespace gangway::simulation {
namespace {

constexpr Duration stormLength = 30s;
// Longer than a lease and its margin.
constexpr Duration longestFault = 20s;
constexpr Duration timeToRest = 300s;
constexpr Duration tick = 500ms;

SimulatedPool::Shape someShape(Dice& dice) {
  return {1 + dice.below(3), 2 + dice.below(3), 1 + dice.below(2), dice.between(4s, 10s)};
}

class Storm {
 public:
  Storm(World& world, Outcome& outcome)
      : world_(world), dice_(world.dice), outcome_(outcome), pool_(world, someShape(dice_)) {}

  void run() {
    world_.longestRun = 40s;
    for (auto clusters = 2 + dice_.below(3); clusters > 0; --clusters)
      world_.schedule.after(dice_.between(1s, stormLength * 2 / 3), [this] { submit(); });
    passUntil(1s);
    const auto plan = dice_.below(10);
    plan == 0 ? planShortOutage() : plan == 1 ? planLongOutage() : planFaults();
    passUntil(stormLength);
    world_.note("no more faults begin");
    world_.weather = Weather::fair;
    world_.longestRun = 1s;
    for (std::string left; !(left = pool_.unfinished()).empty(); passUntil(world_.now() + tick)) {
      if (world_.now() > stormLength + timeToRest) throw Broken(Promise::allEnds, left);
      releaseAll();
    }
    world_.witness.checkLogs();
  }

 private:
  using Blow = void (Storm::*)();

  void passUntil(Duration end) {
    while (world_.now() < end) {
      world_.schedule.runUntil(world_.now() + tick);
      if (const Negotiator* leader = pool_.leader()) pool_.checkRunning(*leader);
    }
  }

  template <class Things>
  auto& anyOf(Things& things) {
    return things[dice_.below(things.size())];
  }
  Negotiator& likelyLeader() {
    Negotiator* leader = pool_.leader();
    return leader != nullptr && dice_.percent(85) ? *leader : anyOf(pool_.negotiators);
  }
  Node& likelyBusyNode() {
    for (int tries = 0; tries < 4; ++tries) {
      if (Node& node = anyOf(pool_.nodes); !node.empty()) return node;
    }
    return anyOf(pool_.nodes);
  }
  Duration aWhile() { return dice_.between(10ms, dice_.percent(50) ? 2s : longestFault); }

  // ---- Users ----

  void submit() {
    AdText attributes;
    if (dice_.percent(40)) attributes["UserLog"] = "\"log\"";
    if (dice_.percent(20)) attributes["JobMaterializeLimit"] = "2";
    if (dice_.percent(50)) attributes["ParallelShutdownPolicy"] = "\"WAIT_FOR_ALL\"";
    if (dice_.percent(40)) attributes["ShouldTransferFiles"] = R"("YES")";
    if (dice_.percent(25)) attributes[dice_.percent(50) ? "MaxRuntime" : "AllowedJobDuration"] = "25";
    Cluster cluster = dice_.percent(40) ? gangJob(2 + dice_.below(pool_.nodes.size() - 1), attributes)
                                        : singleJobs(1 + dice_.below(3), attributes);
    pool_.submit(anyOf(pool_.submitHosts), std::move(cluster));
  }

  void meddle() {
    Negotiator* leader = pool_.leader();
    if (leader == nullptr) return;
    if (dice_.percent(50)) return leader->audit();
    const auto jobs = leader->queue().jobs().from({ClusterId{1 + dice_.below(4)}, dice_.below(2)});
    if (!jobs || jobs->state->status == JobStatus::removed) return;
    world_.note("a user edits {}, and holds, releases or removes it", jobs->range.front().text());
    using Verb = JobChange::Verb;
    Queue& queue = leader->change();
    const Caller owner{queue.jobs().clusters().at(jobs->range.cluster).owner};
    if (!queue.change(*jobs, JobChange(Verb::remove, {"stranger"}, ""), leader->now()))
      throw Broken(Promise::neverLost, "a stranger has removed " + jobs->range.front().text());
    queue.change(*jobs, JobChange(owner, {{"Note", "1"}}), leader->now());
    const Verb verb = dice_.percent(20)                        ? Verb::remove
                      : jobs->state->status == JobStatus::held ? Verb::release
                                                               : Verb::hold;
    queue.change(*queue.jobs().from(jobs->range.front()), JobChange(verb, owner, ""), leader->now());
  }

  void releaseAll() {
    Negotiator* leader = pool_.leader();
    if (leader == nullptr || leader->queue().jobs().counts().held == 0) return;
    const JobTable& table = leader->queue().jobs();
    for (auto jobs = table.from({}); jobs; jobs = table.from({jobs->range.cluster, jobs->range.end()})) {
      leader->change().change(*jobs, JobChange(JobChange::Verb::release, {"admin", true}, ""), leader->now());
    }
  }

  // ---- Plans ----

  // The only fault is that no negotiator can be reached, for up to a lease. No job may even freeze.
  void planShortOutage() {
    world_.witness.expectNoLoss();
    world_.leasesMustHold = true;
    const Duration lease = pool_.negotiators.front().config.jobLease;
    // An election takes up to a term, and is part of the outage.
    const Duration longest = pool_.storage.shared() ? lease - Storage::termLength : lease;
    const Duration length = dice_.percent(50) ? longest : dice_.between(10ms, longest);
    world_.schedule.after(dice_.between(1s, stormLength - longestFault), [this, length] {
      ++outcome_.faults;
      world_.note("the negotiators are away for {} ms", length.count());
      for (Negotiator& negotiator : pool_.negotiators) {
        negotiator.crash(false);
        world_.schedule.after(length, [&negotiator] { negotiator.start(); });
      }
    });
  }

  // The only fault is that all negotiators are dead, stopped or cut off from the nodes, for up to ten leases.
  void planLongOutage() {
    world_.witness.expectNoLoss();
    const Duration length = dice_.between(1s, 10 * pool_.negotiators.front().config.jobLease);
    world_.schedule.after(dice_.between(1s, stormLength * 2 / 3), [this, length, how = dice_.below(3)] {
      ++outcome_.faults;
      world_.note("the negotiators are {} for {} ms",
                  how == 0   ? "dead"
                  : how == 1 ? "stopped"
                             : "cut off",
                  length.count());
      for (Negotiator& negotiator : pool_.negotiators) {
        if (how == 0) {
          negotiator.crash(dice_.percent(50));
          world_.schedule.after(length, [&negotiator] { negotiator.start(); });
        } else if (how == 1) {
          negotiator.process.freeze(length);
        } else {
          for (const Node& node : pool_.nodes) cut(negotiator.host, node.host, length);
        }
      }
    });
  }

  // Each seed has only some kinds of fault, so that each kind also comes in bursts, and with any other.
  void planFaults() {
    constexpr std::array<Blow, 13> all{
        &Storm::dropConnection,   &Storm::cutHosts,     &Storm::isolateHost, &Storm::killNegotiator,
        &Storm::freezeNegotiator, &Storm::deposeLeader, &Storm::stallStore,  &Storm::killAgent,
        &Storm::freezeAgent,      &Storm::hitKeeper,    &Storm::rebootNode,  &Storm::hitSubmitHost,
        &Storm::changeLease};
    std::vector<Blow> kinds{anyOf(all)};
    for (const Blow kind : all) {
      if (dice_.percent(35)) kinds.push_back(kind);
    }
    world_.weather = Weather::stormy;
    const Duration pause = dice_.between(1s, 6s);
    for (Duration at = world_.now(); (at += dice_.between(0s, pause)) < stormLength;) {
      world_.schedule.at(at, [this, blow = anyOf(kinds)] {
        ++outcome_.faults;
        (this->*blow)();
      });
      if (dice_.percent(30)) world_.schedule.at(at + dice_.between(0s, 1s), [this] { meddle(); });
    }
  }

  // ---- Faults. Each ends by itself. ----

  void dropConnection() {
    const Uplink& uplink = dice_.percent(70) ? anyOf(pool_.nodes).uplink : anyOf(pool_.submitHosts).uplink;
    if (uplink.connection() == nullptr) return;
    world_.note("a connection drops its messages");
    dice_.percent(50) ? uplink.connection()->sever() : uplink.connection()->reset();
  }

  void cut(HostId a, HostId b, Duration length) {
    world_.cut(a, b, length);
    world_.cut(b, a, length);
  }

  void cutHosts() {
    const Negotiator& negotiator = likelyLeader();
    const Node& node = likelyBusyNode();
    const Duration length = aWhile();
    const auto ways = dice_.below(4);
    world_.note("{} {} {} is cut for {} ms", node.name,
                ways == 0   ? "->"
                : ways == 1 ? "<-"
                            : "<->",
                negotiator.name, length.count());
    if (ways != 1) world_.cut(node.host, negotiator.host, length);
    if (ways != 0) world_.cut(negotiator.host, node.host, length);
  }

  void isolateHost() {
    const HostId host = dice_.percent(60) ? likelyBusyNode().host : dice_.below(world_.hosts());
    const Duration length = dice_.between(10ms, longestFault);
    world_.note("host {} is cut off for {} ms", host, length.count());
    for (HostId other = 0; other < world_.hosts(); ++other) cut(host, other, length);
  }

  template <class Daemon>
  void restartLater(Daemon& daemon) {
    world_.schedule.after(aWhile(), [this, &daemon] {
      if (daemon.process.alive()) return;
      world_.note("{} starts again", daemon.name);
      daemon.start();
    });
  }

  template <class Daemon>
  void freeze(Daemon& daemon) {
    if (!daemon.process.awake()) return;
    const Duration length = aWhile();
    world_.note("{} is frozen for {} ms", daemon.name, length.count());
    daemon.process.freeze(length);
  }

  void killNegotiator() {
    Negotiator& negotiator = likelyLeader();
    world_.note("{} is killed", negotiator.name);
    negotiator.crash(dice_.percent(30));
    restartLater(negotiator);
  }

  // An admin changes the lease and restarts the negotiators, while a node does not hear of it.
  void changeLease() {
    const Duration lease = dice_.percent(50) ? 2s : 14s;
    const Node& node = likelyBusyNode();
    world_.note("the lease becomes {} ms while {} is cut off", lease.count(), node.name);
    const Duration length = dice_.between(1s, longestFault);
    for (Negotiator& negotiator : pool_.negotiators) {
      cut(node.host, negotiator.host, length);
      negotiator.config.jobLease = lease;
      negotiator.crash(false);
      negotiator.start();
    }
  }

  void freezeNegotiator() { freeze(likelyLeader()); }

  // It loses the store and lives on, and some nodes may reach no other.
  void deposeLeader() {
    if (!pool_.storage.shared()) return stallStore();
    Negotiator& leader = likelyLeader();
    const Duration length = dice_.between(3s, longestFault + 10s);
    world_.note("{} loses the store for {} ms", leader.name, length.count());
    cut(leader.host, pool_.storage.host(), length);
    if (dice_.percent(50)) {
      leader.deluded = true;
      world_.schedule.after(length, [&leader, life = leader.process.life()] {
        if (!leader.process.lives(life)) return;
        leader.crash(false);
        leader.start();
      });
    }
    world_.schedule.after(dice_.between(1s, 7s), [this, &leader, length] {
      Node& node = likelyBusyNode();
      world_.note("{} can reach only {} for {} ms", node.name, leader.name, length.count());
      for (const Negotiator& other : pool_.negotiators) {
        if (&other != &leader) cut(node.host, other.host, length);
      }
      if (dice_.percent(50)) return;
      node.kill();
      world_.schedule.after(100ms, [&node] { node.process.alive() ? void() : node.start(); });
    });
  }

  void stallStore() {
    const Duration length = aWhile();
    world_.note("the store stalls for {} ms", length.count());
    pool_.storage.stall(length);
  }

  void killAgent() {
    Node& node = likelyBusyNode();
    world_.note("the agent of {} is killed", node.name);
    node.kill();
    restartLater(node);
  }

  void freezeAgent() { freeze(likelyBusyNode()); }

  void hitKeeper() {
    Node& node = likelyBusyNode();
    const bool killed = dice_.percent(50);
    const Duration length = aWhile();
    world_.note("the keeper of {} is {}", node.name, killed ? "killed" : "frozen");
    killed ? node.keeper.crash() : node.keeper.freeze(length);
  }

  void rebootNode() {
    Node& node = likelyBusyNode();
    const bool orderly = node.process.awake() && dice_.percent(30);
    if (orderly) node.leave();
    world_.schedule.after(orderly ? 2s : 0s, [this, &node] {
      world_.note("{} loses power", node.name);
      node.cutPower();
      restartLater(node);
    });
  }

  void hitSubmitHost() {
    SubmitHost& host = anyOf(pool_.submitHosts);
    if (dice_.percent(30)) return freeze(host);
    world_.note("{} is killed", host.name);
    host.kill();
    restartLater(host);
  }

  World& world_;
  Dice& dice_;
  Outcome& outcome_;
  SimulatedPool pool_;
};

}  // namespace

Outcome runSeed(std::uint64_t seed, Bug bug, bool traced) {
  World world(seed);
  world.weather = Weather::fair;
  world.bug = bug;
  world.traced = traced;
  Outcome outcome;
  try {
    Storm(world, outcome).run();
  } catch (const Broken& broken) {
    outcome.broken = broken.promise;
    outcome.failure = fmt::format("\"{}\" is broken: {}", nameOf(broken.promise), broken.what());
  } catch (const std::exception& failure) {
    outcome.failure = fmt::format("an exception escaped: {}", failure.what());
  }
  if (!outcome.failure.empty()) world.note("{}", outcome.failure);
  outcome.trace = std::move(world.trace);
  outcome.steps = world.schedule.steps();
  outcome.jobs = world.witness.history().size();
  outcome.starts = world.witness.starts();
  outcome.thaws = world.witness.thaws();
  return outcome;
}

}  // namespace gangway::simulation
