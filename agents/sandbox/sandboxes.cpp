#include "agents/sandbox/sandboxes.hpp"

#include <cerrno>

#include "agents/sandbox/launch.hpp"
#include "core/model/node_fault.hpp"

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

}  // namespace

Sandboxes::Sandboxes(Loop& loop, const Site& site, Staging staging)
    : site_(site), staging_(std::move(staging)), maker_(loop), remover_(loop) {}

void Sandboxes::prepare(std::shared_ptr<const wire::Start> order, Done done) {
  auto sandbox = std::make_shared<Sandbox>();
  auto fault = std::make_shared<std::optional<Fault>>();
  const AttemptId attempt = order->attempt;
  making_.insert(attempt);
  maker_.run(
      [this, sandbox, fault, order = std::move(order)] {
        *fault = faultFrom([&] {
          *sandbox = planSandbox(site_, order);
          sandbox->owner = site_.owners.rightsOf(ownerOf(*order));
        });
        if (*fault) return;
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
    const auto keep = [&] { entries_[sandbox->order->attempt] = {planned, launchOf(site_, *sandbox)}; };
    done(fault ? std::move(fault) : faultFrom(keep));
  };
  if (staging_.in && planned) return staging_.in(sandbox, plan);
  plan(std::nullopt);
}

void Sandboxes::abandon(AttemptId attempt) {
  making_.erase(attempt);
  if (staging_.abandon) staging_.abandon(attempt);
}

keeper::Launch Sandboxes::takeLaunch(AttemptId attempt) {
  Entry& entry = entries_.at(attempt);
  if (entry.staged && staging_.running) staging_.running(entry.staged);
  return std::move(entry.launch);
}

void Sandboxes::adopt(std::shared_ptr<const wire::Start> order) {
  if (!staging_.running || entries_.contains(order->attempt)) return;
  const auto sandbox = std::make_shared<Sandbox>();
  // finish() meets the same fault, and reports it.
  if (faultFrom([&] { *sandbox = planSandbox(site_, std::move(order)); })) return;
  if (staged(*sandbox)) staging_.running(sandbox);
}

void Sandboxes::finish(Ending ending, Done delivered, Done done) {
  const AttemptId attempt = ending.order->attempt;
  const auto remove = [this, attempt, gang = ending.order->gang.has_value(),
                       done = std::move(done)](std::optional<Fault> fault) {
    remover_.run([this, attempt, gang] { removeSandbox(site_, attempt, gang); },
                 [done, fault = std::move(fault)] { done(fault); });
  };
  const auto entry = entries_.extract(attempt);
  if (!ending.launched || !staging_.out) return remove(std::nullopt);

  auto sandbox = entry.empty() ? std::make_shared<Sandbox>() : entry.mapped().staged;
  if (entry.empty()) {
    if (auto fault = faultFrom([&] { *sandbox = planSandbox(site_, ending.order); })) return remove(fault);
  }
  if (!sandbox || !staged(*sandbox)) return remove(std::nullopt);
  staging_.out(sandbox, ending.progress, ending.stopped,
               [remove, delivered = std::move(delivered)](const std::optional<Fault>& fault) {
                 delivered(fault);
                 remove(fault);
               });
}

void Sandboxes::removeAllBut(std::vector<AttemptId> kept) {
  // On the thread that makes sandboxes, so that it cannot take a new one for a leftover.
  maker_.run([this, kept = std::move(kept)] { removeSandboxesBut(site_, kept); });
}

}  // namespace gangway::agent
