#include "negotiator/policy/running.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <unordered_map>

#include "negotiator/policy/policy.hpp"

namespace gangway::policy {
namespace {

using namespace std::chrono_literals;

// The least that a job of which nothing is known is expected to go on for.
constexpr Duration unknownRemainder = 1min;

void addBinding(Binding& all, const Slot& slot) {
  all.cpus.insert(all.cpus.end(), slot.cpus.begin(), slot.cpus.end());
  all.gpus.insert(all.gpus.end(), slot.gpus.begin(), slot.gpus.end());
}

// Hands out a part's ranks in order.
class RankCounter {
 public:
  void assign(const Part& part, Slot& slot) {
    const Part::Ranks& ranks = part.ranks[index_];
    slot.part = ranks.row;
    slot.rank = ranks.first + used_;
    if (++used_ == ranks.count) {
      ++index_;
      used_ = 0;
    }
  }

 private:
  std::size_t index_ = 0;
  std::uint32_t used_ = 0;
};

// Consecutive slots on a node that get the same.
struct Share {
  std::int64_t slots = 0;
  Amounts each;
};

// What the `count` slots of a part get on a node. Where they share something out, the first get what does
// not divide: 5 GPUs for 3 slots are 2, 2 and 1.
std::vector<Share> sharesOf(const Part& part, bool gang, const Node& node, std::int64_t count) {
  Amounts each = part.demandOn(node);
  // A single job that has a node to itself may use all of it.
  if (part.exclusive && !gang)
    std::tie(each.cpus, each.memory) = std::pair(node.total.cpus, node.total.memory);
  const bool whole = part.exclusive && part.wholeNodes;
  if (!whole && !part.nodeDemand) return {{count, std::move(each)}};

  Amounts all = part.nodeDemand.value_or(Amounts()).add(each, count);
  if (whole) {
    all.cpus = node.total.cpus;
    all.memory = node.total.memory;
    all.gpus = std::popcount(node.freeSet.gpus & part.matcher->matchResult(node).gpus);
  }
  std::vector<Share> shares;
  for (std::int64_t slot = 0; slot < count; ++slot) {
    const auto portion = [&](std::int64_t amount) {
      return amount / count + (slot < amount % count ? 1 : 0);
    };
    each.cpus = portion(all.cpus);
    each.memory = portion(all.memory);
    each.gpus = portion(all.gpus);
    if (shares.empty() || !each.covers(shares.back().each)) shares.push_back({0, each});
    ++shares.back().slots;
  }
  return shares;
}

// Deals the ranks out to the nodes in turn. Each keeps its part, since it only trades places within that.
void numberCyclically(Placement& placement) {
  for (auto first = placement.begin(); first != placement.end();) {
    const auto end =
        std::find_if(first, placement.end(), [&](const Slot& slot) { return slot.part != first->part; });
    // For now, its number on its node.
    std::map<std::string, std::uint32_t> counts;
    for (auto slot = first; slot != end; ++slot) slot->rank = counts[slot->node]++;
    std::ranges::stable_sort(first, end, {}, &Slot::rank);
    first = end;
  }
  for (std::uint32_t rank = 0; Slot & slot : placement) slot.rank = rank++;
}

}  // namespace

RunningJob& Running::start(JobId id, std::shared_ptr<const Profile> profile, const JobFeatures& features,
                           const Layout& layout, Time now, Placement& placement) {
  const Autocluster& autocluster = *profile->autocluster;
  RunningJob job{.id = id,
                 .profile = std::move(profile),
                 .allocations = allocationsOf(autocluster, layout, When::now),
                 .started = now,
                 .features = features};
  if (detailed_) carve(layout, job, placement);
  return add(std::move(job), now);
}

void Running::carve(const Layout& layout, RunningJob& job, Placement& placement) const {
  const Autocluster& autocluster = *job.profile->autocluster;
  std::unordered_map<const Node*, Allocation*> shared;
  if (autocluster.parts.size() > 1) {
    for (Allocation& allocation : job.allocations) shared[allocation.node] = &allocation;
  }
  std::size_t slots = 0;
  for (const Part& part : autocluster.parts) slots += static_cast<std::size_t>(part.slots);
  placement.resize(slots);

  std::vector<RankCounter> counters(autocluster.parts.size());
  for (std::size_t at = 0; at < layout.size(); ++at) {
    Node& node = *layout[at].node;
    const Part& part = autocluster.parts[layout[at].part];
    Allocation& allocation = shared.empty() ? job.allocations[at] : *shared.at(&node);
    for (const auto& [count, each] : sharesOf(part, autocluster.gang, node, layout[at].slots)) {
      for (Binding& binding :
           node.hardware->carve(node.freeSet, static_cast<std::size_t>(count),
                                static_cast<std::size_t>(each.cpus), static_cast<std::size_t>(each.gpus),
                                part.matcher->matchResult(node).gpus, autocluster.mapping.spread)) {
        Slot slot{.node = node.name,
                  .cpus = std::move(binding.cpus),
                  .gpus = std::move(binding.gpus),
                  .memory = {each.memory},
                  .disk = {each.disk}};
        for (std::size_t i = 0; i < each.named.size(); ++i) {
          if (each.named[i] > 0) slot.resources[pool_->resources()[i]] = each.named[i];
        }
        counters[layout[at].part].assign(part, slot);
        addBinding(allocation.binding, slot);
        placement[slot.rank] = std::move(slot);
      }
    }
  }
  if (autocluster.mapping.distribution == Mapping::Distribution::cyclic) numberCyclically(placement);
}

void Running::adopt(const Jobs& adopted, std::shared_ptr<const Profile> profile, const Placement& placement,
                    Time started, Time now) {
  RunningJob job{.id = adopted.range.front(), .profile = std::move(profile), .started = started};
  job.features = featuresOf(adopted, job.profile->lineage, job.profile->limit);
  std::map<std::uint32_t, Allocation> allocations;
  for (const Slot& slot : placement) {
    Node* node = pool_->find(slot.node);
    if (node == nullptr) continue;
    Allocation& allocation = allocations[node->id];
    allocation.node = node;
    Amounts amounts{std::ssize(slot.cpus), slot.memory.count, slot.disk.count, std::ssize(slot.gpus)};
    for (const auto& [name, amount] : slot.resources) {
      if (const auto index = pool_->resource(name)) amounts.setNamed(*index, amount);
    }
    allocation.amounts += amounts;
    if (job.profile->autocluster->parts.front().exclusive) allocation.amounts = node->total;
    addBinding(allocation.binding, slot);
  }
  for (auto& entry : allocations) job.allocations.push_back(std::move(entry.second));
  add(std::move(job), now);
}

RunningJob& Running::add(RunningJob made, Time now) {
  RunningJob& job = jobs_[made.id] = std::move(made);
  job.serial = nextSerial_++;
  Amounts all;
  for (Allocation& allocation : job.allocations) {
    allocation.job = &job;
    allocation.node->lastStart = job.serial;
    pool_->attach(allocation);
    all += allocation.amounts;
  }
  job.cpus = all.cpus;
  job.weight = std::max(pool_->weight(all), 1.0);
  accounts_->charge(job.account(), job.weight, now);
  job.gpus = all.gpus;
  job.profile->countAsUsed(all, 1);
  if (job.profile->limit) job.limit = job.started + *job.profile->limit;
  if (byAccount_.size() <= job.account().number) byAccount_.resize(job.account().number + 1);
  byAccount_[job.account().number].emplace(job.serial, &job);
  estimate(job, now);
  return job;
}

void Running::countAsQuick(RunningJob& job) {
  job.quick = true;
  job.account().heldByQuickJobs += job.weight;
}

std::optional<Prediction> Running::predict(const JobFeatures& features) const {
  return guesses_ ? runTimes_.predict(features) : std::nullopt;
}

void Running::estimate(RunningJob& job, Time now) {
  if (job.limit != never) {
    // Past its limit, it is being stopped.
    job.expected = job.limit > now ? job.limit : now + 1s;
    job.basis = Basis::limit;
  } else {
    const Duration elapsed = now - job.started;
    const auto revision = guesses_ ? runTimes_.revise(job.features, elapsed) : std::nullopt;
    job.expected = revision ? std::max(job.started + revision->length, now + 1ms)
                            : now + std::max(elapsed, unknownRemainder);
    job.basis = revision && revision->byHistory ? Basis::history : Basis::none;
    if (!revision || revision->source != Prediction::Source::program)
      unguessed_.emplace(std::pair(job.features.program(), job.serial), &job);
  }
  byExpected_.emplace(std::pair(job.expected, job.serial), &job);
}

void Running::unlist(const RunningJob& job) {
  byExpected_.erase({job.expected, job.serial});
  unguessed_.erase({job.features.program(), job.serial});
}

void Running::finish(JobId id, bool completed, Time now) {
  const auto found = jobs_.find(id);
  if (found == jobs_.end()) return;
  const RunningJob& job = found->second;
  unlist(job);
  evicted_.erase(job.serial);
  byAccount_[job.account().number].erase(job.serial);
  for (const Allocation& allocation : job.allocations) pool_->detach(allocation);
  accounts_->charge(job.account(), -job.weight, now);
  if (job.quick) job.account().heldByQuickJobs -= job.weight;
  job.profile->countAsUsed({.cpus = job.cpus, .gpus = job.gpus}, -1);
  if (completed && guesses_ && now >= job.started) {
    runTimes_.learn(job.features, now - job.started);
    ++job.account().lessons;
    taught_[job.features.program()] = 0;
    reviseTaught(now);
  }
  jobs_.erase(found);
}

void Running::reviseTaught(Time now) {
  for (std::size_t revised = 0; !taught_.empty() && revised < revisionsInSlice_; ++revised) {
    auto& [program, serial] = *taught_.begin();
    const auto next = unguessed_.lower_bound({program, serial});
    if (next == unguessed_.end() || next->first.first != program) {
      taught_.erase(taught_.begin());
      continue;
    }
    RunningJob& job = *next->second;
    serial = job.serial + 1;
    unlist(job);
    estimate(job, now);
  }
}

void Running::evict(RunningJob& job) {
  job.evicted = true;
  evicted_.emplace(job.serial, &job);
}

Time Running::advance(Time now) {
  reviseTaught(now);
  for (std::size_t revised = 0;
       revised < revisionsInSlice_ && !byExpected_.empty() && byExpected_.begin()->first.first <= now;
       ++revised) {
    RunningJob& job = *byExpected_.begin()->second;
    unlist(job);
    estimate(job, now);
  }
  return byExpected_.empty() ? never : byExpected_.begin()->first.first;
}

const Running::BySerial& Running::ofAccount(const Account& account) const {
  static const BySerial none;
  return account.number < byAccount_.size() ? byAccount_[account.number] : none;
}

}  // namespace gangway::policy
