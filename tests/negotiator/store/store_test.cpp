#include "negotiator/store/sqlite_store.hpp"

#include <gtest/gtest.h>

#include "core/model/ad_text.hpp"
#include "core/os/files.hpp"
#include "negotiator/store/history.hpp"

namespace gangway {
namespace {

class Storing : public testing::Test {
 protected:
  Storing() {
    makeDirectories(directory);
    cluster->common =
        std::make_shared<classad::Ad>(adFromText({{"Cmd", R"("caf\351")"}, {"Rank", "Memory / 2"}}));
  }
  ~Storing() override { removeTree(directory); }

  Span span(ProcId first, std::uint32_t count, JobStatus status, const AdText& changes = {}) const {
    return {cluster,
            {cluster->id, first, count},
            std::make_shared<JobState>(
                JobState{status, Time(Duration(5)), std::make_shared<classad::Ad>(adFromText(changes))})};
  }

  // Asserts that the file stays as it is.
  std::string refusal() const {
    const std::string before = readFile(path);
    try {
      SqliteStore(path).load();
    } catch (const Error& failure) {
      EXPECT_TRUE(readFile(path) == before);
      return failure.what();
    }
    return "opened";
  }

  std::string directory = testing::TempDir() + "gangway-store-" + std::to_string(::getpid());
  std::string path = directory + "/queue.db";
  std::shared_ptr<Cluster> cluster =
      std::make_shared<Cluster>(Cluster{.id = ClusterId{7}, .rows = 10, .inherited = {"A=\xFF"}});
  Changes submitted{.clusters = {{cluster, {"user", "token", ClusterId{7}, 10}}}};
};

TEST_F(Storing, WhatWasCommittedIsLoadedEvenBytesThatAreNotText) {
  const Attempt attempt{
      2, Time(Duration(9)), {{"n1", 0, 0, {2, 3}, {1}, {512}, {64}, {{"fpga", 1}}}}, {{"n1", UINT64_MAX}}, 5};
  Span running = span(0, 1, JobStatus::running);
  running.state = std::make_shared<JobState>(
      JobState{JobStatus::running, {}, {}, std::make_shared<Attempt>(attempt), true});
  submitted.spans = {running, span(1, 9, JobStatus::held, {{"HoldReason", R"("\377")"}})};
  submitted.events = {{.number = 1, .text = "logged"}, {.number = 2, .path = "/l\xFFg", .text = "unlogged"}};
  submitted.counters = {3, 7, 2, 1};
  SqliteStore(path).commit(submitted);

  const Stored stored = SqliteStore(path).load();
  ASSERT_EQ(stored.spans.size(), 2U);
  EXPECT_EQ(stored.spans[0].state->attempt->placement, attempt.placement);
  EXPECT_EQ(stored.spans[0].state->attempt->incarnations, attempt.incarnations);
  EXPECT_EQ(toText(stored.spans[1].ad()), toText(submitted.spans[1].ad()));
  EXPECT_EQ(stored.spans[1].cluster->inherited, cluster->inherited);
  EXPECT_EQ(stored.counters, submitted.counters);
  ASSERT_EQ(stored.events.size(), 1U);
  EXPECT_EQ(stored.events[0].path, "/l\xFFg");
}

TEST_F(Storing, AFailedBatchStoresNothingAndTheNextOneWorks) {
  SqliteStore store(path);
  Changes twice = submitted;
  twice.clusters.push_back(twice.clusters.front());
  EXPECT_THROW(store.commit(twice), Error);
  store.commit(submitted);
  EXPECT_EQ(store.load().receipts.size(), 1U);
}

TEST_F(Storing, TheHistoryAnswersForAnyPartOfASpan) {
  submitted.ended = {span(4, 6, JobStatus::removed), span(0, 1, JobStatus::completed, {{"ExitCode", "0"}}),
                     span(2, 1, JobStatus::completed, {{"ExitCode", "1"}})};
  SqliteStore store(path);
  store.commit(submitted);
  History history(path);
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

TEST_F(Storing, ADamagedFileIsReportedAndLeftAlone) {
  replaceFile(path, std::string(8192, 'x'));
  EXPECT_NE(refusal().find("left as it is"), std::string::npos);
}

TEST_F(Storing, AnotherProgramsDatabaseIsLeftAlone) {
  Database(path, Database::Access::write).execute("CREATE TABLE other (x)");
  EXPECT_NE(refusal().find("not a Gangway store"), std::string::npos);
}

TEST_F(Storing, ANewerReleasesStoreIsLeftAlone) {
  SqliteStore(path).commit(submitted);
  Database(path, Database::Access::write).execute("PRAGMA user_version = 99");
  EXPECT_NE(refusal().find("use a newer Gangway"), std::string::npos);
}

}  // namespace
}  // namespace gangway
