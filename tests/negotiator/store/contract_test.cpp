// What the negotiator relies on, of either store.
#include <gtest/gtest.h>

#include <optional>
#include <string>
#include <vector>

#include "negotiator/store/history.hpp"
#include "negotiator/store/records.hpp"
#include "negotiator/store/snapshot.hpp"
#include "tests/negotiator/store/etcd_server.hpp"
#include "tests/negotiator/store/sample_jobs.hpp"

namespace gangway {
namespace {

class Contract : public SampleJobs, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "etcd") {
      if (!etcd::findEtcd()) GTEST_SKIP() << "etcd is not installed";
      server.emplace(directory);
    }
    succeed();
  }

  // The store as the next negotiator finds it. With etcd, that one is on a new host.
  Store& succeed() {
    shared.reset();
    file.reset();
    file.emplace(server ? path + std::to_string(++hosts) : path);
    if (server) shared = server->lead(*file);
    return store();
  }
  Store& store() { return shared ? static_cast<Store&>(*shared) : *file; }

  std::optional<EtcdServer> server;
  std::optional<SqliteStore> file;
  std::unique_ptr<etcd::EtcdStore> shared;
  int hosts = 0;
};

TEST_P(Contract, WhatWasCommittedIsLoadedEvenBytesThatAreNotText) {
  const Attempt attempt{2,
                        Time(Duration(9)),
                        {{"n1", 0, 0, {2, 3}, {1}, {512}, {64}, {{"fpga", 1}}}},
                        {{"n1", UINT64_MAX}},
                        5,
                        true};
  Span running = jobsOf(cluster, 0, 1, JobStatus::running);
  running.state = std::make_shared<JobState>(
      JobState{JobStatus::running, {}, {}, std::make_shared<Attempt>(attempt), true});
  Changes changes = submitOf(cluster);
  changes.spans = {running, jobsOf(cluster, 1, 9, JobStatus::held, {{"HoldReason", R"("\377")"}})};
  changes.events = {{.number = 1, .path = "/l\xFFg", .agent = "login", .owner = "alice"}};
  changes.nodes = {{.offer = {.name = "n1", .memory = {64}}, .address = "n1:7461"}};
  changes.counters = {3, 7, 1, 0, Duration(300)};
  changes.policy = "standing";
  store().commit(changes);

  const Stored stored = succeed().load();
  ASSERT_EQ(stored.spans.size(), 2U);
  EXPECT_EQ(stored.spans[0].state->attempt->placement, attempt.placement);
  EXPECT_EQ(stored.spans[0].state->attempt->incarnations, attempt.incarnations);
  EXPECT_TRUE(stored.spans[0].state->attempt->restored);
  EXPECT_EQ(toText(stored.spans[1].ad()), toText(changes.spans[1].ad()));
  EXPECT_EQ(stored.spans[1].cluster->inherited, cluster->inherited);
  EXPECT_EQ(stored.counters, changes.counters);
  EXPECT_EQ(stored.policy, "standing");
  EXPECT_EQ(stored.nodes.at(0).address, "n1:7461");
  EXPECT_EQ(stored.receipts.at(0).token, "token7");
  const wire::LogEvent& event = stored.events.at(0);
  EXPECT_EQ(event.path + event.agent + event.owner, "/l\xFFgloginalice");
}

TEST_P(Contract, AJobOnANodeThatTheStoreLacksIsReported) {
  const auto attempt =
      std::make_shared<Attempt>(Attempt{.placement = {{.node = "n1"}}, .incarnations = {{"n1", 1}}});
  Changes changes = submitOf(clusterOf(1, 1));
  changes.spans.front().state =
      std::make_shared<JobState>(JobState{JobStatus::running, {}, {}, attempt, true});
  store().commit(changes);
  EXPECT_THROW(store().load(), Error);
}

