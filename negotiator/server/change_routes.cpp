// Removing, holding, releasing and editing jobs. A span is changed in one step, however many jobs it has.
#include <nlohmann/json.hpp>

#include "core/text/strings.hpp"
#include "negotiator/queue/plain_attributes.hpp"
#include "negotiator/server/change_request.hpp"
#include "negotiator/server/fixed_attributes.hpp"
#include "negotiator/server/routes.hpp"
#include "negotiator/server/selection.hpp"

namespace gangway {
namespace {

using nlohmann::json;

constexpr std::size_t maxReasonBytes = 2000;
constexpr std::size_t maxEditAttributes = 2000;
constexpr std::size_t maxEditBytes = std::size_t{1} << 20;

std::string reasonOf(const json& body, const Caller& caller, std::string_view done) {
  const std::string given = body.value("reason", "");
  if (given.size() > maxReasonBytes)
    throw Error(fmt::format("a reason has at most {} bytes; shorten it", maxReasonBytes));
  return given.empty() ? fmt::format("{} by {}", done, caller.user) : given;
}

const char* ifRemoved(const Span& jobs) {
  return jobs.state->status == JobStatus::removed ? "is being removed already" : nullptr;
}

Change removal(const json& body, const Caller& caller) {
  return {ifRemoved, [reason = reasonOf(body, caller, "removed")](
                         LifeCycle& life, const Span& jobs, Time now) { life.remove(jobs, reason, now); }};
}

Change holding(const json& body, const Caller& caller) {
  return {[](const Span& jobs) {
            return jobs.state->status == JobStatus::held ? "is held already" : ifRemoved(jobs);
          },
          [reason = reasonOf(body, caller, "held")](LifeCycle& life, const Span& jobs, Time now) {
            life.hold(jobs, {.reason = reason}, now);
          }};
}

Change releasing(const json& body, const Caller& caller) {
  return {[](const Span& jobs) { return jobs.state->status == JobStatus::held ? nullptr : "is not held"; },
          [reason = reasonOf(body, caller, "released")](LifeCycle& life, const Span& jobs, Time now) {
            life.release(jobs, reason, now);
          }};
}

Change editing(const json& body, const Caller& /*caller*/) {
  const auto texts = body.value("set", std::map<std::string, std::string>());
  if (texts.empty()) throw Error(R"(nothing to edit; give "set": {"NAME": "EXPRESSION"})");
  if (texts.size() > maxEditAttributes)
    throw Error(fmt::format("an edit sets at most {} attributes; set fewer", maxEditAttributes));
  classad::Ad attributes;
  std::size_t bytes = 0;
  for (const auto& [name, text] : texts) {
    bytes += name.size() + text.size();
    if (bytes > maxEditBytes)
      throw Error(fmt::format("an edit has at most {} MiB; set less", maxEditBytes >> 20));
    if (!classad::isAttributeName(name))
      throw Error(fmt::format("\"{}\" cannot name an attribute; use letters, digits and _", name));
    if (isQueueAttribute(name)) throw Error(name + " is kept by the queue, and cannot be edited");
    if (isFixedAtSubmit(name)) throw Error(name + " is fixed at submit; remove the job and submit it again");
    try {
      attributes.set(name, classad::Expr::parse(text));
    } catch (const classad::SyntaxError& failure) {
      throw Error(fmt::format("the value of {}, at character {}: {}; put a string in double quotes", name,
                              failure.offset + 1, failure.what()));
    }
  }
  checkPlainAttributes(attributes);
  return {[attributes](const Span& jobs) {
            return editFits(jobs, attributes)
                       ? ifRemoved(jobs)
                       : "would be too large to send to a node; put the data in a file";
          },
          [attributes](LifeCycle& life, const Span& jobs, Time now) { life.edit(jobs, attributes, now); }};
}

}  // namespace

void addChangeRoutes(Api& api) {
  const auto add = [&api](const std::string& verb, Change (*changeOf)(const json&, const Caller&)) {
    api.add("POST", "/v1/jobs/" + verb, [&api, changeOf](const Request& request, const Reply& reply) {
      const json body = request.json();
      Change change = changeOf(body, request.caller);
      carryOut(api, request.caller, Selection::ofBody(body, request.caller), std::move(change), reply);
    });
  };
  add("remove", removal);
  add("hold", holding);
  add("release", releasing);
  add("edit", editing);
}

}  // namespace gangway
