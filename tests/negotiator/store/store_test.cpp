// What only a SQLite file must do.
#include <gtest/gtest.h>

#include "core/attributes/table.hpp"
#include "negotiator/store/history.hpp"
#include "negotiator/store/records.hpp"
#include "negotiator/store/sqlite_store.hpp"
#include "tests/negotiator/store/sample_jobs.hpp"

namespace gangway {
namespace {

class InSqlite : public SampleJobs {
 protected:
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
};

TEST(ClusterRecord, KeepsTheOriginAndLeavesOutTheDefaults) {
  const auto common = std::make_shared<classad::Ad>(attr::jobDefaults());
  common->set("SubmittedByAdmin", true);
  const std::string record = toRecord(Cluster{.rows = 1, .common = common, .origin = {"login", false, true}});
  EXPECT_EQ(record.find("NumCkpts"), std::string::npos);
  const auto read = clusterFromRecord(record);
  EXPECT_EQ(read->common->get("NumCkpts").integer(), 0);
  EXPECT_EQ(read->origin.agent, "login");
  EXPECT_FALSE(read->origin.byAdmin);
  EXPECT_TRUE(read->origin.needsAgent);
}

TEST(ClusterRecord, OfTheFirstReleaseHasItsOriginAmongItsAttributes) {
  const auto read = clusterFromRecord(
      R"({"rows": 1, "common": {"SubmitAgent": "login", "SubmittedByAdmin": true, "NeedsSubmitHost": true}})");
  EXPECT_EQ(read->origin.agent, "login");
  EXPECT_TRUE(read->origin.byAdmin);
  EXPECT_TRUE(read->origin.needsAgent);
  EXPECT_EQ(read->common->find("NeedsSubmitHost"), nullptr);
}

TEST_F(InSqlite, AFailedBatchStoresNothingAndTheNextOneWorks) {
  SqliteStore store(path);
  Changes twice = submitOf(cluster);
  twice.clusters.push_back(twice.clusters.front());
  EXPECT_THROW(store.commit(twice), Error);
  store.commit(submitOf(cluster));
  EXPECT_EQ(store.load().receipts.size(), 1U);
}

TEST_F(InSqlite, ReadingTheHistoryWritesNothing) {
  SqliteStore store(path);
  History history(path);
  store.commit(submitOf(cluster));
  const std::string index = readFile(path + "-shm");
  EXPECT_EQ(history.size(cluster->id), cluster->rows);
  EXPECT_TRUE(readFile(path + "-shm") == index);
}

TEST_F(InSqlite, AnOutcomeGoesByTheJobsSuccessExitCode) {
  const Span failed = jobsOf(cluster, 0, 1, JobStatus::completed, {{"ExitCode", "3"}});
  EXPECT_EQ(outcomeOf(failed), Outcome::failed);
  cluster->common = std::make_shared<classad::Ad>(adFromText({{"JobSuccessExitCode", "3"}}));
  EXPECT_EQ(outcomeOf(jobsOf(cluster, 0, 1, JobStatus::completed, {{"ExitCode", "3"}})), Outcome::succeeded);
}

TEST_F(InSqlite, ADamagedFileIsReportedAndLeftAlone) {
  replaceFile(path, std::string(8192, 'x'));
  EXPECT_NE(refusal().find("left as it is"), std::string::npos);
}

TEST_F(InSqlite, AFileThatWasCutShortIsReportedAndLeftAlone) {
  SqliteStore(path).commit(submitOf(distinctCluster(1, 2000)));
  const std::string whole = readFile(path);
  for (const std::size_t size : {std::size_t{50}, std::size_t{4096}, whole.size() / 2, whole.size() - 4096}) {
    replaceFile(path, whole.substr(0, size));
    EXPECT_NE(refusal().find("left as it is"), std::string::npos) << size;
  }
}

TEST_F(InSqlite, AnotherProgramsDatabaseIsLeftAlone) {
  Database(path, Database::Access::write).execute("CREATE TABLE other (x)");
  EXPECT_NE(refusal().find("not a Gangway store"), std::string::npos);
}

TEST_F(InSqlite, ANewerReleasesStoreIsLeftAlone) {
  SqliteStore(path).commit(submitOf(cluster));
  Database(path, Database::Access::write).execute("PRAGMA user_version = 99");
  EXPECT_NE(refusal().find("use a newer Gangway"), std::string::npos);
}

}  // namespace
}  // namespace gangway
