#include "negotiator/sim/replay.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/attributes/job.hpp"
#include "core/attributes/job_record.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"
#include "core/topology/topology.hpp"
#include "negotiator/policy/policy.hpp"
#include "negotiator/policy/queue_rules.hpp"

namespace gangway::sim {
namespace {

using classad::Value;

void chooseMachine(const Trace& trace, const Setup& setup, Replay& into) {
  const auto processors = trace.maxProcessors ? trace.maxProcessors : trace.maxNodes;
  if (!setup.nodes && !processors) {
    throw Error(
        "the trace's header has no MaxProcs, so the machine's size is unknown; give --nodes and --cpus");
  }
  const bool even = !setup.nodes && trace.maxNodes && *processors % *trace.maxNodes == 0;
  into.cpus = setup.cpus.value_or(even ? *processors / *trace.maxNodes : 1);
  into.nodes = setup.nodes ? *setup.nodes : (*processors - 1) / into.cpus + 1;
  if (into.nodes > maxSimulatedNodes || into.cpus > maxSimulatedCpus) {
    throw Error(
        fmt::format("the machine has {} nodes of {} CPUs, and at most {} of {} are simulated; give other "
                    "--nodes and --cpus",
                    into.nodes, into.cpus, maxSimulatedNodes, maxSimulatedCpus));
  }
}

// One, unless that would be more slots than a gang may have. The job then asks for the fewest CPUs that
// divide a node, as its user would. Nothing if whole nodes are still too many.
std::optional<std::int64_t> cpusOfSlot(const TraceJob& job, const Replay& machine) {
  for (std::int64_t cpus = 1; cpus <= machine.cpus; ++cpus) {
    if (machine.cpus % cpus == 0 && job.processors <= cpus * maxGangSlots) return cpus;
  }
  return std::nullopt;
}

// Null for a job that is replayed.
const char* reasonToDrop(const TraceJob& job, const Setup& setup, bool keepUnlimited, const Replay& machine) {
  if (job.partial) return "partial record";
  if (job.submit < Duration()) return "no submit time";
  if (job.run <= Duration()) return "no run time";
  if (job.processors <= 0) return "no processors";
  if (job.limit <= Duration() && !keepUnlimited) return "no requested time";
  if (job.processors > machine.nodes * machine.cpus) return "wider than the machine";
  if (!cpusOfSlot(job, machine)) return "more nodes than a gang may have";
  if (setup.memory && job.memory.count > 0 &&
      job.processors > machine.nodes * (setup.memory->count / job.memory.count)) {
    return "more memory than the machine has";
  }
  return nullptr;
}

std::string nameOf(const std::map<std::int64_t, std::string>& names, std::int64_t number) {
  const auto name = names.find(number);
  return name == names.end() ? std::to_string(number) : name->second;
}

// Spread evenly over the trace, so that each user has jobs of both kinds.
bool declaresLimit(std::size_t index, const Setup& setup) {
  return static_cast<std::int64_t>(index) * setup.limitsDeclared % 100 < setup.limitsDeclared;
}

class Simulation {
 public:
  // `jobs` are in the order of submission.
  Simulation(const Trace& trace, const Setup& setup, std::vector<TraceJob> jobs, Replay& into)
      : trace_(trace),
        setup_(setup),
        jobs_(std::move(jobs)),
        started_(jobs_.size()),
        predictions_(jobs_.size()),
        refused_(jobs_.size()),
        into_(into),
        policy_(setup.config) {}

  void run() {
    policy_.omitDetails();
    addNodes();
    std::size_t submitted = 0;
    std::optional<Time> nextPass;
    // Past the last end nothing changes, even if the policy would like to look again.
    while (submitted < jobs_.size() || !ends_.empty()) {
      Time now = nextPass.value_or(Time::max());
      if (submitted < jobs_.size()) now = std::min(now, Time(jobs_[submitted].submit));
      if (!ends_.empty()) now = std::min(now, ends_.begin()->first);
      for (; !ends_.empty() && ends_.begin()->first == now; ends_.erase(ends_.begin())) {
        policy_.finished(idOf(ends_.begin()->second), true, now);
      }
      for (; submitted < jobs_.size() && Time(jobs_[submitted].submit) == now; ++submitted)
        enqueue(submitted, now);
      nextPass = pass(now);
    }
    for (std::size_t at = 0; at < jobs_.size(); ++at) {
      const TraceJob& job = jobs_[at];
      if (started_[at]) {
        into_.jobs.push_back({nameOf(trace_.users, job.user), job.processors, job.submit,
                              *started_[at] - Time(job.submit), job.run, predictions_[at]});
      } else {
        ++into_.dropped[refused_[at] ? "refused by every queue" : "never started under this configuration"];
      }
    }
  }

 private:
  static JobId idOf(std::size_t index) { return {ClusterId(index + 1), 0}; }

  void addNodes() {
    NodeOffer offer{.pretend = true,
                    .topology = pretendTopology(fmt::format("core:{} pu:1", into_.cpus)),
                    .memory = setup_.memory.value_or(MiB())};
    const auto digits = std::max<std::size_t>(std::to_string(into_.nodes).size(), 2);
    for (std::int64_t number = 1; number <= into_.nodes; ++number) {
      offer.name = fmt::format("node{:0{}}", number, digits);
      offer.attributes = setup_.config.node(offer.name).attributes;
      policy_.nodeUp(offer, Time());
    }
  }

