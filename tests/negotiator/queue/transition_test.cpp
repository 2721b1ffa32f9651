#include <gtest/gtest.h>

#include "tests/negotiator/queue/model_pool.hpp"

namespace gangway {
namespace {

using Verb = JobChange::Verb;

void ask(ModelPool& pool, const Span& jobs, const JobChange& change) {
  EXPECT_EQ(pool.queue().change(jobs, change, pool.now()), std::nullopt);
  pool.pass(5s);
}

void ask(ModelPool& pool, ClusterId cluster, Verb verb) {
  ask(pool, pool.job(cluster), JobChange(verb, {"user"}, ""));
}

std::string kindsIn(const ModelPool& pool) {
  std::string kinds;
  for (const Transition& transition : pool.transitions()) kinds += std::string(nameOf(transition.kind)) + " ";
  return kinds;
}

double figureOf(ModelPool& pool, ClusterId cluster, const char* attribute) {
  return pool.queue().jobAd(pool.job(cluster), pool.now()).get(attribute).number().value_or(-1);
}

TEST(Transitions, EachChangeYieldsOneAndTheLogIsMadeOfThem) {
  ModelPool pool(1);
  const ClusterId id = pool.submit(1, {{"UserLog", R"("log")"}});
  pool.settle();
  ask(pool, id, Verb::hold);
  pool.restart();
  ask(pool, id, Verb::release);
  pool.exitAll(3);
  EXPECT_EQ(kindsIn(pool), "submitted started held stopped released started completed ");
  EXPECT_EQ(pool.transitions().at(2).reason(), "held by user");
  EXPECT_EQ(pool.transitions().back().reason(), "exited with status 3");
  EXPECT_EQ(pool.events(), (std::vector{0, 1, 12, 13, 1, 5}));
}

TEST(Transitions, OneIsForAWholeSpan) {
  ModelPool pool(1);
  const ClusterId id = pool.submit(150'000, {{"Requirements", "false"}});
  for (const Verb verb : {Verb::hold, Verb::release, Verb::remove})
    ask(pool, *pool.queue().jobs().from({id, 0}), JobChange(verb, {"user"}, ""));
  EXPECT_EQ(kindsIn(pool), "submitted held released removed ");
  EXPECT_EQ(pool.transitions().back().jobs.range.count, 150'000U);
}

TEST(QueueRules, AnotherUsersChangeAndOneThatDoesNotApplyAreRefused) {
  ModelPool pool(1);
  const ClusterId id = pool.submit(1, {{"Requirements", "false"}});
  EXPECT_EQ(pool.queue().change(pool.job(id), JobChange(Verb::hold, {"eve"}, ""), pool.now()),
            "belongs to user; ask them, or an admin");
  EXPECT_EQ(pool.queue().change(pool.job(id), JobChange(Verb::release, {"user"}, ""), pool.now()),
            "is not held");
  EXPECT_THROW(JobChange({"user"}, {{"GrantedCpus", "0"}}), Error);
  pool.settle();
  EXPECT_EQ(kindsIn(pool), "submitted ");
}

TEST(QueueRules, AUsersJobsAreLimited) {
  ModelPool pool(1);
  PoolConfig config = pool.negotiator().config;
  config.maxJobsPerUser = 3;
  pool.queue().reconfigure(config, pool.now());
  const ClusterId id = pool.submit(2, {}, "token");
  EXPECT_THROW(pool.submit(2), TooManyJobs);
  EXPECT_EQ(pool.submit(2, {}, "token"), id);
}

TEST(QueueRules, AfterARestoreNothingStartsUntilEveryNodeIsAccountedFor) {
  ModelPool pool(2);
  pool.node("n2").cutPower();
  pool.storage().commit(*pool.storage().elect(), {.facts = {{restoredFact, "now"}}});
  pool.restart();
  const ClusterId id = pool.submit(1);
  pool.pass(30s);
  EXPECT_EQ(pool.queue().whyKeptBack(pool.job(id), pool.now()).at(0).kind, Ineligibility::Kind::restore);
  pool.pass(40s);
  EXPECT_EQ(pool.status(id), JobStatus::running);
  EXPECT_FALSE(pool.storage().stored().facts.contains(restoredFact));
}

TEST(Ineligibility, AJobHasEveryReasonThatAppliesToIt) {
  using Kind = Ineligibility::Kind;
  ModelPool pool(1);
  const Time due = std::chrono::floor<std::chrono::seconds>(pool.now() + 1h);
  const ClusterId id =
      pool.submit(2, {{"DeferralTime", std::to_string(unixSeconds(due))}, {"JobMaterializeLimit", "1"}});
  ask(pool, pool.job(id, 1), JobChange(Verb::hold, {"user"}, ""));
  const auto reasons = pool.queue().whyKeptBack(pool.job(id, 1), pool.now());
  ASSERT_EQ(reasons.size(), 3U);
  EXPECT_EQ((std::vector{reasons[0].kind, reasons[1].kind, reasons[2].kind}),
            (std::vector{Kind::held, Kind::clusterLimit, Kind::deferred}));
  EXPECT_EQ(reasons[2].until, due);
}

TEST(AttemptUsage, TotalsAreOfWhatEachAttemptWasGrantedWhateverIsEditedLater) {
  ModelPool pool(1);
  const ClusterId id =
      pool.submit(1, {{"RequestMemory", "NumJobStarts == 0 ? 300 : 100"}, {"OnExitRemove", "ExitCode == 0"}});
  pool.settle();
  ask(pool, pool.job(id), JobChange({"user"}, {{"RequestCpus", "2"}}));
  EXPECT_EQ(figureOf(pool, id, "GrantedCpus"), 1);
  EXPECT_EQ(figureOf(pool, id, "RunSeconds"), 5);
  pool.exitAll(1, {4s, 0s, MiB{250}});
  pool.pass(10s);
  pool.restart();
  ask(pool, pool.job(id), JobChange({"user"}, {{"RequestCpus", "64"}}));
  EXPECT_EQ(figureOf(pool, id, "RunSeconds"), 15);
  EXPECT_EQ(figureOf(pool, id, "TotalRunSeconds"), 20);
  pool.exitAll(0, {20s, 0s, MiB{50}});
  ASSERT_EQ(pool.status(id), JobStatus::completed);
  const std::map<const char*, double> expected{
      {"GrantedCpus", 2},      {"GrantedMemory", 300},   {"GrantedCpuSeconds", 5 + 2 * 15},
      {"TotalRunSeconds", 20}, {"PeakMemoryUsage", 250}, {"MemoryUsage", 50},
      {"RemoteUserCpu", 24}};
  for (const auto& [attribute, value] : expected)
    EXPECT_EQ(figureOf(pool, id, attribute), value) << attribute;
}

TEST(AttemptUsage, AGrantOutlastsSlotsThatAreFreedEarly) {
  ModelPool pool(1);
  const ClusterId id = pool.submit(1, {{"RequestCpus", "2"}});
  pool.pass(10s);
  pool.queue().delivering("n1", {{id, 0}, 1}, pool.now());
  EXPECT_TRUE(pool.job(id).state->attempt->placement.front().cpus.empty());
  pool.exitAll();
  EXPECT_EQ(figureOf(pool, id, "GrantedCpuSeconds"), 20);
}

}  // namespace
}  // namespace gangway
