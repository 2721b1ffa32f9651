// A pool in a few lines: nodes, jobs that run for a given time, and a clock. It drives the real Policy, and
// after every pass checks, with books of its own, that nothing is given twice and no gang is partial.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <set>

#include "negotiator/policy/policy.hpp"

namespace gangway {

using namespace std::chrono_literals;

inline constexpr Duration forever = 24h * 3650;

// What to submit.
class Work {
 public:
  explicit Work(const std::string& user = "ana") { text("Owner", user).text("Cmd", "program"); }

  Work& set(const std::string& name, const std::string& expression);
  Work& text(const std::string& name, const std::string& value) { return set(name, '"' + value + '"'); }
  Work& cpus(int count) { return set("RequestCpus", std::to_string(count)); }
  Work& gib(int count) { return set("RequestMemory", std::to_string(count * 1024)); }
  Work& gpus(int count) { return set("RequestGPUs", std::to_string(count)); }
  Work& needs(const std::string& expression) { return set("Requirements", expression); }
  Work& limit(std::chrono::seconds time) { return set("MaxRuntime", std::to_string(time.count())); }
  Work& gang(int slots) { return set("JobUniverse", "11").set("MaxHosts", std::to_string(slots)); }
  Work& perNode(int slots) { return set("SlotsPerNode", std::to_string(slots)); }
  // That many jobs, or parts of a gang.
  Work& times(std::uint32_t count);
  // A value for each row.
  Work& column(const std::string& name, std::vector<std::string> expressions);
  // Each job runs for `time` and up to `spread` longer.
  Work& runs(Duration time, Duration spread = {});

  classad::Ad ad;
  std::uint32_t rows = 1;
  std::vector<Column> columns;
  Duration length = forever;
  Duration lengthSpread{};
};

struct Machines {
  std::string names;
  // Synthetic, or a file.
  std::string topology = "core:4 pu:1";
  int gib = 8;
  AdText attributes;
  std::map<std::string, std::int64_t> resources;
};

class Scenario {
 public:
  struct Job {
    Jobs jobs;
    std::string user;
    Duration length{};
    Duration submitted{};
    // When its latest wait began.
    Duration queued{};
    std::optional<Duration> started;
    std::optional<Duration> ends;
    Placement placement;
    int starts = 0;
    bool evicted = false;
    bool done = false;
  };

  explicit Scenario(const std::string& toml = "");

  void add(const Machines& machines);
  // Queues without a pass, and returns the first job.
  JobId queue(const Work& work, bool byAdmin = false);
  // The same, and a pass.
  JobId submit(const Work& work, bool byAdmin = false);
  void pass();
  // Moves the clock, with a pass at each end and whenever the policy asks.
  void run(Duration time);
  // Ends a running job now, without a pass.
  void end(JobId id);
  // Replaces the policy by one that is restored from what a negotiator stores.
  void restart();

  Time now() const { return epoch + elapsed; }
  const Job& job(JobId id) const { return jobs.at(id); }
  bool isRunning(JobId id) const { return job(id).ends.has_value(); }
  int running(const std::string& user) const;
  // Such as "node[1-2]"; empty if it has not started.
  std::string nodesOf(JobId id) const;
  std::int64_t freeCpus(const std::string& node) const;
  std::set<std::string> reservedNodes() const;
  // The summary, obstacles, those ahead and notes, as one text.
  std::string why(JobId id) const;

  static constexpr Time epoch{std::chrono::seconds(1'800'000'000)};
  PoolConfig config;
  std::unique_ptr<Policy> policy;
  std::map<std::string, NodeOffer> offers;
  std::map<JobId, Job> jobs;
  Duration elapsed{};
  int evictions = 0;
  std::vector<std::string> warnings;
  std::string log;

 private:
  struct Books {
    std::size_t allCpus = 0;
    std::size_t allGpus = 0;
    std::set<std::uint32_t> cpus;
    std::set<std::uint32_t> gpus;
    MiB memory;
    std::map<std::string, std::int64_t> resources;
    int exclusiveJobs = 0;
    int jobs = 0;
  };

  void start(const Match& match);
  void book(const Job& job, int sign);

  std::map<std::string, Books> books_;
  std::set<std::pair<Duration, JobId>> ends_;
  std::optional<Time> nextPass_;
  std::uint32_t clusters_ = 0;
};

inline JobId proc(JobId first, ProcId number) {
  return {first.cluster, number};
}

// For EXPECT_TRUE: shows the text if it lacks the words.
testing::AssertionResult says(const std::string& text, const std::string& words);

}  // namespace gangway