  Cluster clusterOf(std::size_t index) const {
    const TraceJob& job = jobs_[index];
    auto ad = std::make_shared<classad::Ad>();
    ad->set(attr::owner, Value(nameOf(trace_.users, job.user)));
    ad->set(attr::cmd, Value(std::to_string(job.program)));
    ad->set(attr::jobUniverse,
            Value(static_cast<int>(job.processors > 1 ? Universe::parallel : Universe::vanilla)));
    const std::int64_t cpus = cpusOfSlot(job, into_).value();
    ad->set(attr::maxHosts, Value((job.processors + cpus - 1) / cpus));
    if (cpus > 1) ad->set(attr::requestCpus, Value(cpus));
    if (job.group >= 0) ad->set(attr::acctGroup, Value(nameOf(trace_.groups, job.group)));
    if (setup_.memory && job.memory.count > 0) ad->set(attr::requestMemory, Value(job.memory.count * cpus));
    if (setup_.memory && job.memory.count <= 0) ad->set(attr::defaultRequestMemory, Value(true));
    if (declaresLimit(index, setup_) && job.limit > Duration()) {
      ad->set(attr::maxRuntime, Value(inSeconds(job.limit)));
    }
    return {idOf(index).cluster, 1, std::move(ad)};
  }

  // As a user would who is refused: the job's own queue, or else the default one, or else any.
  std::vector<std::string> queuesToTry(const TraceJob& job) const {
    const std::string own = nameOf(trace_.queues, job.queue);
    std::vector<std::string> names;
    for (const auto& entry : setup_.config.queues) names.push_back(entry.first);
    std::ranges::stable_sort(names, {}, [&](const std::string& name) {
      return std::pair(name != own, !setup_.config.queues.at(name).isDefault);
    });
    return names;
  }

  // Cuts the job's run to the limit that it has there.
  std::optional<Cluster> admitToQueue(std::size_t index, Time now) {
    for (const std::string& queue : queuesToTry(jobs_[index])) {
      Cluster cluster = clusterOf(index);
      auto ad = std::make_shared<classad::Ad>(*cluster.common);
      ad->set(attr::batchQueue, Value(queue));
      cluster.common = std::move(ad);
      try {
        policy_.admit(cluster, false, now);
      } catch (const Error&) {
        continue;
      }
      const Duration limit =
          policy::needsOf(setup_.config, cluster, JobRange::of(idOf(index)), nullptr, now).assuredTime;
      jobs_[index].run = std::min(jobs_[index].run, limit);
      return cluster;
    }
    return std::nullopt;
  }

  void enqueue(std::size_t index, Time now) {
    auto cluster = setup_.config.queues.empty() ? clusterOf(index) : admitToQueue(index, now);
    refused_[index] = !cluster;
    if (cluster)
      policy_.enqueue({std::make_shared<const Cluster>(*std::move(cluster)), JobRange::of(idOf(index))}, now);
  }

  // Returns when the next pass is due.
  std::optional<Time> pass(Time now) {
    const Decisions decisions = policy_.pass(now);
    for (const Match& match : decisions.matches) {
      const std::size_t index = number(match.job.cluster) - 1;
      started_[index] = now;
      predictions_[index] = match.prediction;
      ends_.emplace(now + jobs_[index].run, index);
    }
    for (const Eviction& eviction : decisions.evictions) {
      const std::size_t index = number(eviction.job.cluster) - 1;
      ends_.erase({*started_[index] + jobs_[index].run, index});
      started_[index].reset();
      policy_.finished(eviction.job, false, now);
      enqueue(index, now);
      ++into_.evictions;
    }
    return decisions.evictions.empty() ? decisions.nextPass : pass(now);
  }

  const Trace& trace_;
  const Setup& setup_;
  std::vector<TraceJob> jobs_;
  std::vector<std::optional<Time>> started_;
  std::vector<std::optional<Prediction>> predictions_;
  std::vector<bool> refused_;
  std::set<std::pair<Time, std::size_t>> ends_;
  Replay& into_;
  Policy policy_;
};

}  // namespace

Replay replay(const Trace& trace, const Setup& setup) {
  if (trace.jobs.empty()) throw Error("the trace has no jobs; is it an SWF file?");
  Replay result;
  chooseMachine(trace, setup, result);
  std::vector<TraceJob> jobs;
  for (TraceJob job : trace.jobs) {
    if (const char* reason = reasonToDrop(job, setup, setup.keepUnlimited || trace.fromGangway, result)) {
      ++result.dropped[reason];
      continue;
    }
    if (job.limit > Duration()) job.run = std::min(job.run, job.limit);
    jobs.push_back(job);
  }
  std::ranges::stable_sort(jobs, {}, &TraceJob::submit);
  Simulation(trace, setup, std::move(jobs), result).run();
  if (result.jobs.empty()) {
    std::vector<std::string> reasons;
    reasons.reserve(result.dropped.size());
    for (const auto& [reason, count] : result.dropped)
      reasons.push_back(fmt::format("{}: {}", reason, count));
    throw Error(
        fmt::format("every job of the trace was dropped ({}); see --keep-unlimited, --nodes and --cpus",
                    join(reasons, ", ")));
  }
  return result;
}

}  // namespace gangway::sim
