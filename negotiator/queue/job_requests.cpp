// The part of Queue that answers what a running job asks for itself, with condor_chirp: to read and set its
// attributes, and to add to its log.
#include <fmt/core.h>

#include "core/attributes/table.hpp"
#include "core/os/invariant.hpp"
#include "negotiator/queue/plain_attributes.hpp"
#include "negotiator/queue/queue.hpp"

namespace gangway {
namespace {

// A job must not be able to fill the negotiator's memory.
constexpr std::size_t maxOwnAttributes = 200;

classad::Ad changeOf(const Span& job, const wire::JobRequest& request) {
  const std::string& name = request.name;
  if (!classad::isAttributeName(name)) throw Error("an attribute's name has only letters, digits and _");
  if (const auto why = attr::whyNotWritable(attr::Writer::job, name)) throw Error(*why);
  const auto& own = job.state->changes;
  if (own && own->find(name) == nullptr && own->attributes().size() >= maxOwnAttributes) {
    throw Error(fmt::format("a job may set at most {} attributes; put the data in a file", maxOwnAttributes));
  }
  classad::Ad change;
  try {
    change.set(name, classad::Expr::parse(request.text));
  } catch (const classad::SyntaxError& failure) {
    throw Error(fmt::format("the value of {}: {}; put a string in double quotes", name, failure.what()));
  }
  checkPlainAttributes(change);
  if (!editFits(job, change))
    throw Error("the job would be too large to send to a node; put the data in a file");
  if (lengthensRun(job, change))
    throw Error(
        fmt::format("that value of {} would raise the job's time limit, which only an admin can", name));
  return change;
}

}  // namespace

std::optional<Span> Queue::runningOn(const std::string& node, AttemptId attempt) const {
  auto job = table_.find(attempt.job);
  const bool runs = job && job->state->placed && job->state->attempt->number == attempt.number &&
                    job->state->attempt->incarnations.contains(node);
  return runs ? job : std::nullopt;
}

std::string Queue::carryOut(const std::string& node, const wire::JobRequest& request, Time now) {
  const auto job = runningOn(node, request.attempt);
  if (!job) throw Error("this attempt of the job is no longer running");
  if (request.verb == wire::JobRequest::Verb::get) {
    const classad::Ad ad = jobAd(*job, now);
    const classad::Expr* expr = ad.find(request.name);
    return expr != nullptr ? expr->oldText() : "UNDEFINED";
  }
  if (request.verb == wire::JobRequest::Verb::set) {
    const classad::Ad change = changeOf(*job, request);
    mustNotThrow([&] { lifeCycle_.edit(*job, change, now); });
  } else {
    mustNotThrow([&] { lifeCycle_.note(*job, request.text, now); });
  }
  return "";
}

bool Queue::tellNode(const std::string& node, wire::ToAgent message) {
  const auto known = nodeTable_.nodes().find(node);
  if (known == nodeTable_.nodes().end() || !known->second.link) return false;
  orders_.push_back({*known->second.link, std::move(message)});
  return true;
}

wire::Answer Queue::answer(const std::string& node, const wire::JobRequest& request, Time now) {
  try {
    return {request.id, 200, carryOut(node, request, now)};
  } catch (const Error& refusal) {
    return {request.id, 400, refusal.what()};
  }
}

}  // namespace gangway
