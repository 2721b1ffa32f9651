#include "negotiator/policy/policy.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "negotiator/policy/admission.hpp"
#include "negotiator/policy/explanation.hpp"
#include "negotiator/policy/image.hpp"
#include "negotiator/policy/layout.hpp"
#include "negotiator/policy/node_ad.hpp"
#include "negotiator/policy/pass.hpp"
#include "negotiator/policy/saved_state.hpp"

namespace gangway {
namespace {

// Empties the backlog.
std::vector<policy::WaitingRange> takeWaiting(policy::State& state) {
  std::vector<policy::WaitingRange> all = state.backlog.takeAll();
  std::ranges::move(state.unread.takeAll(), std::back_inserter(all));
  return all;
}

std::shared_ptr<const policy::Profile> unsteeredProfile(policy::State& state, const Jobs& job, Time now) {
  const auto nodePreference = state.reader.steer(job.range.cluster, nullptr);
  std::shared_ptr<const policy::Profile> profile;
  state.reader.read(job, now, [&](JobRange /*range*/, const std::shared_ptr<const policy::Profile>& read) {
    profile = read;
    return false;
  });
  state.reader.steer(job.range.cluster, nodePreference);
  return profile;
}

}  // namespace

Policy::Policy(const PoolConfig& config, std::size_t sliceWork)
    : state_(std::make_unique<policy::State>(config, sliceWork)) {}

Policy::Policy(const policy::Image& image, std::size_t sliceWork, Time now) : Policy(image.config) {
  // Only now, so that it bounds the matching and not the reading.
  state_->sliceWork = sliceWork;
  restore(image.saved, now);
  state_->pool.restore(image.pool, now);
}

Policy::~Policy() = default;

void Policy::omitDetails() {
  state_->running.omitDetails();
}

std::shared_ptr<const policy::Image> Policy::image(std::size_t mostWaitingRanges, Time now) const {
  if (state_->backlog.waitingRanges() > mostWaitingRanges) return nullptr;
  auto image = std::make_shared<policy::Image>(policy::Image{config(), save(now), state_->pool.image()});
  const auto add = [&](const policy::WaitingRange& waitingRange) {
    image->waiting.push_back({waitingRange.jobs, waitingRange.since});
  };
  state_->backlog.forEachWaitingRange(add);
  state_->unread.forEachWaitingRange(add);
  return image;
}

void Policy::nodeUp(const NodeOffer& offer, Time now) {
  state_->unread.forgetReadings();
  if (state_->pool.offer(offer, now) && !(state_->backlog.empty() && state_->unread.empty()))
    state_->stale = true;
}

void Policy::nodeDown(const std::string& node, Time now) {
  if (policy::Node* known = state_->pool.find(node)) state_->pool.withdraw(*known, now);
}

bool Policy::setUnhealthyReason(const std::string& node, const std::string& unhealthyReason, Time now) {
  policy::Node* known = state_->pool.find(node);
  if (known == nullptr || known->unhealthyReason == unhealthyReason) return false;
  state_->pool.setUnhealthyReason(*known, unhealthyReason, now);
  return true;
}

std::vector<std::string> Policy::admit(Cluster& cluster, bool byAdmin, Time now) {
  // A refused cluster leaves its id to the next, and one that is accepted is read anew.
  policy::MatchCosts& costs = state_->reader.costs();
  costs.forget(cluster.id);
  auto warnings = policy::admitCluster(*state_, cluster, byAdmin, now);
  costs.forget(cluster.id);
  return warnings;
}

void Policy::enqueue(const Jobs& jobs, Time now, std::optional<Time> since) {
  dequeue(jobs.range);
  policy::noteRestart(*state_, jobs);
  state_->unread.add({jobs, std::min(since.value_or(now), now), state_->running.nextSerial()}, now);
}

void Policy::dequeue(JobRange range) {
  state_->restarts.erase(state_->restarts.lower_bound(range.front()),
                         state_->restarts.lower_bound({range.cluster, range.end()}));
  state_->backlog.remove(range);
  state_->unread.remove(range);
}

void Policy::adopt(const Jobs& job, const Placement& placement, Time started, Time now) {
  dequeue(job.range);
  state_->running.finish(job.range.front(), false, now);
  state_->reader.read(job, now, [&](JobRange range, const std::shared_ptr<const policy::Profile>& profile) {
    state_->running.adopt({job.cluster, range, job.changes}, profile, placement, started, now);
    return false;
  });
}

void Policy::finished(JobId job, bool completed, Time now) {
  state_->running.finish(job, completed, now);
}

void Policy::unmatch(const Jobs& job, Time since, Time now) {
  state_->running.finish(job.range.front(), false, now);
  dequeue(job.range);
  policy::noteRestart(*state_, job);
  state_->unread.add({job, since, state_->running.nextSerial()}, now);
}

void Policy::steer(ClusterId cluster, const NodePreference& nodePreference, Time now) {
  state_->reader.steer(cluster, nodePreference == NodePreference{}
                                    ? nullptr
                                    : std::make_shared<NodePreference>(nodePreference));
  state_->unread.readAgain(cluster, now);
}

void Policy::ban(ClusterId cluster, const std::set<std::string>& nodes, Time now) {
  state_->reader.ban(cluster, nodes);
  state_->unread.readAgain(cluster, now);
}

bool Policy::fitsWithout(const Jobs& job, const std::set<std::string>& nodes, Time now) {
  return policy::fitsIdle(
      *unsteeredProfile(*state_, job, now)->autocluster, state_->pool,
      [&](const policy::Node& node) { return node.inService && !nodes.contains(node.name); });
}

bool Policy::fitsOn(const Jobs& job, const std::set<std::string>& nodes, Time now) {
  return policy::fitsIdle(
      *unsteeredProfile(*state_, job, now)->autocluster, state_->pool,
      [&](const policy::Node& node) { return node.inService && nodes.contains(node.name); });
}

bool Policy::fitsOneNode(const Jobs& job, Time now) {
  const auto profile = unsteeredProfile(*state_, job, now);
  const policy::Autocluster& autocluster = *profile->autocluster;
  const auto staysTogether = [&](const policy::Part& part) {
    return part.perNode == 0 || (autocluster.parts.size() == 1 && part.perNode >= part.slots);
  };
  const auto holdsAll = [&](const policy::Node& node) {
    return node.total.covers(autocluster.demand) &&
           std::ranges::all_of(autocluster.parts, [&](const policy::Part& part) {
             return part.slotsIn(node, node.total, policy::When::later) >= part.slots;
           });
  };
  return std::ranges::all_of(autocluster.parts, staysTogether) &&
         std::ranges::any_of(state_->pool.nodes(), holdsAll);
}

const PoolConfig& Policy::config() const {
  return state_->config;
}

void Policy::reconfigure(const PoolConfig& config, const std::vector<const NodeOffer*>& offers,
                         const std::vector<Placed>& placed, Time now) {
  Policy next(config, state_->sliceWork);
  next.restore(save(now), now);
  for (const NodeOffer* offer : offers) next.nodeUp(*offer, now);
  for (const Placed& each : placed) next.adopt(each.job, each.placement, each.started, now);
  for (const policy::Node& node : state_->pool.nodes()) {
    if (!next.hasNode(node.name)) continue;
    next.setUnhealthyReason(node.name, node.unhealthyReason, now);
    if (!node.up) next.nodeDown(node.name, now);
  }
  for (const policy::WaitingRange& waiting : takeWaiting(*state_))
    next.state_->unread.add({waiting.jobs, waiting.since, next.state_->running.nextSerial()}, now);
  next.state_->restarts = std::move(state_->restarts);
  std::swap(state_, next.state_);
}

Decisions Policy::pass(Time now, std::size_t enoughSlots) {
  if (std::exchange(state_->stale, false)) state_->unread.readAllAgain(now);
  state_->unread.readSlice(now);
  return policy::runPass(*state_, now, enoughSlots);
}

classad::Ad Policy::nodeAd(const std::string& node) const {
  const policy::Node* known = state_->pool.find(node);
  return known == nullptr ? classad::Ad() : policy::currentAd(*known, state_->pool.resources());
}

std::optional<UnreservedRoom> Policy::unreservedRoom(const std::string& node) const {
  const policy::Node* known = state_->pool.find(node);
  if (known == nullptr) return std::nullopt;
  if (std::ranges::any_of(known->advanceReservations, &policy::LiveReservation::inForce))
    return UnreservedRoom{};
  if (!known->reservationTerms) return std::nullopt;
  policy::Amounts room = known->free;
  room.lowerTo(known->reservationTerms->spare).raiseTo({});
  return UnreservedRoom{room.cpus, room.gpus, {room.memory}};
}

std::optional<Explanation> Policy::explain(JobId job, Time now) const {
  return policy::explainWait(*state_, job, now);
}

std::vector<Reservation> Policy::reservations() const {
  return policy::reportReservations(*state_);
}

std::vector<JobRange> Policy::waiting() const {
  std::vector<JobRange> ranges;
  const auto add = [&ranges](const policy::WaitingRange& waitingRange) {
    ranges.push_back(waitingRange.jobs.range);
  };
  state_->backlog.forEachWaitingRange(add);
  state_->unread.forEachWaitingRange(add);
  std::ranges::sort(ranges);
  return ranges;
}

std::vector<ExpectedEnd> Policy::expectedEnds(std::size_t limit) const {
  std::vector<ExpectedEnd> ends;
  for (const auto& [key, job] : state_->running.byExpectedEnd()) {
    if (ends.size() == limit) break;
    ends.push_back({job->id, job->started, job->expected, job->basis});
  }
  return ends;
}

ExpectedEnd Policy::expectedEnd(JobId job) const {
  const policy::RunningJob& running = state_->running.jobs().at(job);
  return {job, running.started, running.expected, running.basis};
}

std::vector<Standing> Policy::standings(Time now) const {
  return state_->accounts.standings(now);
}

void Policy::setFactor(const std::string& user, std::optional<double> factor, Time now) {
  const auto& accounts = state_->accounts.all();
  // So that the factor shows before the user has a job.
  if (std::ranges::find(accounts, user, &policy::Account::user) == accounts.end())
    state_->accounts.account(user, "", now);
  state_->accounts.setFactor(user, factor);
}

bool Policy::resetUsage(const std::string& user, Time now) {
  return state_->accounts.resetUsage(user, now);
}

void Policy::setBar(const std::string& user, std::optional<std::string> reason) {
  state_->accounts.setBar(user, std::move(reason));
  state_->stale = true;
}

const std::map<std::string, std::string>& Policy::bars() const {
  return state_->accounts.bars();
}

void Policy::addAdvanceReservation(const AdvanceReservation& reservation, Time now) {
  state_->pool.addAdvanceReservation(reservation, now);
  state_->stale = true;
}

bool Policy::removeAdvanceReservation(const std::string& name, Time now) {
  return state_->pool.removeAdvanceReservation(name, now);
}

std::vector<AdvanceReservation> Policy::advanceReservations() const {
  std::vector<AdvanceReservation> all;
  for (const auto& [name, reservation] : state_->pool.advanceReservations()) all.push_back(reservation.terms);
  return all;
}

std::vector<JobId> Policy::jobsInTheWayOf(const std::string& reservation) const {
  const policy::LiveReservation& kept = state_->pool.advanceReservations().at(reservation);
  std::set<JobId> jobs;
  for (const std::string& name : kept.terms.nodes) {
    const policy::Node* node = state_->pool.find(name);
    if (node == nullptr) continue;
    for (const policy::Allocation* allocation : node->allocations) {
      if (allocation->job->limit > kept.next.from) jobs.insert(allocation->job->id);
    }
  }
  return {jobs.begin(), jobs.end()};
}

bool Policy::hasNode(const std::string& node) const {
  return state_->pool.find(node) != nullptr;
}

std::vector<std::string> Policy::nodeNames() const {
  std::vector<std::string> names;
  for (const auto& node : state_->pool.nodes()) names.push_back(node.name);
  return names;
}

std::set<std::string> Policy::nodesWithJobs() const {
  std::set<std::string> names;
  for (const auto& node : state_->pool.nodes()) {
    if (!node.allocations.empty()) names.insert(node.name);
  }
  return names;
}

void Policy::drain(const std::string& node, const Drain& drain, Time now) {
  std::vector<Drain> drains = drainsOf(node);
  if (std::find(drains.begin(), drains.end(), drain) == drains.end()) drains.push_back(drain);
  state_->pool.setDrains(node, std::move(drains), now);
}

bool Policy::resume(const std::string& node, Time now, std::vector<Drain> keep) {
  if (keep == drainsOf(node)) return false;
  state_->pool.setDrains(node, std::move(keep), now);
  return true;
}

std::vector<Drain> Policy::drainsOf(const std::string& node) const {
  const auto found = drains().find(node);
  return found == drains().end() ? std::vector<Drain>() : found->second;
}

const std::map<std::string, std::vector<Drain>>& Policy::drains() const {
  return state_->pool.drains();
}

std::string Policy::save(Time now) const {
  return policy::saveState(*state_, now);
}

void Policy::restore(const std::string& saved, Time now) {
  policy::restoreState(*state_, saved, now);
}

}  // namespace gangway
