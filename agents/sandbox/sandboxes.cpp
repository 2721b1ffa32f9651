#include "agents/sandbox/sandboxes.hpp"

#include <algorithm>
#include <cerrno>
#include <utility>

#include "agents/sandbox/launch.hpp"
#include "core/model/node_fault.hpp"
#include "core/os/files.hpp"
#include "core/os/log.hpp"
#include "core/os/system.hpp"

namespace gangway::agent {
namespace {

template <class Work>
std::optional<Fault> faultFrom(const Work& work, std::string_view remedy = "") {
  try {
    work();
    return std::nullopt;
  } catch (const std::exception& failure) {
    return Fault{HoldCode::cannotStart, 0, failure.what() + std::string(remedy)};
  }
}

Delivery failedDelivery(Delivery::Cure cure, std::string reason) {
  return {.fault = Fault{HoldCode::outputTransfer, 0, std::move(reason)}, .cure = cure};
}

}  // namespace

Sandboxes::Sandboxes(Loop& loop, const Site& site, Staging staging)
    : site_(site),
      staging_(std::move(staging)),
      containers_(loop, site),
      exits_(site.directory),
      expiry_(loop),
      spares_(site),
      sparesExpiry_(loop),
      maker_(loop),
      remover_(loop) {
  expireUndelivered();
}

void Sandboxes::prepare(std::shared_ptr<const wire::Start> order, Done done) {
  auto sandbox = std::make_shared<Sandbox>();
  auto fault = std::make_shared<std::optional<Fault>>();
  const AttemptId attempt = order->attempt;
  making_.insert(attempt);
  if (const AttemptId before{attempt.job, order->resumption.continues}; retained_.erase(before) > 0) {
    done = [this, before, then = std::move(done)](std::optional<Fault> found) {
      remover_.run([this, before] { removeSandbox(site_, before, false); });
      then(std::move(found));
    };
  }
  maker_.run(
      [this, sandbox, fault, order = std::move(order)] {
        *fault = faultFrom([&] {
          *sandbox = planSandbox(site_, order);
          sandbox->owner = site_.owners.rightsOf(ownerOf(*order));
        });
        if (*fault) return;
        sandbox->predecessor = spares_.take(*sandbox);
        *fault = faultFrom([&] { createSandbox(site_, *sandbox); }, "; see to the node's scratch disk");
        // A quota is the user's own; any other job would have failed too.
        if (const int cause = errno; *fault && cause != EDQUOT) *fault = nodeFault((*fault)->reason, cause);
      },
      [this, attempt, sandbox, fault, done = std::move(done)] {
        // Nothing would cancel a transfer that began now.
        if (making_.erase(attempt) == 0) return done(Fault{.reason = "it was stopped before it started"});
        *fault ? done(*fault) : stageIn(sandbox, done);
      });
}

void Sandboxes::stageIn(const std::shared_ptr<Sandbox>& sandbox, const Done& done) {
  const auto planned = staged(*sandbox) ? std::make_shared<Sandbox>(*sandbox) : nullptr;
  const auto plan = [this, sandbox, planned, done](std::optional<Fault> fault) {
    const auto keep = [&] {
      entries_[sandbox->order->attempt] = {planned, launchOf(site_, *sandbox), sandbox};
    };
    done(fault ? std::move(fault) : faultFrom(keep));
  };
  const auto bringInputs = [this, sandbox, planned](const Done& then) {
    staging_.in&& planned ? staging_.in(sandbox, then) : then(std::nullopt);
  };
  containers_.prepare(sandbox, bringInputs, plan);
}

void Sandboxes::abandon(AttemptId attempt) {
  making_.erase(attempt);
  containers_.abandon(attempt);
  if (staging_.abandon) staging_.abandon(attempt);
}

keeper::Launch Sandboxes::takeLaunch(AttemptId attempt) {
  Entry& entry = entries_.at(attempt);
  if (entry.staged && staging_.running) staging_.running(entry.staged);
  return std::move(entry.launch);
}

std::optional<ProcessPlan> Sandboxes::processOfRank(AttemptId attempt, std::uint32_t rank) const {
  const auto entry = entries_.find(attempt);
  if (entry == entries_.end()) return std::nullopt;
  const Sandbox& sandbox = *entry->second.launched;
  const auto setup =
      std::ranges::find(sandbox.slots, rank, [](const SlotSetup& each) { return each.slot.rank; });
  if (setup == sandbox.slots.end()) return std::nullopt;
  ProcessPlan process = processOf(site_, sandbox, *setup);
  process.user = sandbox.owner;
  return process;
}

std::shared_ptr<Sandbox> Sandboxes::stagedOf(const std::shared_ptr<const wire::Start>& order) const {
  if (const auto entry = entries_.find(order->attempt); entry != entries_.end()) return entry->second.staged;
  const auto sandbox = std::make_shared<Sandbox>();
  // An order that was launched has been planned before.
  if (faultFrom([&] { *sandbox = planSandbox(site_, order); })) return nullptr;
  return staged(*sandbox) ? sandbox : nullptr;
}

void Sandboxes::adopt(const std::shared_ptr<const wire::Start>& order) {
  if (!staging_.running || entries_.contains(order->attempt)) return;
  if (const auto sandbox = stagedOf(order)) staging_.running(sandbox);
}

void Sandboxes::exited(const std::shared_ptr<const wire::Start>& order, const Progress& progress) {
  if (stagedOf(order)) remover_.run([this, progress] { exits_.write(progress); });
}

void Sandboxes::finish(const Ending& ending, const Staging::Delivered& delivered,
                       const Staging::Delivered& done) {
  const wire::Start& order = *ending.order;
  const AttemptId attempt = order.attempt;
  const auto sandbox = ending.launched ? stagedOf(ending.order) : nullptr;
  const auto entry = entries_.extract(attempt);
  const bool brief = entry && ending.launched && ending.age < SpareSandboxes::life;
  const auto clear = [this, attempt, sandbox, spare = brief ? entry.mapped().launched : nullptr,
                      gang = order.gang.has_value(), done](const Delivery& delivery) {
    const bool retained = delivery.disposal == Disposal::checkpoint && !delivery.fault;
    if (retained) retain(attempt);
    remover_.run(
        [this, attempt, sandbox, spare, gang, retained, keep = sandbox && delivery.fault] {
          if ((keep || retained) && gang) removeTree(sessionDirectory(site_, attempt));
          if (keep) {
            removePrivateDirectory(site_, attempt);
            exits_.makeDurable(attempt, sandbox->directory);
            return closeSandbox(*sandbox);
          }
          if (sandbox) exits_.remove(attempt);
          if (!retained && !(spare && spares_.keep(*spare))) removeSandbox(site_, attempt, gang);
        },
        [this, spare, done, delivery] {
          if (spare) expireSpares();
          done(delivery);
        });
  };
  const auto settle = [delivered, clear](const Delivery& delivery) {
    delivered(delivery);
    clear(delivery);
  };

  if (order.redelivery > 0 && (!sandbox || !exits_.has(attempt)))
    return done(failedDelivery(Delivery::Cure::rerun, "the files of its last attempt are no longer there"));
  if (!sandbox || !staging_.out) return clear({});
  if (ending.disposal && order.redelivery > 0) {
    return maker_.run(
        [this, sandbox] { reopenSandbox(site_, *sandbox); },
        [this, sandbox, disposal = *ending.disposal, settle] { staging_.out(sandbox, disposal, settle); });
  }
  if (ending.disposal) return staging_.out(sandbox, *ending.disposal, settle);
  if (staging_.abandon) staging_.abandon(attempt);
  settle(failedDelivery(Delivery::Cure::release, stoppedBeforeDelivery));
}

std::vector<Progress> Sandboxes::undelivered() const {
  std::vector<Progress> ends;
  for (auto& [end, valid] : exits_.all()) {
    end.delivery = failedDelivery(Delivery::Cure::retry, stoppedBeforeDelivery);
    if (valid) ends.push_back(std::move(end));
  }
  return ends;
}

void Sandboxes::retain(AttemptId attempt) {
  retained_.try_emplace(attempt, timeSinceBoot());
}

void Sandboxes::discard(AttemptId attempt) {
  remover_.run([this, attempt, retained = retained_.erase(attempt) > 0] {
    if (!retained && !exits_.has(attempt)) return;
    exits_.remove(attempt);
    removeSandbox(site_, attempt, true);
  });
}

void Sandboxes::expireUndelivered() {
  // The order that would have taken one over, or discarded it, was lost with a negotiator.
  for (const auto& [attempt, since] : std::map(retained_)) {
    if (timeSinceBoot() - since > std::chrono::days(1)) discard(attempt);
  }
  remover_.run([this] {
    for (const auto& [end, valid] : exits_.all()) {
      if (valid) continue;
      logInfo("the undelivered outputs of {} are deleted", end.attempt.text());
      exits_.remove(end.attempt);
      removeSandbox(site_, end.attempt, true);
    }
  });
  expiry_.after(std::chrono::hours(1), [this] { expireUndelivered(); });
}

void Sandboxes::expireSpares() {
  if (std::exchange(sparesExpire_, true)) return;
  sparesExpiry_.after(SpareSandboxes::life, [this] {
    sparesExpire_ = false;
    const auto anyLeft = std::make_shared<bool>();
    remover_.run([this, anyLeft] { *anyLeft = spares_.expire(timeSinceBoot() - SpareSandboxes::life); },
                 [this, anyLeft] {
                   if (*anyLeft) expireSpares();
                 });
  });
}

void Sandboxes::removeAllBut(std::vector<AttemptId> kept) {
  // On the thread that makes sandboxes, so that it cannot take a new one for a leftover.
  maker_.run([this, kept = std::move(kept)] { removeSandboxesBut(site_, kept); });
}

}  // namespace gangway::agent
