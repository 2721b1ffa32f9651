// GET /metrics, in Prometheus's text format. The portal serves it without a sign-in, so no metric may name a
// user, a job or a node. The names of queues are the admin's own.
#include <fmt/core.h>

#include "core/attributes/job.hpp"
#include "core/attributes/job_record.hpp"
#include "core/attributes/node.hpp"
#include "core/model/local_universe.hpp"
#include "core/survey/node_use.hpp"
#include "core/text/strings.hpp"
#include "negotiator/server/routes.hpp"

namespace gangway {
namespace {

using Amounts = std::map<std::string, std::int64_t>;

std::string labelText(std::string_view name, const std::string& value) {
  return fmt::format("{}=\"{}\"", name,
                     replaceAll(replaceAll(replaceAll(value, "\\", "\\\\"), "\"", "\\\""), "\n", "\\n"));
}

Amounts amountsOf(const JobCounts& jobs) {
  return {{"idle", jobs.idle}, {"running", jobs.running}, {"held", jobs.held}, {"removing", jobs.removing}};
}

class Exposition {
 public:
  void family(std::string_view name, std::string_view type, std::string_view help) {
    name_ = fmt::format("gangway_{}", name);
    text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help, type);
  }
  // `tail` follows the family's name: a suffix, labels, or nothing.
  void sample(std::string_view tail, auto value) { text_ += fmt::format("{}{} {}\n", name_, tail, value); }
  void samples(std::string_view label, const Amounts& amounts) {
    for (const auto& [value, amount] : amounts) sample("{" + labelText(label, value) + "}", amount);
  }
  const std::string& text() const { return text_; }

 private:
  std::string name_;
  std::string text_;
};

class Histogram {
 public:
  Histogram(std::initializer_list<double> bounds) {
    for (const double bound : bounds) atMost_[bound] = 0;
  }

  void observe(double value) {
    for (auto bucket = atMost_.lower_bound(value); bucket != atMost_.end(); ++bucket) ++bucket->second;
    ++count_;
    sum_ += value;
  }

  void expose(Exposition& out, std::string_view name, std::string_view help) const {
    out.family(name, "histogram", help);
    for (const auto& [bound, count] : atMost_) out.sample(fmt::format("_bucket{{le=\"{}\"}}", bound), count);
    out.sample(R"(_bucket{le="+Inf"})", count_);
    out.sample("_sum", sum_);
    out.sample("_count", count_);
  }

 private:
  std::map<double, std::int64_t> atMost_;
  std::int64_t count_ = 0;
  double sum_ = 0;
};

Histogram ofShortTimes() {
  return {0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5};
}

// What has happened since the negotiator started.
struct Tallies {
  std::int64_t submitted = 0;
  Amounts ended{{"succeeded", 0}, {"failed", 0}, {"removed", 0}};
  Histogram waits{0.01, 0.1, 1, 10, 60, 600, 3600, 4 * 3600, 24 * 3600};
  Histogram commits = ofShortTimes();
  Histogram passes = ofShortTimes();

