#include <fmt/core.h>
#include <gtest/gtest.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <random>

#include "core/os/files.hpp"
#include "core/text/error.hpp"
#include "negotiator/sim/summary.hpp"

namespace gangway::sim {
namespace {

using namespace std::chrono_literals;
using Kind = SchedulingConfig::Kind;

class Swf : public testing::Test {
 protected:
  void TearDown() override { unlink(path_.c_str()); }

  Trace read(const std::string& text) {
    replaceFile(path_, text);
    return readTrace(path_);
  }

  std::string refusal(const std::string& text) {
    try {
      read(text);
    } catch (const Error& error) {
      return std::string(error.what()).substr(path_.size());
    }
    return "accepted";
  }

  std::string path_ = fmt::format("{}trace-{}.swf", testing::TempDir(), getpid());
};

constexpr const char* goodLine = "1 5 0 20.5 2 1.25 -1 4 60 2049 1 7 1 -1 -1 -1 -1 -1";

TEST_F(Swf, ReadsRealLogsWithAnyLineEnding) {
  for (const char* end : {"\n", "\r\n", "\r"}) {
    const Trace trace =
        read(fmt::format("\xef\xbb\xbf; maxprocs:  338 (batch){0}{0} \t{1} ; a note{0}{1}", end, goodLine));
    EXPECT_EQ(trace.maxProcessors, 338);
    ASSERT_EQ(trace.jobs.size(), 2U);
    const TraceJob& job = trace.jobs.back();
    EXPECT_TRUE(job.submit == 5s && job.run == 20500ms && job.limit == 60s && job.processors == 4 &&
                job.memory.count == 3 && job.user == 7);
  }
}

TEST_F(Swf, NamesAMalformedLine) {
  EXPECT_TRUE(
      refusal(std::string(goodLine) + "\r\n2 5 0 20\r\n").starts_with(":2: malformed line: it has 4 fields"));
  EXPECT_TRUE(refusal("1 5 0 2O 2 1 -1 4 60 -1 1 7 1 -1 -1 -1 -1 -1")
                  .starts_with(":1: malformed line: field 4 (run time)"));
  EXPECT_TRUE(
      refusal("1 1e300 0 2 2 1 -1 4 60 -1 1 7 1 -1 -1 -1 -1 -1").starts_with(":1: malformed line: field 2"));
  EXPECT_TRUE(refusal(std::string(100'000, '1')).starts_with(":1: the line is longer"));
}

TEST_F(Swf, ReadsGzipAndRefusesOneThatIsCutShort) {
  gzFile file = gzopen(path_.c_str(), "wb");
  for (int line = 0; line < 100; ++line) gzprintf(file, "%s\n", goodLine);
  gzclose(file);
  EXPECT_EQ(readTrace(path_).jobs.size(), 100U);
  const std::string whole = readFile(path_);
  EXPECT_NE(refusal(whole.substr(0, whole.size() - 6)).find("cut short"), std::string::npos);
}

Replay replayed(const std::vector<TraceJob>& jobs, Kind policy, std::int64_t nodes, std::int64_t cpus = 1) {
  sim::Setup setup{.nodes = nodes, .cpus = cpus};
  setup.config.scheduling.policy = policy;
  return replay({jobs}, setup);
}

TEST(Replay, ReportsFiguresWorkedOutOnPaper) {
  const std::vector<TraceJob> jobs{{0s, 100s, 100s, 3}, {10s, 500s, 50s, 4}, {20s, 5s, 80s, 1},
                                   {20s, 5s, 5s, 9},    {20s, 0s, 5s, 1},    {20s, 5s, -1s, 1}};
  const Replay first = replayed(jobs, Kind::fcfs, 4);
  EXPECT_EQ(first.dropped, (std::map<std::string, std::int64_t>{
                               {"wider than the machine", 1}, {"no run time", 1}, {"no requested time", 1}}));
  const Figures figures = figuresOf(first);
  EXPECT_DOUBLE_EQ(figures.meanWait, (0 + 90 + 130) / 3.0);
  EXPECT_DOUBLE_EQ(figures.maxWait, 130);
  EXPECT_DOUBLE_EQ(figures.meanBoundedSlowdown, (1 + 140 / 50.0 + 135 / 10.0) / 3);
  EXPECT_DOUBLE_EQ(figures.utilization, 505 / (4 * 155.0));
  EXPECT_DOUBLE_EQ(figuresOf(replayed(jobs, Kind::easy, 4)).meanWait, 90 / 3.0);
}

TEST(Replay, AJobOfMoreProcessorsThanAGangHasSlotsGetsSeveralForEach) {
  const std::vector<TraceJob> jobs{{0s, 10s, 10s, 131'072}, {0s, 10s, 10s, 131'069}, {0s, 10s, 10s, 2}};
  const Replay result = replayed(jobs, Kind::fcfs, 512, 256);
  ASSERT_EQ(result.jobs.size(), 3U);
  EXPECT_EQ(result.jobs[1].wait, 10s);
  EXPECT_EQ(result.jobs[2].wait, 10s);
}

TEST(Replay, CountsMemoryOnlyWhenNodesHaveSome) {
  const Trace trace{{{0s, 10s, 10s, 1, MiB{600}}, {0s, 10s, 10s, 1, MiB{600}}, {0s, 10s, 10s, 2, MiB{600}}}};
  EXPECT_EQ(figuresOf(replay(trace, {.nodes = 1, .cpus = 4})).maxWait, 0);
  const Replay tight = replay(trace, {.nodes = 1, .cpus = 4, .memory = MiB{1000}});
  EXPECT_EQ(figuresOf(tight).maxWait, 10);
  EXPECT_EQ(tight.dropped.at("more memory than the machine has"), 1);
}

TEST(Replay, ReportsTheErrorOfPredictions) {
  // The first has no prediction. The others are predicted to take 100 s, and the last takes 400 s.
  const std::vector<TraceJob> jobs{
      {0s, 100s, 500s, 1}, {200s, 100s, 500s, 1}, {400s, 100s, 500s, 1}, {600s, 400s, 500s, 1}};
  const auto all = summaryOf(replayed(jobs, Kind::fairShare, 1)).at("predictions").at(0);
  EXPECT_EQ(all.at("jobs"), 3);
  EXPECT_EQ(all.at("median_error_factor"), 1);
  EXPECT_EQ(all.at("within_factor_2"), 2 / 3.0);
  EXPECT_EQ(all.at("below_range"), 0);
  EXPECT_EQ(all.at("above_range"), 1 / 3.0);
  EXPECT_TRUE(summaryOf(replayed(jobs, Kind::easy, 1)).at("predictions").empty());
}

// 90% load on 32 processors. Each user's runs are alike, and no program runs twice.
std::vector<TraceJob> busyJobs() {
  std::mt19937 random(1);
  std::vector<TraceJob> jobs;
  for (Duration now = 0s; jobs.size() < 600;) {
    const auto user = static_cast<std::int64_t>(random() % 12);
    const Duration run = 1s * (20 << user) * static_cast<int>(2 + random() % 3) / 2;
    const std::int64_t width = std::int64_t{1} << random() % (random() % 4 == 0 ? 6 : 3);
    jobs.push_back({now, run, 3 * run + 1h, width, {}, user, -1, std::ssize(jobs)});
    now += run * width / 29;
  }
  // So that a long job is not followed by a lull of its own.
  std::vector<Duration> submits;
  submits.reserve(jobs.size());
  for (const TraceJob& job : jobs) submits.push_back(job.submit);
  for (std::size_t at = 0; at < jobs.size(); ++at) jobs[at].submit = submits[at * 7 % jobs.size()];
  return jobs;
}

TEST(Replay, ABusyPoolMeetsTheTargetsAgainstEasyWithAndWithoutLimits) {
  const auto jobs = busyJobs();
  const Figures easy = figuresOf(replayed(jobs, Kind::easy, 32));
  for (const std::int64_t percent : {100, 50, 0}) {
    const Figures ours = figuresOf(replay({jobs}, {.nodes = 32, .cpus = 1, .limitsDeclared = percent}));
    EXPECT_LE(ours.meanBoundedSlowdown, (percent == 100 ? 0.75 : 1.5) * easy.meanBoundedSlowdown) << percent;
    EXPECT_LE(ours.maxWait, 3 * easy.maxWait) << percent;
  }
}

// EASY backfilling on a flat pool of processors, second by second. Gives each job's start.
std::vector<Duration> naiveEasy(const std::vector<TraceJob>& jobs, std::int64_t processors) {
  std::vector<Duration> starts(jobs.size(), -1s);
  const auto freeAt = [&](Duration now, Duration then) {
    std::int64_t free = processors;
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      if (starts[i] >= 0s && starts[i] + jobs[i].run > now && starts[i] + jobs[i].limit > then)
        free -= jobs[i].processors;
    }
    return free;
  };
  for (Duration now = 0s; std::ranges::count(starts, -1s) > 0; now += 1s) {
    const TraceJob* head = nullptr;
    Duration shadow = now;
    for (std::size_t i = 0; i < jobs.size() && jobs[i].submit <= now; ++i) {
      if (starts[i] >= 0s) continue;
      const bool harmless = head == nullptr || now + jobs[i].limit <= shadow ||
                            freeAt(now, shadow) - jobs[i].processors >= head->processors;
      if (jobs[i].processors <= freeAt(now, now) && harmless) {
        starts[i] = now;
      } else if (head == nullptr) {
        for (head = &jobs[i]; freeAt(now, shadow) < head->processors;) shadow += 1s;
      }
    }
  }
  return starts;
}

std::vector<TraceJob> randomJobs(unsigned seed) {
  std::mt19937 random(seed);
  std::vector<TraceJob> jobs;
  for (Duration now = 0s; jobs.size() < 60; now += 1s * (random() % 8)) {
    const Duration run = 1s * (1 + random() % 30);
    const auto width = static_cast<std::int64_t>(1 + random() % (random() % 2 == 0 ? 12 : 3));
    jobs.push_back(
        {now, run, run + 1s * (random() % 30), width, {}, static_cast<std::int64_t>(random() % 4)});
  }
  return jobs;
}

TEST(Replay, EasyStartsEveryJobWhenANaiveEasyDoes) {
  for (unsigned seed = 1; seed <= 20; ++seed) {
    const auto jobs = randomJobs(seed);
    const auto expected = naiveEasy(jobs, 12);
    for (const std::int64_t cpus : {1, 4, 12}) {
      const Replay result = replayed(jobs, Kind::easy, 12 / cpus, cpus);
      for (std::size_t i = 0; i < jobs.size(); ++i) {
        ASSERT_EQ((result.jobs[i].submit + result.jobs[i].wait).count(), expected[i].count())
            << "seed " << seed << ", job " << i << ", " << cpus << " CPUs a node";
      }
    }
  }
}

// Were a true run time to reach the policy, changing it would change some start before that job's end.
TEST(Replay, KeepsRunTimesFromThePolicyUntilTheyHavePassed) {
  const auto jobs = randomJobs(7);
  const Replay original = replayed(jobs, Kind::fairShare, 12);
  for (std::size_t changed = 0; changed < jobs.size(); changed += 5) {
    auto other = jobs;
    other[changed].run = other[changed].limit;
    const Replay result = replayed(other, Kind::fairShare, 12);
    const Duration known = jobs[changed].submit + original.jobs[changed].wait + jobs[changed].run;
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      EXPECT_TRUE(jobs[i].submit + original.jobs[i].wait >= known ||
                  result.jobs[i].wait == original.jobs[i].wait)
          << i;
    }
  }
}

}  // namespace
}  // namespace gangway::sim
