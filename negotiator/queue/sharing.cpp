#include "negotiator/queue/sharing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "core/attributes/job.hpp"
#include "core/text/node_list.hpp"

namespace gangway {
namespace {

using Sighted = sharing::Finding::Kind;

// For how long a host's word serves the later jobs of a cluster.
constexpr Duration answerLifetime = std::chrono::minutes(1);
constexpr Duration inquiryTick = std::chrono::seconds(1);

Jobs forPolicy(const Span& job) {
  return {job.cluster, job.range, job.state->changes};
}

// A job that is submitted, released or requeued gets a new look: its user may just have mounted something.
Time oldestAnswerFor(const Span& job, Time now) {
  return std::max(job.state->entered, now - answerLifetime);
}

// A gang's nodes must agree, so all transfer what any of them has to.
Attempt attemptFrom(Placement placement, const Inquiry& inquiry) {
  using Use = sharing::JobPath::Use;
  Attempt attempt{.placement = std::move(placement), .inPlace = !inquiry.any(Sighted::unshared)};
  if (!attempt.inPlace) return attempt;
  wire::Carried& carried = attempt.carried;
  for (const auto& [node, finding] : inquiry.findings()) {
    carried.executable = carried.executable || finding.unseen.contains(Use::executable);
    carried.input = carried.input || finding.unseen.contains(Use::input);
    carried.output = carried.output || finding.unseen.contains(Use::output);
    carried.error = carried.error || finding.unseen.contains(Use::error);
    if (!finding.mounts.empty()) attempt.mounts[node] = finding.mounts;
  }
  return attempt;
}

std::string unsharedWarning(const Span& gang, const std::set<std::string>& unshared) {
  return fmt::format(
      "this gang's nodes will share no directory: {:.200} {} not see {}, so each node works in a scratch "
      "directory, whose files return at the end; for MPI-IO, or for files that ranks on different nodes "
      "share, start it from a directory that the nodes mount",
      foldNodeList({unshared.begin(), unshared.end()}), unshared.size() == 1 ? "does" : "do",
      gang.ad().get(attr::iwd).string().value_or("its directory"));
}

}  // namespace

Sharing::Sharing(Parts parts)
    : parts_(parts),
      sights_([this](const std::string& host, wire::Look look) { return send(host, std::move(look)); }) {}

bool Sharing::send(const std::string& host, wire::Look look) {
  const auto node = parts_.nodeTable.nodes().find(host);
  if (node == parts_.nodeTable.nodes().end()) return parts_.hosts.send(host, std::move(look));
  if (node->second.link) parts_.orders.push_back({*node->second.link, std::move(look)});
  return node->second.link.has_value();
}

// ---- Matches ----

std::optional<Sharing::Ready> Sharing::decide(const Span& job, Placement placement, Time now) {
  std::set<std::string> nodes;
  for (const Slot& slot : placement) nodes.insert(slot.node);
  const Time since = oldestAnswerFor(job, now);
  const auto guide = guides_.find(job.range.cluster);
  Pending pending{
      job, std::move(placement),
      Inquiry(job, nodes, {since, since, since}, parts_.policy.config(), parts_.nodeTable, sights_, now),
      guide == guides_.end() ? 0 : guide->second.version};
  const Next next = review(pending, now);
  if (next == Next::start) return Ready{job, attemptFrom(std::move(pending.placement), pending.inquiry)};
  if (next == Next::withdraw) giveBack(pending, now);
  if (next == Next::wait) pending_.emplace(job.range.front(), std::move(pending));
  return std::nullopt;
}

Sharing::Next Sharing::review(Pending& pending, Time now) {
  const ClusterId cluster = pending.job.range.cluster;
  const bool answered = pending.inquiry.poll(now);
  if (pending.inquiry.any(Sighted::stuck)) {
    Guide& guide = guides_[cluster];
    // One obstacle stands for all the jobs that were sent the same way.
    if (!guide.nodePreference.halted &&
        !std::ranges::includes(guide.nodePreference.stuck, pending.inquiry.nodesFound(Sighted::stuck))) {
      guide.obstacles.push_back(pending.inquiry);
      watching_ = true;
      reviewObstacles(cluster, guide, now);
    }
    return Next::withdraw;
  }
  if (!answered) return Next::wait;
  if (!pending.job.cluster->isGang() || !pending.inquiry.isChoice() ||
      !pending.inquiry.any(Sighted::unshared))
    return Next::start;

  if (!std::exchange(pending.surveyed, true)) beginSurvey(pending.job, now - answerLifetime, now);
  const Guide& guide = guides_[cluster];
  if (guide.survey) return Next::wait;
  return guide.version != pending.steeredBy && !guide.nodePreference.unshared.empty() ? Next::withdraw
                                                                                      : Next::start;
}

void Sharing::giveBack(const Pending& pending, Time now) {
  const JobId id = pending.job.range.front();
  const auto current = parts_.table.find(id);
  // Otherwise the life cycle or the eligibility check tells the policy of it when it is due.
  if (current && current->state == pending.job.state && !parts_.eligibility.lacksItsHost(*current->cluster)) {
    parts_.policy.unmatch(forPolicy(pending.job), parts_.eligibility.waitsSince(pending.job), now);
  } else {
    parts_.policy.finished(id, false, now);
  }
  news_ = true;
}

bool Sharing::withdraw(JobId job, Time now) {
  const auto pending = pending_.extract(job);
  if (!pending.empty()) giveBack(pending.mapped(), now);
  return !pending.empty();
}

void Sharing::reset(Time now) {
  for (const auto& [id, pending] : std::exchange(pending_, {})) giveBack(pending, now);
  for (auto& [cluster, guide] : std::exchange(guides_, {})) steer(cluster, guide, {}, now);
}

std::vector<Sharing::Ready> Sharing::advance(Time now) {
  warnings_.clear();
  const bool due = std::exchange(stirred_, false) || now >= reviewedAt_ + inquiryTick;
  if (due) {
    reviewedAt_ = now;
    sights_.advance(now);
    reviewGuides(now);
  }
  std::vector<Ready> ready;
  for (auto at = pending_.begin(); at != pending_.end();) {
    Pending& pending = at->second;
    const auto current = parts_.table.find(at->first);
    const bool changed = !current || current->state != pending.job.state;
    const Next next = changed ? Next::withdraw : due ? review(pending, now) : Next::wait;
    if (next == Next::wait) {
      // The eligibility check may have offered it again, and it must not be matched twice.
      parts_.policy.dequeue(pending.job.range);
      ++at;
      continue;
    }
    if (next == Next::withdraw) giveBack(pending, now);
    if (next == Next::start)
      ready.push_back({pending.job, attemptFrom(std::move(pending.placement), pending.inquiry)});
    at = pending_.erase(at);
  }
  return ready;
}

std::optional<Time> Sharing::nextWake() const {
  if (pending_.empty() && !watching_ && !sights_.isProving()) return std::nullopt;
  return stirred_ ? reviewedAt_ : reviewedAt_ + inquiryTick;
}

std::optional<Ineligibility> Sharing::whyKeptBack(JobId job) const {
  using Kind = Ineligibility::Kind;
  if (pending_.contains(job))
    return Ineligibility{Kind::directoryCheck,
                         "it has its slots, and its nodes are asked whether they see its directory"};
  const auto guide = guides_.find(job.cluster);
  if (guide == guides_.end() || !guide->second.nodePreference.halted) return std::nullopt;
  return Ineligibility{Kind::submitHostStuck, guide->second.whyHalted};
}

// ---- Agents ----

void Sharing::hear(const std::string& agent, wire::Seen seen, Time now) {
  sights_.hear(agent, std::move(seen), now);
  stirred_ = true;
}

void Sharing::joined(const std::string& node, Time now) {
  stirred_ = true;
  // It may have come back with the mount that it lacked.
  for (auto& [cluster, guide] : guides_) {
    if (!guide.nodePreference.unshared.contains(node)) continue;
    NodePreference nodePreference = guide.nodePreference;
    nodePreference.unshared.erase(node);
    steer(cluster, guide, std::move(nodePreference), now);
  }
}

void Sharing::disconnected(const std::string& agent, Time now) {
  sights_.lose(agent, now);
  stirred_ = true;
  std::erase_if(pending_, [&](const auto& entry) {
    const Pending& pending = entry.second;
    const bool concerned =
        pending.inquiry.findings().contains(agent) || pending.job.cluster->origin.agent == agent;
    if (concerned) giveBack(pending, now);
    return concerned;
  });
}

// ---- NodePreference ----

void Sharing::submitted(const Span& jobs, Time now) {
  if (jobs.cluster->isGang() && parts_.hosts.remote(jobs.cluster->origin.agent) &&
      !parts_.policy.fitsOneNode(forPolicy(jobs), now)) {
    beginSurvey(jobs, now, now);
  }
}

bool Sharing::isSurveying(ClusterId cluster) const {
  const auto guide = guides_.find(cluster);
  return guide != guides_.end() && guide->second.survey;
}

std::optional<std::string> Sharing::warningOf(ClusterId cluster) const {
  const auto warning = warnings_.find(cluster);
  return warning == warnings_.end() ? std::nullopt : std::optional(warning->second);
}

void Sharing::beginSurvey(const Span& gang, Time unsharedSince, Time now) {
  if (isSurveying(gang.range.cluster)) return;
  std::set<std::string> nodes;
  for (const auto& [name, node] : parts_.nodeTable.nodes()) {
    if (node.link) nodes.insert(nodes.end(), name);
  }
  // An old word of a node that saw the directory will do, since a match asks its nodes anew.
  Inquiry inquiry(gang, nodes, {oldestAnswerFor(gang, now), Time{}, unsharedSince}, parts_.policy.config(),
                  parts_.nodeTable, sights_, now);
  if (!inquiry.isChoice()) return;
  guides_[gang.range.cluster].survey = {gang, std::move(inquiry), now + 2 * sharing::answerTimeout};
  watching_ = stirred_ = true;
}

void Sharing::reviewSurvey(ClusterId cluster, Guide& guide, Time now) {
  if (!guide.survey->inquiry.poll(now) && now < guide.survey->deadline) return;
  const GangInquiry survey = *std::exchange(guide.survey, std::nullopt);
  std::set<std::string> unshared = survey.inquiry.nodesFound(Sighted::unshared);
  NodePreference nodePreference{.stuck = guide.nodePreference.stuck, .halted = guide.nodePreference.halted};
  if (!unshared.empty()) {
    const Jobs gang = forPolicy(survey.gang);
    const bool severalNodes = !parts_.policy.fitsOneNode(gang, now);
    if (parts_.policy.fitsOn(gang, survey.inquiry.nodesFound(Sighted::shared), now)) {
      nodePreference.unshared = std::move(unshared);
      // Its user gets no warning, so whether its nodes share a directory must not depend on the pool's load.
      // A batch script names its files where nothing can find them to send.
      nodePreference.confined = severalNodes || !survey.gang.cluster->hasParts();
    } else if (severalNodes) {
      warnings_[cluster] = unsharedWarning(survey.gang, unshared);
    }
  }
  steer(cluster, guide, std::move(nodePreference), now);
}

void Sharing::reviewObstacles(ClusterId cluster, Guide& guide, Time now) {
  const std::string submitHost = parts_.table.clusters().at(cluster).cluster->origin.agent;
  NodePreference nodePreference{guide.nodePreference.unshared, guide.nodePreference.confined};
  for (const Inquiry& obstacle : guide.obstacles) {
    for (const auto& [node, finding] : obstacle.findings()) {
      if (finding.kind != Sighted::stuck) continue;
      if (finding.host != submitHost) {
        nodePreference.stuck.insert(node);
        continue;
      }
      nodePreference.halted = true;
      guide.whyHalted =
          fmt::format("its submit host {} cannot look at its files: {}", submitHost, finding.reason);
    }
  }
  steer(cluster, guide, std::move(nodePreference), now);
}

void Sharing::reviewGuides(Time now) {
  watching_ = false;
  for (auto at = guides_.begin(); at != guides_.end();) {
    auto& [cluster, guide] = *at;
    if (guide.survey) reviewSurvey(cluster, guide, now);
    if (!parts_.table.clusters().contains(cluster)) {
      guide.obstacles.clear();
      steer(cluster, guide, {}, now);
    } else if (!guide.obstacles.empty()) {
      for (Inquiry& obstacle : guide.obstacles) obstacle.poll(now);
      std::erase_if(guide.obstacles, [](const Inquiry& obstacle) { return !obstacle.any(Sighted::stuck); });
      reviewObstacles(cluster, guide, now);
    }
    const bool watched = guide.survey || !guide.obstacles.empty();
    watching_ = watching_ || watched;
    at = watched || guide.nodePreference != NodePreference{} ? std::next(at) : guides_.erase(at);
  }
}

void Sharing::steer(ClusterId cluster, Guide& guide, NodePreference nodePreference, Time now) {
  if (nodePreference == guide.nodePreference) return;
  guide.nodePreference = std::move(nodePreference);
  guide.version = ++lastVersion_;
  parts_.policy.steer(cluster, guide.nodePreference, now);
  news_ = true;
}

}  // namespace gangway