  void count(const std::vector<Transition>& transitions) {
    for (const Transition& transition : transitions) {
      const Span& jobs = transition.jobs;
      if (transition.kind == Transition::Kind::submitted) submitted += jobs.range.count;
      if (!jobs.state->ended()) continue;
      const Outcome outcome = outcomeOf(jobs);
      if (outcome == Outcome::removed) {
        ended["removed"] += jobs.range.count;
        continue;
      }
      ended[outcome == Outcome::succeeded ? "succeeded" : "failed"] += jobs.range.count;
      if (const auto wait = jobs.state->changes->get(attr::queueSeconds).number()) waits.observe(*wait);
    }
  }
};

void exposeNodes(Exposition& out, const Queue& queue) {
  struct Resource {
    std::string_view name;
    std::int64_t (*of)(const NodeShare&);
    Amounts amounts{{"used", 0}, {"free", 0}, {"unavailable", 0}};
  };
  std::vector<Resource> resources{
      {"cpus", [](const NodeShare& share) { return share.cpus; }},
      {"memory_bytes", [](const NodeShare& share) { return share.memory.count << 20; }},
      {"gpus", [](const NodeShare& share) { return share.gpus; }}};
  Amounts nodes{{"idle", 0}, {"busy", 0}, {"draining", 0}, {"drained", 0}, {"unhealthy", 0}, {"absent", 0}};
  for (const classad::Ad& ad : queue.nodeAds()) {
    const std::string status = node_attr::status.of(ad);
    const bool open = takesJobs(ad);
    ++nodes[status == "Claimed" ? "busy" : open ? "idle" : lowerCase(status)];
    const NodeShare used = usedOn(ad);
    const NodeShare unused = unusedOn(ad);
    for (auto& resource : resources) {
      resource.amounts["used"] += resource.of(used);
      resource.amounts[open ? "free" : "unavailable"] += resource.of(unused);
    }
  }
  out.family("nodes", "gauge", "Nodes, by state.");
  out.samples("state", nodes);
  for (const auto& resource : resources) {
    out.family(resource.name, "gauge", "What the nodes offer: used, free, or on a node that takes no jobs.");
    out.samples("state", resource.amounts);
  }
}

struct QueueLoad {
  JobCounts jobs;
  Grant held;
};

// For each of the site's queues, and "" for the jobs that are in none of them.
std::map<std::string, QueueLoad> loadsOfQueues(const Queue& queue) {
  std::map<std::string, QueueLoad> loads{{"", {}}};
  for (const auto& [name, config] : queue.policy().config().queues) loads[name];
  for (const auto& [id, entry] : queue.jobs().clusters()) {
    const std::string submittedTo = attr::batchQueue.of(*entry.cluster->common);
    for (const Span& jobs : queue.jobs().within(entry.all())) {
      const JobState& state = *jobs.state;
      const std::string movedTo = changedText(state, attr::batchQueue);
      const auto named = loads.find(movedTo.empty() ? submittedTo : movedTo);
      QueueLoad& load = named != loads.end() ? named->second : loads.at("");
      load.jobs.*JobTable::counterOf(state.status) += jobs.range.count;
      if (!state.placed || state.attempt->freed || state.attempt->undelivered || isLocal(*entry.cluster))
        continue;
      const Grant& held = state.attempt->wholeNodes ? *state.attempt->wholeNodes : state.attempt->granted;
      load.held.cpus += held.cpus;
      load.held.gpus += held.gpus;
      load.held.memory.count += held.memory.count;
    }
  }
  if (loads.at("").jobs.total() == 0) loads.erase("");
  return loads;
}

void exposeQueues(Exposition& out, const Queue& queue) {
  if (queue.policy().config().queues.empty()) return;
  Amounts cpus;
  Amounts memory;
  Amounts gpus;
  out.family("queue_jobs", "gauge", "Jobs, by queue and state.");
  for (const auto& [name, load] : loadsOfQueues(queue)) {
    for (const auto& [state, count] : amountsOf(load.jobs))
      out.sample(fmt::format("{{{},{}}}", labelText("queue", name), labelText("state", state)), count);
    cpus[name] = load.held.cpus;
    memory[name] = load.held.memory.count << 20;
    gpus[name] = load.held.gpus;
  }
  for (const auto& [name, amounts] :
       {std::pair{"queue_cpus", &cpus}, {"queue_memory_bytes", &memory}, {"queue_gpus", &gpus}}) {
    out.family(name, "gauge", "What the jobs of each queue hold.");
    out.samples("queue", *amounts);
  }
}

std::string metrics(const Engine& engine, const Tallies& tallies) {
  const Queue& queue = engine.queue();
  Exposition out;
  out.family("jobs", "gauge", "Jobs in the queue, by state.");
  out.samples("state", amountsOf(queue.jobs().counts()));
  out.family("jobs_submitted_total", "counter", "Jobs submitted.");
  out.sample("", tallies.submitted);
  out.family("jobs_ended_total", "counter", "Jobs that have left the queue, by outcome.");
  out.samples("outcome", tallies.ended);
  tallies.waits.expose(out, "job_wait_seconds", "From submit to match, of jobs that have completed.");
  exposeNodes(out, queue);
  exposeQueues(out, queue);
  out.family("reservations", "gauge", "Waiting jobs for which nodes are being freed.");
  out.sample("", queue.policy().reservations().size());
  tallies.passes.expose(out, "pass_seconds", "How long each round of matching took, with making its orders.");
  tallies.commits.expose(out, "store_commit_seconds", "How long commits to the store took.");
  out.family("store_failing", "gauge",
             "1 while the store refuses commits, so that nothing can be queued or started.");
  out.sample("", engine.storeFailure() ? 1 : 0);
  out.family("negotiator_epoch", "gauge", "Rises with each start of the negotiator.");
  out.sample("", queue.counters().epoch);
  return out.text();
}

}  // namespace

void addMetricsRoute(Api& api) {
  Engine& engine = api.engine();
  const auto tallies = std::make_shared<Tallies>();
  engine.observeCommits([tallies](const Changes& changes, auto took) {
    tallies->commits.observe(took.count());
    tallies->count(changes.transitions);
  });
  engine.observePasses([tallies](auto took) { tallies->passes.observe(took.count()); });
  api.add("GET", "/metrics", [&engine, tallies](const Request&, const Reply& reply) {
    reply({200, metrics(engine, *tallies), {{"content-type", "text/plain; version=0.0.4"}}});
  });
}

}  // namespace gangway
