#include "tests/simulation/negotiator.hpp"

#include <utility>

#include "core/text/overloaded.hpp"

namespace gangway::simulation {
namespace {

constexpr Time firstCalendar{1'700'000'000s};
constexpr Duration electionPause = 400ms;
constexpr Duration stallLimit = 1s;

}  // namespace

Negotiator::Negotiator(World& world, Storage& storage, std::string itsName, Hooks hooks)
    : name(std::move(itsName)),
      host(world.addHost()),
      process(world.schedule),
      world_(world),
      storage_(storage),
      hooks_(std::move(hooks)) {}

// ---- Terms ----

void Negotiator::start() {
  process.start();
  powered_ = true;
  deluded = roundDue_ = false;
  commit_.reset();
  wake_.reset();
  answers_.clear();
  // The calendar may have been set back or forward meanwhile.
  calendar_ = firstCalendar + (world_.weather == Weather::still ? 0ms : world_.dice.between(0h, 48h));
  campaign();
}

void Negotiator::crash(bool powerCut) {
  process.kill();
  powered_ = !powerCut;
  queue_.reset();
  for (const auto& [id, link] : std::exchange(links_, {}))
    powerCut ? link.connection->sever() : link.connection->closeServer();
}

void Negotiator::resign() {
  world_.note("{} finds that it is deposed", name);
  crash(false);
  start();
}

// A request to etcd may be carried out after its sender's death.
template <class Work, class Then>
void Negotiator::askStorage(const Work& work, const Then& then) {
  world_.schedule.at(storage_.served(host), [this, work, then, life = process.life()] {
    if (!storage_.shared() && !process.lives(life)) return;
    const Duration back = storage_.shared() ? world_.arrival(storage_.host(), host) : world_.now();
    world_.schedule.at(back, [then, result = work()] { then(result); }, &process, life);
  });
}

void Negotiator::campaign() {
  using Won = std::optional<std::pair<std::uint64_t, Stored>>;
  askStorage(
      [this] {
        const auto term = storage_.elect();
        return term ? Won({*term, storage_.stored()}) : std::nullopt;
      },
      [this, asked = world_.now()](const Won& won) {
        if (won) return lead(won->first, won->second, asked);
        process.after(electionPause, [this] { campaign(); });
      });
}

void Negotiator::lead(std::uint64_t term, Stored stored, Duration asked) {
  while (!links_.empty()) close(links_.begin()->first);
  if (world_.has(Bug::longLeaseForgotten)) stored.counters.lease = {};
  term_ = term;
  provenUntil_ = asked + Storage::termLength;
  queue_.emplace(config, stored, now());
  world_.note("{} leads in epoch {}, with a lease of {} ms", name, queue_->counters().epoch,
              config.jobLease.count());
  change();
  if (storage_.shared()) keepAlive();
}

void Negotiator::keepAlive() {
  askStorage([this, term = term_] { return storage_.keepAlive(term); },
             [this, asked = world_.now()](bool alive) {
               if (!alive) return deluded ? void() : resign();
               provenUntil_ = asked + Storage::termLength;
               process.after(electionPause, [this] { keepAlive(); });
             });
}

// ---- Agents ----

std::shared_ptr<AgentConnection> Negotiator::dial(End<wire::ToAgent> agent, std::uint64_t followed) {
  const auto id = std::make_shared<LinkId>(LinkId{++lastLink_});
  auto connection = std::make_shared<AgentConnection>(
      world_,
      End<wire::ToNegotiator>{host, &process,
                              [this, id](wire::ToNegotiator message) { receive(*id, std::move(message)); },
                              [this, id] { close(*id); }},
      std::move(agent));
  if (process.alive()) {
    links_[*id] = {connection, followed, id};
  } else if (powered_) {
    connection->closeServer();
  }
  return connection;
}

void Negotiator::receive(LinkId id, wire::ToNegotiator message) {
  if (!queue_) return close(id);
  const Link& link = links_.at(id);
  if (link.isNode) hooks_.onMessage(link.agent, link.connection->sentAt());
  std::visit(Overloaded{[&](const wire::Hello& hello) { greet(id, hello); },
                        [&](const wire::Renewal& renewal) {
                          if (link.isNode) queue_->renew(link.agent, now());
                          if (link.isNode && world_.has(Bug::renewalEchoes)) renewAgainLater(id);
                          grant({id, renewal});
                        },
                        [&](const Progress& progress) { change().report(link.agent, progress, now()); },
                        [&](const wire::Leaving&) { change().leaving(link.agent, now()); },
                        [&](const wire::AuditAnswer& counted) { change().audit().hear(link.agent, counted); },
                        [&](const wire::Call& call) { submit(id, call); },
                        [&](const wire::Logged& logged) { change().logged(link.agent, logged.number); },
                        [](const auto& /*neverSent*/) {}},
             message);
}

void Negotiator::renewAgainLater(LinkId id) {
  process.after(queue_->nodeTable().terms().silence() / 2, [this, id] {
    if (const auto link = links_.find(id); link != links_.end()) queue_->renew(link->second.agent, now());
  });
}

void Negotiator::greet(LinkId id, const wire::Hello& hello) {
  world_.note("{} hears Hello from {} with {} attempts", name, hello.name, hello.attempts.size());
  for (const auto& [earlier, link] : links_) {
    if (link.agent != hello.name) continue;
    close(earlier);
    break;
  }
  if (world_.has(Bug::staleHelloTaken)) {
    auto link = links_.extract(id);
    id = link.key() = *link.mapped().id = LinkId{++lastLink_};
    links_.insert(std::move(link));
  }
  try {
    change().join(hello, id, now());
  } catch (const Error& refusal) {
    world_.note("{} refuses it: {}", name, refusal.what());
    return close(id);
  }
  links_.at(id).agent = hello.name;
  links_.at(id).isNode = hello.offer.has_value();
  hooks_.onJoin(hello.name);
  // The queue and a node differ most just then.
  if (world_.weather == Weather::stormy && !hello.attempts.empty()) audit();
}

void Negotiator::submit(LinkId id, const wire::Call& call) {
  Caller caller{.user = call.user, .host = "host", .agent = links_.at(id).agent};
  const std::string token = world_.has(Bug::tokenDropped)
                                ? fmt::format("{} {}", call.target, world_.schedule.steps())
                                : call.target;
  const Submitted done = change().submit(hooks_.cluster(call.target), caller, token, now());
  AgentOrder answer{id, wire::Answer{call.id, 200, std::to_string(number(done.cluster))}};
  world_.has(Bug::answerBeforeCommit) ? send(std::move(answer)) : answers_.push_back(std::move(answer));
}

void Negotiator::audit() {
  process.after(5s, [this, id = change().audit().begin()] {
    const Findings findings = queue_->audit().end(id);
    if (findings.differences.empty()) return;
    const auto& [kind, node, attempt] = findings.differences.front();
    throw Broken(Promise::runningIsRunning,
                 fmt::format("a check finds {} {} on {}", attempt.text(),
                             kind == Findings::Difference::Kind::missing ? "missing" : "stray", node));
  });
}

void Negotiator::grant(AgentOrder order) {
  const auto link = links_.find(order.link);
  if (link == links_.end()) return;
  const bool sure = leads() || world_.has(Bug::unprovenRenewals) ||
                    (deluded && link->second.followed > queue_->counters().epoch);
  sure ? link->second.connection->toClient(std::move(order.message)) : close(order.link);
}

void Negotiator::send(AgentOrder order) {
  const auto link = links_.find(order.link);
  if (link == links_.end()) return;
  if (std::holds_alternative<wire::Welcome>(order.message)) return grant(std::move(order));
  sendPerhapsTwice(world_, std::move(order.message),
                   [&](wire::ToAgent message) { link->second.connection->toClient(std::move(message)); });
}

void Negotiator::close(LinkId id) {
  const auto closed = links_.extract(id);
  if (!closed) return;
  closed.mapped().connection->closeServer();
  if (!closed.mapped().agent.empty()) change().disconnect(closed.mapped().agent, now());
}

// ---- Rounds ----

void Negotiator::checkInvariants() {
  if (std::exchange(unchecked_, false) && queue_) queue_->checkInvariants(now());
}

Queue& Negotiator::change() {
  unchecked_ = true;
  if (!std::exchange(roundDue_, true)) process.after(0ms, [this] { round(); });
  return *queue_;
}

void Negotiator::round() {
  roundDue_ = false;
  unchecked_ = true;
  queue_->advance(now());
  flush();
  hooks_.onRound(*this);
  const auto next = earliest({queue_->nextWake(), commit_ ? std::nullopt : queue_->nextSave()});
  if (!next || std::exchange(wake_, next) == next) return;
  process.after(*next - now(), [this, next] {
    if (wake_ != next) return;
    wake_.reset();
    change();
  });
}

void Negotiator::flush() {
  for (const LinkId link : queue_->takeSilentLinks()) close(link);
  for (AgentOrder& welcome : queue_->takeWelcomes(!storage_.shared())) grant(std::move(welcome));
  if (commit_) return;
  const auto batch = std::make_shared<Batch>(Batch{queue_->takeEffects(now()), std::exchange(answers_, {})});
  if (batch->effects.changes.empty()) return publish(*batch);
  if (world_.has(Bug::ordersBeforeCommit)) {
    for (AgentOrder& order : std::exchange(batch->effects.orders, {})) send(std::move(order));
  }
  commit_ = ++commits_;
  process.after(stallLimit, [this, commit = commit_] {
    if (commit_ == commit) queue_->storeStalls(true);
  });
  askStorage([this, batch, term = term_] { return storage_.commit(term, batch->effects.changes); },
             [this, batch](bool stored) {
               if (!stored) return deluded ? void() : resign();
               commit_.reset();
               change().storeStalls(false);
               publish(*batch);
             });
}

void Negotiator::publish(Batch& batch) {
  for (AgentOrder& order : batch.effects.orders) send(std::move(order));
  for (AgentOrder& answer : batch.answers) send(std::move(answer));
}

}  // namespace gangway::simulation
