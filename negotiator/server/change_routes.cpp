// Removing, holding, releasing and editing jobs. A span is changed in one step, however many jobs it has.
#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "core/text/strings.hpp"
#include "negotiator/queue/dependence.hpp"
#include "negotiator/server/fixed_attributes.hpp"
#include "negotiator/server/routes.hpp"
#include "negotiator/server/selection.hpp"

namespace gangway {
namespace {

using nlohmann::json;

constexpr std::size_t maxProblems = 20;
constexpr std::size_t maxReasonBytes = 2000;
constexpr std::size_t maxEditBytes = std::size_t{1} << 20;

struct Change {
  // Why the jobs cannot be changed so, or null.
  std::function<const char*(const Span&)> objection;
  std::function<void(LifeCycle&, const Span&, Time)> apply;
};

std::vector<Span> select(const Selection& selection, const Queue& queue, Time now) {
  std::vector<Span> selected;
  JobId next;
  while (const auto jobs = selection.from(queue.jobs(), next)) {
    next = {jobs->range.cluster, jobs->range.end()};
    if (!selection.constraint) {
      selected.push_back(*jobs);
      continue;
    }
    forEachRun(
        *jobs, selection.differsByRow(*jobs),
        [&](const classad::Ad& ad) { return selection.admits(ad, now); },
        [&](const Span& run, bool admitted) {
          if (admitted) selected.push_back(run);
        });
  }
  return selected;
}

json carryOut(Engine& engine, const Caller& caller, const json& body, const Change& change) {
  const Selection selection = Selection::ofBody(body, caller);
  const JobTable& table = engine.queue().jobs();
  std::vector<std::string> problems;
  for (const JobName& name : selection.names) {
    const auto first = table.from(rangeOf(name).front());
    if (!first || first->range.cluster != name.cluster || (name.proc && first->range.first != *name.proc)) {
      problems.push_back(
          fmt::format("job {} is not in the queue; \"gangway history\" shows ended jobs", name.text()));
    }
  }
  // A broad selection passes over the jobs that it does not apply to. A name must apply to at least one.
  std::map<std::string, std::string> objections;
  std::set<std::string> served;
  std::int64_t changed = 0;
  for (const Span& jobs : select(selection, engine.queue(), engine.now())) {
    const JobName whole{jobs.range.cluster};
    const auto named = std::ranges::lower_bound(selection.names, whole.cluster, {}, &JobName::cluster);
    const std::string name = named == selection.names.end() ? ""
                             : named->proc                  ? jobs.range.front().text()
                                                            : whole.text();
    const std::string& owner = table.clusters().at(whole.cluster).owner;
    if (!caller.admin && owner != caller.user) {
      objections[name] = fmt::format("belongs to {}; ask them, or an admin", owner);
    } else if (const char* objection = change.objection(jobs)) {
      objections[name] = objection;
    } else {
      change.apply(engine.change().lifeCycle(), jobs, engine.now());
      changed += jobs.range.count;
      served.insert(name);
    }
  }
  for (const auto& [name, objection] : objections) {
    if (!name.empty() && !served.contains(name))
      problems.push_back(fmt::format("job {} {}", name, objection));
  }
  if (problems.size() > maxProblems) {
    problems[maxProblems] = fmt::format("and {} more", problems.size() - maxProblems);
    problems.resize(maxProblems + 1);
  }
  return {{"changed", changed}, {"problems", problems}};
}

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
    api.post("/v1/jobs/" + verb, [&api, changeOf](const Request& request) {
      const json body = request.json();
      return carryOut(api.engine(), request.caller, body, changeOf(body, request.caller));
    });
  };
  add("remove", removal);
  add("hold", holding);
  add("release", releasing);
  add("edit", editing);
}

}  // namespace gangway
