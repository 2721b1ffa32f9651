#include "agents/daemon/roster_relay.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <chrono>
#include <memory>
#include <utility>
#include <vector>

#include "core/os/log.hpp"
#include "core/text/error.hpp"
#include "core/wire/roster.hpp"
#include "mpi/exchange/fences.hpp"

namespace gangway::agent {
namespace {

static_assert(wire::rosterArity == mpi::fenceArity);

constexpr Duration rosterRepeat = std::chrono::seconds(1);

// The nodes further down wait longer, so that the one that is really cut off complains first.
Duration graceOfDepth(std::uint32_t node) {
  Duration grace{};
  for (; node > wire::rosterArity; node = wire::parentInGang(node)) grace += 5 * rosterRepeat;
  return grace;
}

}  // namespace

void RosterRelay::complete(const StartOrder& order, Done done) {
  if (!order->gang) return done(order, std::nullopt);
  if (!order->gang->parent) return accept({order, std::move(done)}, order->gang->roster);
  if (waiting_.empty()) timer_.after(rosterRepeat, [this] { repeat(); });
  waiting_[order->attempt] = {order, std::move(done)};
  ask(*order);
}

void RosterRelay::abandon(AttemptId attempt) {
  if (const auto entry = waiting_.extract(attempt))
    entry.mapped().done(entry.mapped().order, Fault{HoldCode::cannotStart, ECANCELED, "it was stopped"});
}

void RosterRelay::receive(const std::string& speaker, RoutedMessage message) {
  if (message.kind == RoutedMessage::Kind::roster) {
    const auto found = waiting_.find(message.attempt);
    if (found != waiting_.end() && found->second.order->gang->parent->name == speaker)
      accept(waiting_.extract(found).mapped(), std::move(message.bytes));
    return;
  }
  const wire::Start* order = handlers_.orderOf(message.attempt);
  if (order != nullptr && order->gang && message.from < order->gang->nodes.size() &&
      order->gang->nodes[message.from].name == speaker)
    tell(*order, message.from);
}

void RosterRelay::repeat() {
  const std::optional<Duration> timeout = handlers_.timeout();
  std::vector<Waiting> late;
  std::erase_if(waiting_, [&](const auto& entry) {
    const Waiting& waiting = entry.second;
    const bool isLate =
        timeout && waiting.repeats * rosterRepeat >= *timeout + graceOfDepth(waiting.order->gang->self);
    if (isLate) late.push_back(waiting);
    return isLate;
  });
  for (auto& [attempt, waiting] : waiting_) {
    waiting.repeats = timeout ? waiting.repeats + 1 : 0;
    if (waiting.repeats == 1)
      logInfo("{} waits for {} to list its nodes", attempt.text(), waiting.order->gang->parent->name);
    ask(*waiting.order);
  }
  if (!waiting_.empty()) timer_.after(rosterRepeat, [this] { repeat(); });
  for (const Waiting& waiting : late) {
    const wire::Start& order = *waiting.order;
    waiting.done(
        waiting.order,
        Fault{HoldCode::outOfResources, EHOSTUNREACH,
              fmt::format("node {} has had no answer from node {} for {}; see that each can reach the "
                          "other's agent (agent.log says what fails), and release the job",
                          order.slots.at(0).node, order.gang->parent->name, formatDuration(*timeout))});
  }
}

void RosterRelay::ask(const wire::Start& order) const {
  const wire::Gang& gang = *order.gang;
  handlers_.send(*gang.parent, {.attempt = order.attempt,
                                .from = gang.self,
                                .to = wire::parentInGang(gang.self),
                                .kind = RoutedMessage::Kind::rosterRequest});
}

void RosterRelay::tell(const wire::Start& order, std::uint32_t node) const {
  const wire::Gang& gang = *order.gang;
  handlers_.send(gang.nodes[node],
                 {order.attempt, gang.self, node, gang.roster, RoutedMessage::Kind::roster});
}

void RosterRelay::accept(const Waiting& waiting, std::string roster) const {
  const auto order = std::make_shared<wire::Start>(*waiting.order);
  wire::Gang& gang = *order->gang;
  gang.roster = std::move(roster);
  try {
    wire::unpackRoster(*order);
  } catch (const Error& failure) {
    return waiting.done(waiting.order, Fault{HoldCode::cannotStart, 0, failure.what()});
  }
  if (gang.roster.size() > wire::largestInlineRoster) {
    const std::uint32_t first = wire::firstChildInGang(gang.self);
    for (std::uint32_t child = first; child < first + wire::rosterArity && child < gang.nodes.size(); ++child)
      tell(*order, child);
  }
  waiting.done(order, std::nullopt);
}

}  // namespace gangway::agent
