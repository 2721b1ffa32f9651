#include "negotiator/policy/admission.hpp"

#include <fmt/core.h>

#include "core/attributes/job.hpp"
#include "core/classad/budget.hpp"
#include "core/model/local_universe.hpp"
#include "core/text/strings.hpp"
#include "negotiator/policy/diagnosis.hpp"
#include "negotiator/policy/layout.hpp"
#include "negotiator/policy/queue_rules.hpp"
#include "negotiator/policy/row_values.hpp"

namespace gangway::policy {
namespace {

// A submit is answered quickly however many different jobs it has.
constexpr std::size_t maxWaitingRangesChecked = 1000;
constexpr std::size_t mostWorkOfChecks = 1'000'000;
// machine_count = all cannot be left for later.
constexpr std::size_t mostWorkOfCounting = 20'000'000;
constexpr std::size_t maxImpossibleNamed = 3;

Jobs allOf(const Cluster& cluster) {
  // Borrowed: nothing made from it outlives the call.
  return {std::shared_ptr<const Cluster>(std::shared_ptr<void>(), &cluster), {cluster.id, 0, cluster.jobs()}};
}

bool canEverRun(const Profile& profile, const Pool& pool) {
  return profile.exceeded(pool) == nullptr &&
         fitsIdle(*profile.autocluster, pool, [](const Node&) { return true; });
}

// Settles machine_count = all, and checks the gang's size.
void settleSlots(State& state, Cluster& cluster, classad::Ad& common, Time now) {
  const classad::WorkMeter meter;
  std::int64_t slots = 0;
  for (ProcId row = 0; row < cluster.parts(); ++row) {
    const classad::Ad ad = cluster.ad(row);
    if (!attr::allNodes.of(ad)) {
      const std::int64_t more = attr::maxHosts.of(ad);
      if (more < 1 || more > maxGangSlots - slots) {
        throw Error(
            fmt::format("a gang has at most {} slots, and each part at least 1; correct its machine_count",
                        maxGangSlots));
      }
      slots += more;
      continue;
    }
    const Part part = state.reader.readPart(allOf(cluster), row, now);
    const std::int64_t each = std::max<std::int64_t>(part.perNode, 1);
    const auto nodes = std::ranges::count_if(state.pool.nodes(), [&](const Node& node) {
      return node.inService && part.slotsIn(node, node.total, When::later) >= each;
    });
    if (part.matcher->tooCostly() || classad::Budget::isExceeded() || meter.work() > mostWorkOfCounting)
      throw Error("machine_count = all: the job's requirements are too costly to evaluate; simplify them");
    if (nodes == 0) {
      throw Error(fmt::format(
          "machine_count = all: no node in service meets the job's requirements and has room for {}; "
          "compare them with \"gangway status\"",
          counted(each, "slot")));
    }
    slots += nodes * each;
    if (slots > maxGangSlots) {
      throw Error(fmt::format(
          "machine_count = all: that is {} slots, and a gang has at most {}; lower slots_per_node", slots,
          maxGangSlots));
    }
    for (const auto& [name, value] : {std::pair{attr::minHosts, nodes * each},
                                      {attr::maxHosts, nodes * each},
                                      {attr::slotsPerNode, each}}) {
      // The gangs of an array are alike.
      cluster.parts() == 1 && !cluster.varies(name)
          ? common.set(name, value)
          : setForRow(cluster, common, row, name, std::to_string(value));
    }
  }
}

// A new cluster's queue, and what can be told to its user if that does not take it.
class QueueChoice {
 public:
  // Throws Error.
  QueueChoice(State& state, Cluster& cluster, classad::Ad& common, Time now,
              std::vector<std::string>& warnings)
      : state_(state), cluster_(cluster), now_(now) {
    const PoolConfig& config = state.config;
    const RowValues names(cluster, nullptr, attr::batchQueue);
    const classad::Value stated = names.value(0, now);
    if (config.queues.empty() || isLocal(cluster)) {
      if (config.queues.empty() && !stated.isUndefined()) {
        warnings.push_back(
            fmt::format("the queue {:.80} is ignored, as this pool has no queues", stated.text()));
      }
      common.erase(attr::batchQueue);
      std::erase_if(cluster.columns, [](const Column& column) { return attr::batchQueue.is(column.name); });
      return;
    }
    if (names.varies())
      throw Error("the jobs of one submit go to one queue; submit a file for each batch_queue");
    needs_ = needsOf(config, cluster, allOf(cluster).range, nullptr, now);
    const std::string name = stated.isUndefined() ? "" : stated.string().value_or(stated.text());
    const auto named = config.queues.find(lowerCase(name));
    queue_ = named != config.queues.end() ? &*named : name.empty() ? defaultQueueOf(config) : nullptr;
    if (queue_ == nullptr)
      refuse(name.empty() ? "the job names no queue, and this pool has no default one"
                          : noSuchQueue(config, name));
    if (const auto objection = objectionOf(*queue_, Submitter::of(cluster), needs_)) refuse(*objection);
    enterQueue(*queue_, cluster, common);
  }

