#include "tests/negotiator/policy/scenario.hpp"

#include <fmt/core.h>

#include <utility>

#include "core/text/node_list.hpp"
#include "core/topology/topology.hpp"

namespace gangway {

Work& Work::set(const std::string& name, const std::string& expression) {
  ad.set(name, classad::Expr::parse(expression));
  return *this;
}

Work& Work::times(std::uint32_t count) {
  rows = count;
  return *this;
}

Work& Work::column(const std::string& name, std::vector<std::string> expressions) {
  rows = static_cast<std::uint32_t>(expressions.size());
  ad.erase(name);
  columns.push_back({name, std::move(expressions)});
  return *this;
}

Work& Work::runs(Duration time, Duration spread) {
  length = time;
  lengthSpread = spread;
  return *this;
}

Scenario::Scenario(const std::string& toml)
    : config(parsePoolConfig(toml, "pool.toml")), policy(std::make_unique<Policy>(config)) {}

void Scenario::add(const Machines& machines) {
  const std::string xml =
      machines.topology.starts_with('<') ? machines.topology : pretendTopology(machines.topology);
  const Topology topology = readTopology(xml);
  for (const auto& name : expandNodeList(machines.names)) {
    offers[name] = {.name = name,
                    .topology = xml,
                    .memory = {std::int64_t{machines.gib} * 1024},
                    .disk = {100'000},
                    .resources = machines.resources,
                    .attributes = machines.attributes};
    books_[name].allCpus = topology.cpus.size();
    books_[name].allGpus = topology.gpus.size();
    policy->nodeUp(offers[name], now());
  }
}

JobId Scenario::queue(const Work& work, bool byAdmin) {
  auto cluster = std::make_shared<Cluster>(
      Cluster{ClusterId{++clusters_}, work.rows, std::make_shared<classad::Ad>(work.ad), work.columns});
  warnings = policy->admit(*cluster, byAdmin, now());
  for (ProcId row = 0; row < cluster->jobs(); ++row) {
    // Steps of the golden ratio scatter the lengths evenly.
    const Duration extra = work.lengthSpread * (row * 618 % 1000) / 1000;
    jobs[{cluster->id, row}] = {{cluster, {cluster->id, row, 1}},
                                *work.ad.get("Owner").string(),
                                work.length + extra,
                                elapsed,
                                elapsed};
  }
  policy->enqueue({cluster, {cluster->id, 0, cluster->jobs()}}, now());
  return {cluster->id, 0};
}

JobId Scenario::submit(const Work& work, bool byAdmin) {
  const JobId first = queue(work, byAdmin);
  pass();
  return first;
}

void Scenario::book(const Job& job, int sign) {
  std::set<std::string> nodes;
  for (const Slot& slot : job.placement) {
    Books& books = books_.at(slot.node);
    nodes.insert(slot.node);
    for (const auto cpu : slot.cpus) {
      EXPECT_TRUE(cpu < books.allCpus &&
                  (sign > 0 ? books.cpus.insert(cpu).second : books.cpus.erase(cpu) == 1))
          << "CPU " << cpu << " of " << slot.node << " is given twice";
    }
    for (const auto gpu : slot.gpus) {
      EXPECT_TRUE(gpu < books.allGpus &&
                  (sign > 0 ? books.gpus.insert(gpu).second : books.gpus.erase(gpu) == 1))
          << "GPU " << gpu << " of " << slot.node << " is given twice";
    }
    books.memory.count += sign * slot.memory.count;
    EXPECT_LE(books.memory.count, offers.at(slot.node).memory.count) << slot.node;
    for (const auto& [name, amount] : slot.resources) {
      EXPECT_LE(books.resources[name] += sign * amount, offers.at(slot.node).resources.at(name)) << slot.node;
    }
  }
  for (const auto& node : nodes) {
    Books& books = books_.at(node);
    books.jobs += sign;
    if (job.jobs.cluster->common->get("Exclusive").isTrue()) books.exclusiveJobs += sign;
    EXPECT_TRUE(books.exclusiveJobs == 0 || books.jobs == 1) << node << " is not exclusive";
  }
}

void Scenario::start(const Match& match) {
  Job& job = jobs.at(match.job);
  ASSERT_FALSE(job.ends || job.done) << match.job.text() << " is matched twice";
  const Cluster& cluster = *job.jobs.cluster;
  std::size_t rank = 0;
  for (ProcId part = 0; part < (cluster.isGang() ? cluster.rows : 1); ++part) {
    const classad::Ad ad = cluster.ad(cluster.isGang() ? part : match.job.proc);
    for (auto left = ad.get("MaxHosts").integer().value_or(1); left > 0; --left, ++rank) {
      ASSERT_LT(rank, match.placement.size()) << match.job.text() << " is partial";
      const Slot& slot = match.placement[rank];
      EXPECT_TRUE(slot.rank == rank && slot.part == part);
      EXPECT_GE(std::ssize(slot.cpus), ad.get("RequestCpus").integer().value_or(1));
      EXPECT_GE(slot.memory.count, ad.get("RequestMemory").integer().value_or(0));
      EXPECT_EQ(std::ssize(slot.gpus), ad.get("RequestGPUs").integer().value_or(0));
    }
  }
  EXPECT_EQ(rank, match.placement.size());
  job.placement = match.placement;
  job.started = elapsed;
  job.ends = elapsed + job.length;
  ++job.starts;
  ends_.emplace(*job.ends, match.job);
  book(job, 1);
}

void Scenario::pass() {
  const Decisions decisions = policy->pass(now());
  nextPass_ = decisions.nextPass;
  EXPECT_TRUE(!nextPass_ || *nextPass_ > now()) << "a daemon would spin";
  for (const auto& queue : decisions.log) log += queue + "\n";
  for (const Match& match : decisions.matches) start(match);
  for (const Eviction& eviction : decisions.evictions) {
    Job& job = jobs.at(eviction.job);
    ASSERT_TRUE(job.ends && !job.evicted) << eviction.job.text() << " is evicted twice";
    ++evictions;
    job.evicted = true;
    // Some jobs take their grace, and some leave at once.
    ends_.erase({*job.ends, eviction.job});
    job.ends = elapsed + (evictions % 2 == 0 ? eviction.grace : 1ms);
    ends_.emplace(*job.ends, eviction.job);
  }
}

void Scenario::end(JobId id) {
  Job& job = jobs.at(id);
  ends_.erase({job.ends.value(), id});
  job.ends.reset();
  book(job, -1);
  job.done = !std::exchange(job.evicted, false);
  policy->finished(id, job.done, now());
  job.queued = elapsed;
  if (!job.done) policy->enqueue(job.jobs, now());
}

void Scenario::run(Duration time) {
  const Duration until = elapsed + time;
  while (!testing::Test::HasFailure()) {
    const Duration next = std::min(ends_.empty() ? Duration::max() : ends_.begin()->first,
                                   nextPass_ ? *nextPass_ - epoch : Duration::max());
    if (next > until) break;
    elapsed = next;
    while (!ends_.empty() && ends_.begin()->first == elapsed) end(ends_.begin()->second);
    pass();
  }
  elapsed = until;
}

void Scenario::restart() {
  const std::string saved = policy->save(now());
  policy = std::make_unique<Policy>(config);
  policy->restore(saved, now());
  for (const auto& entry : offers) policy->nodeUp(entry.second, now());
  for (auto& [id, job] : jobs) {
    if (job.evicted) end(id);
    if (job.ends) {
      policy->adopt(job.jobs, job.placement, epoch + *job.started, now());
    } else if (!job.done) {
      policy->enqueue(job.jobs, now(), epoch + job.queued);
    }
  }
  pass();
}

int Scenario::running(const std::string& user) const {
  return static_cast<int>(
      std::ranges::count_if(ends_, [&](const auto& entry) { return job(entry.second).user == user; }));
}

std::string Scenario::nodesOf(JobId id) const {
  std::vector<std::string> names;
  for (const Slot& slot : job(id).placement) names.push_back(slot.node);
  return foldNodeList(names);
}

std::int64_t Scenario::freeCpus(const std::string& node) const {
  return static_cast<std::int64_t>(books_.at(node).allCpus - books_.at(node).cpus.size());
}

std::set<std::string> Scenario::reservedNodes() const {
  std::set<std::string> nodes;
  for (const auto& reservation : policy->reservations())
    nodes.insert(reservation.nodes.begin(), reservation.nodes.end());
  return nodes;
}

std::string Scenario::why(JobId id) const {
  const Explanation why = policy->explain(id, now()).value();
  std::string text = why.summary;
  for (const auto& obstacle : why.obstacles)
    text += fmt::format("\n{} rules out {}", obstacle.what, obstacle.nodes);
  for (const auto& ahead : why.ahead)
    text += fmt::format("\n{} of {}: {}", ahead.jobs, ahead.user, ahead.reason);
  for (const auto& note : why.notes) text += "\n" + note;
  return text;
}

testing::AssertionResult says(const std::string& text, const std::string& words) {
  if (text.find(words) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "no \"" << words << "\" in:\n" << text;
}

}  // namespace gangway