TEST_P(Contract, LaterBatchesReplaceAndDelete) {
  Changes first = submitOf(cluster);
  first.facts = {{"kept", "1"}, {"changed", "2"}, {"deleted", "3"}};
  first.nodes = {{.offer = {.name = "kept"}}, {.offer = {.name = "gone"}}};
  store().commit(first);
  Changes second = removalOf(cluster);
  second.facts = {{"changed", ""}, {"deleted", std::nullopt}};
  second.forgottenNodes = {"gone"};
  succeed().commit(second);

  const Stored stored = succeed().load();
  EXPECT_TRUE(stored.spans.empty());
  ASSERT_EQ(stored.nodes.size(), 1U);
  EXPECT_EQ(stored.nodes[0].offer.name, "kept");
  EXPECT_EQ(stored.facts, (Facts{{"kept", "1"}, {"changed", ""}}));
}

// Each job is a span of its own, in one of two states.
std::vector<Span> alternating(const Span& even, const Span& odd) {
  std::vector<Span> spans;
  spans.reserve(even.cluster->rows);
  for (ProcId proc = 0; proc < even.cluster->rows; ++proc)
    spans.push_back((proc % 2 == 0 ? even : odd).part(proc));
  return spans;
}

TEST_P(Contract, ManySpansInAFewStatesCostAFewBytesEach) {
  const AdText note{{"Note", '"' + std::string(1000, 'x') + '"'}};
  std::uint32_t id = 0;
  for (const std::uint32_t jobs : {20U, 200U, 2000U}) {
    const auto sweep = clusterOf(++id, jobs);
    store().commit(submitOf(sweep));
    const Changes edit{.spans = alternating(jobsOf(sweep, 0, 1, JobStatus::idle, note),
                                            jobsOf(sweep, 0, 1, JobStatus::held))};
    store().commit(edit);
    const auto storedBytes = [&](const char* sql) { return file->database().integer(sql, {id}); };
    const Stored stored = succeed().load();
    EXPECT_LE(storedBytes("SELECT sum(length(record)) FROM spans WHERE cluster = ?"), 2 * jobs);
    ASSERT_EQ(stored.spans.size(), jobs);
    EXPECT_EQ(stored.spans[0].state, stored.spans[jobs - 2].state);
    for (const ProcId proc : {0U, 1U, jobs - 1})
      EXPECT_EQ(toText(stored.spans[proc].ad()), toText(edit.spans[proc].ad()));

    Changes removal{.ended = alternating(jobsOf(sweep, 0, 1, JobStatus::removed, note),
                                         jobsOf(sweep, 0, 1, JobStatus::removed))};
    removal.ended[7] = jobsOf(sweep, 7, 1, JobStatus::removed, {{"Note", "7"}});
    for (const Span& job : removal.ended) removal.erased.push_back(job.range.front());
    store().commit(removal);
    EXPECT_TRUE(succeed().load().spans.empty());
    EXPECT_LE(storedBytes("SELECT sum(length(record)) FROM history WHERE cluster = ?"), 200 + 2 * jobs);
    EXPECT_EQ(storedBytes("SELECT count(*) FROM states WHERE cluster = ?"), 4);
    History history(store().file());
    EXPECT_EQ(history.count({sweep->id, 0, jobs}).at(Outcome::removed), jobs);
    ProcId next = jobs;
    history.scan(INT64_MAX, {sweep->id}, "", [&](History::Position, const Span& job) {
      EXPECT_EQ(job.range.first, --next);
      EXPECT_EQ(toRecord(*job.state), toRecord(*removal.ended[next].state));
      return next > jobs - 20;
    });
  }
}