  // For jobs that no node can run as they are. Throws Error if that is for a rule, and not for want of nodes.
  void refuseIfToBlame(JobRange jobs, const Profile& profile, const std::string& cause) const {
    const Profile::Use* use = profile.exceeded(state_.pool);
    const auto advice = queue_ != nullptr ? adviceFor(jobs) : std::nullopt;
    if (use != nullptr && use->limit->measure != Limit::Measure::units) {
      throw Error(fmt::format("the job is refused, as {}; {}", describeExcess(profile, *use, state_.pool),
                              advice.value_or("ask for less, or ask an admin")));
    }
    if (advice)
      throw Error(
          fmt::format("the nodes of queue {} cannot run the job, {}; {}", queue_->first, cause, *advice));
  }

 private:
  std::optional<std::string> adviceFor(JobRange range) const {
    const classad::WorkMeter meter;
    return adviceOnQueues(state_.config, Submitter::of(cluster_), needs_, [&](const std::string& queue) {
      if (meter.work() > mostWorkOfChecks) return false;
      auto moved = std::make_shared<classad::Ad>();
      moved->set(attr::batchQueue, queue);
      bool fits = false;
      state_.reader.read({allOf(cluster_).cluster, JobRange::of(range.front()), moved}, now_,
                         [&](JobRange /*range*/, const std::shared_ptr<const Profile>& profile) {
                           fits = canEverRun(*profile, state_.pool);
                           return false;
                         });
      return fits || (queue_ == nullptr && state_.pool.nodes().empty());
    });
  }

  [[noreturn]] void refuse(const std::string& cause) const {
    throw Error(
        fmt::format("{}; {}", cause,
                    adviceFor(allOf(cluster_).range)
                        .value_or("no queue would take it, and \"gangway queues\" lists their rules")));
  }

  State& state_;
  const Cluster& cluster_;
  Time now_;
  JobNeeds needs_;
  const QueueConfigs::value_type* queue_ = nullptr;
};

void checkConcurrencyLimits(State& state, const Cluster& cluster, std::vector<std::string>& warnings) {
  // What passes it has been warned of already, and is held when it is read.
  const classad::Budget budget(reserveSteps);
  for (const auto& [name, amount] : parseConcurrencyLimits(attr::concurrencyLimits.of(cluster.ad(0)))) {
    if (state.accounts.concurrencyLimit(name) != nullptr) continue;
    warnings.push_back(fmt::format(
        "the pool sets no concurrency limit \"{:.80}\", so it limits nothing; an admin can set it "
        "under [limits] in the pool's configuration",
        name));
    return;
  }
}

}  // namespace

std::vector<std::string> admitCluster(State& state, Cluster& cluster, bool byAdmin, Time now) {
  const auto common = std::make_shared<classad::Ad>(*cluster.common);
  cluster.common = common;
  cluster.origin.byAdmin = byAdmin;
  // What the site's rules have to say comes last.
  std::vector<std::string> ofRules;
  settlePayers(state.config, cluster, *common, now, ofRules);
  const QueueChoice queue(state, cluster, *common, now, ofRules);
  if (cluster.isGang()) settleSlots(state, cluster, *common, now);

  std::vector<std::string> warnings;
  Jobs jobs = allOf(cluster);
  std::set<std::shared_ptr<const Profile>> seen;
  std::size_t waitingRanges = 0;
  const auto check = [&](JobRange range, const std::shared_ptr<const Profile>& profile) {
    const Autocluster& autocluster = *profile->autocluster;
    // What depends on the time may well hold later.
    const bool impossible =
        seen.insert(profile).second && !autocluster.isVolatile && !canEverRun(*profile, state.pool);
    if (const TooCostly* cost = autocluster.tooCostly()) {
      warnings.push_back(fmt::format("the cluster will be held, as {}; simplify it", cost->text()));
      return false;
    }
    if (impossible) {
      jobs.range = range;
      const Explanation why = diagnose(state, jobs, *profile, now);
      queue.refuseIfToBlame(range, *profile, why.summary);
      const std::string which = range.count < cluster.jobs() ? fmt::format("process {}", range.first)
                                : range.count == 1           ? "this job"
                                                             : "these jobs";
      std::string& warning =
          warnings.emplace_back(fmt::format("no node of this pool can ever run {}, {}", which, why.summary));
      for (const auto& note : why.notes) warning += "\n" + note;
    }
    return ++waitingRanges < maxWaitingRangesChecked && warnings.size() < maxImpossibleNamed;
  };
  state.reader.readOn(*JobReader::begin(jobs, now), jobs.range, mostWorkOfChecks, now, check);
  warnings.insert(warnings.end(), ofRules.begin(), ofRules.end());
  checkConcurrencyLimits(state, cluster, warnings);
  return warnings;
}

}  // namespace gangway::policy
