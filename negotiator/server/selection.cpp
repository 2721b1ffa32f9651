#include "negotiator/server/selection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/attributes/job_record.hpp"
#include "core/attributes/node.hpp"
#include "core/text/strings.hpp"
#include "negotiator/queue/gang_watch.hpp"
#include "negotiator/queue/job_expr_inputs.hpp"

namespace gangway {
namespace {

std::vector<JobName> parseNames(const std::vector<std::string>& texts) {
  std::vector<JobName> names;
  names.reserve(texts.size());
  for (const std::string& text : texts) names.push_back(JobName::parse(text));
  // A whole cluster sorts before its jobs, and then stands for them.
  std::ranges::sort(names, {}, [](const JobName& name) { return std::pair(name.cluster, name.proc); });
  std::vector<JobName> distinct;
  for (const JobName& name : names) {
    const bool covered = !distinct.empty() && distinct.back().cluster == name.cluster &&
                         (!distinct.back().proc || distinct.back().proc == name.proc);
    if (!covered) distinct.push_back(name);
  }
  return distinct;
}

// The first name that reaches `job` or comes after it.
auto reaching(const std::vector<JobName>& names, JobId job) {
  return std::ranges::upper_bound(
      names, job, {}, [](const JobName& name) { return JobId{name.cluster, rangeOf(name).end()}; });
}

template <class Spans, class OwnerOf>
std::optional<Span> firstSelected(const Selection& selection, const Spans& spans, JobId job,
                                  OwnerOf ownerOf) {
  while (auto span = spans.from(job)) {
    const JobRange range = span->range;
    if (!selection.owner.empty() && ownerOf(*span) != selection.owner) {
      job = {range.cluster, maxClusterRows};
      continue;
    }
    if (selection.names.empty()) return span;
    const auto name = reaching(selection.names, range.front());
    if (name == selection.names.end()) break;
    job = rangeOf(*name).front();
    if (job <= range.front()) return name->proc ? span->part(range.first) : *span;
  }
  return std::nullopt;
}

// `ad` is of the job or the node at which that showed. Its own attributes may be to blame.
Error constraintTooCostly(const classad::Ad& ad) {
  const auto cluster = ad.get(attr::clusterId).integer();
  const std::string place = cluster ? fmt::format("job {}.{}", *cluster, ad.get(attr::procId).text())
                                    : "node " + node_attr::machine.of(ad);
  return Error(
      fmt::format("the constraint is too costly to evaluate for {}; simplify it, or select less", place));
}

}  // namespace

ApiError noSuchJob(JobName name) {
  return {
      ErrorCode::notFound,
      fmt::format("there is no job {}; \"gangway q\" and \"gangway history\" list the jobs", name.text())};
}

JobRange rangeOf(JobName name) {
  if (!name.proc) return {name.cluster, 0, maxClusterRows};
  return {name.cluster, std::min(*name.proc, maxClusterRows), 1};
}

std::optional<classad::Expr> parseConstraint(const std::string& text) {
  if (text.empty()) return std::nullopt;
  try {
    return classad::Expr::parse(text);
  } catch (const classad::SyntaxError& failure) {
    throw Error(fmt::format("the constraint, at character {}: {}", failure.offset + 1, failure.what()));
  }
}

Selection Selection::ofQuery(const Request& request) {
  return {parseNames(split(request.parameter("ids"), ", ")),
          request.parameter("owner"),
          parseConstraint(request.parameter("constraint")),
          {},
          request.caller};
}

Selection Selection::ofBody(const nlohmann::json& body, const Caller& caller) {
  Selection selection{parseNames(body.value("ids", std::vector<std::string>())),
                      body.value("owner", ""),
                      parseConstraint(body.value("constraint", "")),
                      {},
                      caller};
  if (body.value("all", false) && selection.owner.empty()) selection.owner = caller.user;
  if (selection.names.empty() && selection.owner.empty() && !selection.constraint) {
    throw Error(R"(no job is selected; give "ids", "owner", "constraint" or "all": true)");
  }
  return selection;
}

std::vector<JobRange> Selection::named(JobRange range) const {
  if (names.empty()) return {range};
  std::vector<JobRange> parts;
  for (auto name = reaching(names, range.front()); name != names.end() && name->cluster == range.cluster;
       ++name) {
    if (!name->proc) return {range};
    if (*name->proc >= range.end()) break;
    parts.push_back(rangeOf(*name));
  }
  return parts;
}

bool Selection::differsByRow(const Span& jobs, Time now) const {
  if (!constraint || jobs.range.count == 1) return false;
  const classad::Ad ad = jobs.ad();
  bool differs = false;
  if (allowances.run({}, stepsPerJob, now, [&] { differs = jobInputsOf(*constraint, jobs, ad).onRow; }))
    throw constraintTooCostly(ad);
  return differs;
}

bool Selection::admits(const classad::Ad& ad, Time now) const {
  if (!constraint) return true;
  if (hasHiddenFindings(ad, reader)) return admits(asReadBy(ad, reader), now);
  bool holds = false;
  if (allowances.run({}, stepsPerJob, now, [&] { holds = ad.evaluate(*constraint, {.now = now}).isTrue(); }))
    throw constraintTooCostly(ad);
  return holds;
}

std::optional<Span> Selection::from(const JobTable& table, JobId job) const {
  return firstSelected(*this, table, job, [&](const Span& jobs) -> const std::string& {
    return table.clusters().at(jobs.range.cluster).owner;
  });
}

std::optional<Span> Selection::from(const KeptJobs& kept, JobId job) const {
  return firstSelected(*this, kept, job,
                       [](const Span& jobs) { return attr::owner.of(*jobs.cluster->common); });
}

}  // namespace gangway