TEST_P(Contract, SharedStatesPassThroughASnapshotAndGoWhenNoRowNamesThem) {
  const auto sweep = clusterOf(1, 40);
  store().commit(submitOf(sweep));
  const auto withNote = [&](JobStatus status, char letter) {
    return jobsOf(sweep, 0, 1, status, {{"Note", '"' + std::string(200'000, letter) + '"'}});
  };
  Changes last;
  for (const char letter : std::string("abcdef")) {
    last.spans = alternating(withNote(JobStatus::idle, letter), withNote(JobStatus::held, 'z'));
    store().commit(last);
  }
  const Span removed = jobsOf(sweep, 0, 1, JobStatus::removed, {{"Note", "1"}});
  Changes removal;
  for (ProcId proc = 20; proc < 40; ++proc) {
    removal.erased.push_back({sweep->id, proc});
    removal.ended.push_back(removed.part(proc));
  }
  store().commit(removal);
  while (store().prune({})) {
  }
  EXPECT_EQ(file->database().integer("SELECT count(*) FROM states"), 3);

  SqliteStore copy(path + "-copy");
  copy.apply(snapshotOf(file->database()).edits);
  const Stored stored = copy.load();
  ASSERT_EQ(stored.spans.size(), 20U);
  for (const ProcId proc : {18U, 19U})
    EXPECT_TRUE(toRecord(*stored.spans[proc].state) == toRecord(*last.spans[proc].state));
  EXPECT_EQ(History(copy.file()).find({sweep->id, 39})->ad().get("Note").integer(), 1);
}

TEST_P(Contract, TransitionsThatDifferOnlyInTheirJobsAreStoredShort) {
  const auto sweep = clusterOf(1, 400);
  Changes changes = submitOf(sweep);
  for (ProcId proc = 0; proc < 400; ++proc) {
    changes.transitions.push_back({.number = proc + 1,
                                   .kind = Transition::Kind::held,
                                   .from = JobStatus::idle,
                                   .jobs = jobsOf(sweep, proc, 1, JobStatus::held,
                                                  {{"HoldReason", proc == 200 ? R"("b")" : R"("a")"}})});
  }
  store().commit(changes);
  const auto found = History(succeed().file()).transitions(0).following;
  EXPECT_LT(file->database().integer("SELECT sum(length(record)) FROM transitions"), 400 * 10);
  ASSERT_EQ(found.size(), 400U);
  for (ProcId proc = 0; proc < 400; ++proc) {
    EXPECT_EQ(found[proc].number, proc + 1);
    EXPECT_EQ(found[proc].jobs, (JobRange{sweep->id, proc, 1}));
    EXPECT_EQ(found[proc].from, JobStatus::idle);
    EXPECT_EQ(found[proc].reason, proc == 200 ? "b" : "a");
  }
}

TEST_P(Contract, EventsStayUntilTheirOwnHostHasLoggedThem) {
  store().commit({.events = {{.number = 1, .agent = "a"},
                             {.number = 2, .agent = "b"},
                             {.number = 3, .agent = "a"},
                             {.number = 4, .agent = "a"}}});
  store().commit({.logged = {{"a", 3}}, .counters = Counters{.lastEvent = 4, .loggedEvent = 1}});
  std::vector<std::uint64_t> left;
  for (const wire::LogEvent& event : succeed().load().events) left.push_back(event.number);
  EXPECT_EQ(left, (std::vector<std::uint64_t>{2, 4}));
}

TEST_P(Contract, ASubmitOfManyDistinctJobsIsStoredWhole) {
  const auto large = distinctCluster(1, 150'000);
  store().commit(submitOf(large));
  EXPECT_TRUE(succeed().load().spans.at(0).cluster->columns.at(0).values == large->columns[0].values);
}

TEST_P(Contract, ABatchOfManyChangesIsStoredWhole) {
  const auto wide = clusterOf(1, 1000);
  Changes changes = submitOf(wide);
  changes.spans.clear();
  for (ProcId proc = 0; proc < wide->rows; ++proc)
    changes.spans.push_back(jobsOf(wide, proc, 1, JobStatus::held));
  store().commit(changes);
  EXPECT_EQ(succeed().load().spans.size(), wide->rows);
}

TEST_P(Contract, TheHistoryAnswersForAnyPartOfASpan) {
  Changes changes = submitOf(cluster);
  changes.spans.clear();
  changes.ended = {jobsOf(cluster, 4, 6, JobStatus::removed),
                   jobsOf(cluster, 0, 1, JobStatus::completed, {{"ExitCode", "0"}}),
                   jobsOf(cluster, 2, 1, JobStatus::completed, {{"ExitCode", "1"}})};
  store().commit(changes);
  History history(succeed().file());
  const ClusterId id = cluster->id;
  using Counts = std::map<Outcome, std::int64_t>;
  EXPECT_EQ(history.count({id, 0, maxClusterRows}),
            (Counts{{Outcome::succeeded, 1}, {Outcome::failed, 1}, {Outcome::removed, 6}}));
  EXPECT_EQ(history.count({id, 6, 1}), (Counts{{Outcome::removed, 1}}));
  EXPECT_FALSE(history.find({id, 3}));
  EXPECT_EQ(history.find({id, 9})->range, (JobRange{id, 9, 1}));
  EXPECT_EQ(history.unsuccessful({id, 0, 10}, 3).back().range.first, 5U);

  const auto firsts = [&](const std::vector<ClusterId>& clusters, const std::string& owner) {
    std::vector<ProcId> found;
    history.scan(INT64_MAX, clusters, owner,
                 [&](auto, const Span& jobs) { return found.push_back(jobs.range.first), true; });
    return found;
  };
  EXPECT_EQ(firsts({}, ""), (std::vector<ProcId>{2, 0, 4}));
  EXPECT_EQ(firsts({id}, "user"), (std::vector<ProcId>{2, 0, 4}));
  EXPECT_TRUE(firsts({}, "other").empty());
  EXPECT_TRUE(firsts({ClusterId{8}}, "").empty());
}

TEST_P(Contract, EarlierAttemptsAreKeptWholeUntilTheirClusterIsDropped) {
  Attempt attempt{.number = 1, .placement = {{.node = "n1"}}};
  attempt.granted = {2, 1, MiB{512}, MiB{64}, {{"fpga", 1}}};
  attempt.freed = Time(Duration(7));
  attempt.result = AttemptResult{Time(Duration(9)),
                                 AttemptResult::Outcome::signalled,
                                 11,
                                 "why",
                                 {{Duration(1), Duration(2), MiB{3}}, Duration(6), Duration(5), Duration(4)}};
  attempt.earlier = {1, 2, MiB{3}, MiB{4}, 5.5, 6.5, Duration(7)};
  Changes changes = submitOf(cluster);
  for (const std::uint32_t ordinal : {1U, 2U, keptAttempts + 1}) {
    attempt.number = ordinal;
    changes.attempts.push_back({{cluster->id, 3}, std::make_shared<Attempt>(attempt)});
  }
  store().commit(changes);
  History history(succeed().file());
  const std::vector<Attempt> kept = history.attempts({cluster->id, 3}, 0, 10);
  ASSERT_EQ(kept.size(), 2U);
  EXPECT_EQ(kept[0].number, 2U);
  EXPECT_TRUE(std::tie(kept[1].granted, kept[1].freed, kept[1].result, kept[1].earlier) ==
              std::tie(attempt.granted, attempt.freed, attempt.result, attempt.earlier));
  store().commit(removalOf(cluster));
  store().prune({Time::max(), 0, Time::max()});
  EXPECT_TRUE(history.attempts({cluster->id, 3}, 0, 10).empty());
}

TEST_P(Contract, TheLatestTransitionsAreKeptWithoutAGap) {
  const Span jobs =
      jobsOf(cluster, 2, 3, JobStatus::held, {{"HoldReason", R"("why")"}, {"HoldReasonCode", "3"}});
  const auto commit = [&](std::uint64_t first, std::uint64_t last) {
    Changes changes;
    for (std::uint64_t at = first; at <= last; ++at)
      changes.transitions.push_back({at, Transition::Kind::held, Time(Duration(5)), JobStatus::idle, jobs});
    store().commit(changes);
  };
  commit(1, 10);
  commit(11, 1200);
  EXPECT_EQ(succeed().load().lastTransition, 1200U);
  History history(store().file());
  const std::vector<StoredTransition> read = history.transitions(7).following;
  ASSERT_EQ(read.size(), 1193U);
  EXPECT_EQ(std::tuple(read[0].number, read[0].jobs, read[0].from, read[0].code, read[0].reason),
            std::tuple(8U, jobs.range, JobStatus::idle, 3, "why"));
  commit(keptTransitions + 999, keptTransitions + 1000);
  EXPECT_EQ(history.transitions(7).dropped, 510U);
  EXPECT_TRUE(history.transitions(7).following.empty());
}

TEST_P(Contract, RetentionDropsTheOldestClustersThatHaveWhollyEnded) {
  // Cluster 7 has the oldest end, and jobs that still wait.
  Changes partly = submitOf(cluster);
  partly.spans = {jobsOf(cluster, 1, 9, JobStatus::idle)};
  partly.ended = {jobsOf(cluster, 0, 1, JobStatus::removed)};
  store().commit(partly);
  for (std::uint32_t id = 1; id <= 5; ++id) {
    store().commit(submitOf(clusterOf(id, 2)));
    store().commit(removalOf(clusterOf(id, 2), Duration(100 * id)));
  }
  const auto keptBy = [this](std::int64_t before, std::int64_t rows, std::int64_t spare) {
    while (store().prune({Time(Duration(before)), rows, Time(Duration(spare))})) continue;
    History history(store().file());
    std::string kept;
    for (std::uint32_t id = 1; id <= 7; ++id) {
      EXPECT_EQ(history.size(ClusterId{id}).has_value(), history.find({ClusterId{id}, 0}).has_value());
      if (history.size(ClusterId{id})) kept += std::to_string(id);
    }
    return kept;
  };
  EXPECT_EQ(keptBy(0, 6, 1000), "123457");
  EXPECT_EQ(keptBy(150, 6, 1000), "23457");
  EXPECT_EQ(keptBy(0, 4, 1000), "3457");
  EXPECT_EQ(keptBy(0, 1, 450), "57");
  EXPECT_EQ(keptBy(1000, 1, 1000), "7");
}

TEST_P(Contract, TheHistoryAgesOnlyByATimeThatTheLeaderHasNoted) {
  using std::chrono::days;
  store().commit(submitOf(cluster));
  store().commit(removalOf(cluster, days(10)));
  const auto keptAt = [this](days noted, days now) {
    store().commit({.facts = {{clockFact, std::to_string(Duration(noted).count())}}});
    store().prune(retentionOf(PoolConfig{}, Time(now)));
    return History(store().file()).size(cluster->id).has_value();
  };
  EXPECT_TRUE(keptAt(days(11), days(5000)));
  EXPECT_TRUE(keptAt(days(99), days(5000)));
  EXPECT_TRUE(keptAt(days(5000), days(99)));
  EXPECT_FALSE(keptAt(days(101), days(5000)));
}

TEST_P(Contract, WithRetentionTheFileLevelsOff) {
  std::vector<std::int64_t> pages;
  for (std::uint32_t id = 1; id <= 30; ++id) {
    const auto next = distinctCluster(id, 500);
    store().commit(submitOf(next));
    store().commit(removalOf(next, Duration(id)));
    store().prune({Time{}, 5, Time::max()});
    pages.push_back(file->database().integer("PRAGMA page_count"));
  }
  EXPECT_GT(pages[9], pages[1]);
  EXPECT_LE(pages[29], pages[9] + 2);
}

TEST_P(Contract, ASubmitThatCannotFitIsRefusedBeforehand) {
  EXPECT_NE(store().lackOfRoom(std::size_t{1} << 55).value_or("").find("full"), std::string::npos);
  EXPECT_EQ(store().lackOfRoom(1000), std::nullopt);
}

INSTANTIATE_TEST_SUITE_P(Stores, Contract, testing::Values("sqlite", "etcd"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace gangway
