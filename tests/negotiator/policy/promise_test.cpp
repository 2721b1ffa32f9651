// What "gangway why" and the timeline say of a start must come true.
#include <fmt/core.h>

#include <random>

#include "tests/negotiator/policy/scenario.hpp"

namespace gangway {
namespace {

Explanation explained(const Scenario& pool, JobId job) {
  return pool.policy->explain(job, pool.now()).value();
}

void scheduleWindow(Scenario& pool, const std::string& node, Duration in, Duration length) {
  pool.policy->drain(node, {"", pool.now() + in, pool.now() + in + length}, pool.now());
}

TEST(Windows, NoStartIsCountedDownToThatAWindowMakesImpossible) {
  Scenario pool;
  pool.add({"n[01-36]", "core:1 pu:1"});
  pool.submit(Work().limit(30s).runs(30s));
  for (const auto& [name, offer] : pool.offers) scheduleWindow(pool, name, 10min, 1h);
  const JobId gang = pool.submit(Work("bo").gang(36).limit(580s).runs(580s));
  EXPECT_TRUE(pool.policy->reservations().empty());
  EXPECT_EQ(explained(pool, gang).notBefore, pool.now() + 70min);
  EXPECT_TRUE(says(pool.why(gang), "waits until after the maintenance"));
  EXPECT_TRUE(pool.isRunning(pool.submit(Work("cy").limit(5min).runs(5min)))) << "no node idles in vain";
  pool.run(20min);
  EXPECT_EQ(explained(pool, gang).notBefore, Scenario::epoch + 70min);
  pool.run(1h);
  EXPECT_EQ(pool.job(gang).started, 70min);
}

TEST(Windows, AJobThatJustMakesItIsToldWhenItIsTooLate) {
  Scenario pool;
  pool.add({"n[1-2]", "core:1 pu:1"});
  pool.submit(Work().limit(30s).runs(30s));
  for (const auto& [name, offer] : pool.offers) scheduleWindow(pool, name, 10min, 1h);
  const JobId gang = pool.submit(Work("bo").gang(2).limit(560s));
  EXPECT_EQ(explained(pool, gang).reservation.value().start, pool.now() + 30s);
  EXPECT_TRUE(says(pool.why(gang), "After " + formatTime(pool.now() + 40s)));
  pool.run(1min);
  EXPECT_EQ(pool.job(gang).started, 30s);
}

TEST(Windows, TheReservationGoesToANodeThatIsFreeLaterButHasNone) {
  Scenario pool;
  pool.add({"n[1-2]", "core:1 pu:1"});
  const JobId brief = pool.submit(Work().limit(5min).runs(5min));
  const JobId lengthy = pool.submit(Work().limit(20min).runs(20min));
  scheduleWindow(pool, pool.nodesOf(brief), 10min, 1h);
  const JobId job = pool.submit(Work("bo").limit(8min));
  const Reservation reservation = explained(pool, job).reservation.value();
  EXPECT_EQ(reservation.nodes, std::vector{pool.nodesOf(lengthy)});
  EXPECT_EQ(reservation.start, pool.now() + 20min);
}

// One of two nodes is taken for ten hours, and an overdue gang needs both.
class Promised : public testing::Test {
 protected:
  void SetUp() override {
    pool_.add({"n[1-2]", "core:1 pu:1"});
    pool_.submit(Work("cy").runs(1min));
    pool_.submit(Work().limit(10h).runs(10h));
    pool_.run(2min);
    gang_ = pool_.submit(Work("bo").gang(2).limit(1h).runs(1h));
    EXPECT_FALSE(latest()) << "others may still go first";
    pool_.run(2h);
    ASSERT_EQ(latest(), Scenario::epoch + 10h + pool_.config.killGrace + 1min);
  }

  std::optional<Time> latest() const {
    const auto reservation = explained(pool_, gang_).reservation;
    return reservation ? reservation->latest : std::nullopt;
  }

  Scenario pool_{"[scheduling]\noverdue_after = '1h'"};
  JobId gang_;
};

TEST_F(Promised, RoomGoesOnlyToJobsWhoseLimitsEndInTime) {
  EXPECT_TRUE(says(pool_.why(gang_), formatTime(*latest()) + " at the latest"));
  EXPECT_FALSE(pool_.isRunning(pool_.submit(Work("cy").runs(30h)))) << "by its guess it takes a minute";
  EXPECT_FALSE(pool_.isRunning(pool_.submit(Work("bo").set("JobPrio", "9").limit(30h))));
  EXPECT_TRUE(pool_.isRunning(pool_.submit(Work("di").limit(1h).runs(1h))));
  pool_.run(9h);
  EXPECT_EQ(pool_.job(gang_).started, 10h);
}

TEST_F(Promised, RoomIsKeptWhileTheNodesReturnAfterARestart) {
  const auto before = latest();
  const std::string saved = pool_.policy->save(pool_.now());
  pool_.policy = std::make_unique<Policy>(pool_.config);
  pool_.policy->restore(saved, pool_.now());
  for (const auto& [name, offer] : pool_.offers) pool_.policy->nodeUp(offer, pool_.now());
  const Scenario::Job& first = pool_.job({ClusterId{2}, 0});
  pool_.policy->adopt(first.jobs, first.placement, Scenario::epoch, pool_.now());
  pool_.policy->nodeDown(first.placement.front().node, pool_.now());
  pool_.policy->enqueue(pool_.job(gang_).jobs, pool_.now(), Scenario::epoch + 2min);
  EXPECT_FALSE(pool_.isRunning(pool_.submit(Work("di").limit(30h))));
  pool_.policy->nodeUp(pool_.offers.at(first.placement.front().node), pool_.now());
  pool_.pass();
  EXPECT_EQ(latest(), before);
}

TEST_F(Promised, ItIsTakenBackWhenAnAdminsWindowRulesItOut) {
  scheduleWindow(pool_, "n1", 8h + 30min, 5h);
  pool_.pass();
  EXPECT_FALSE(latest());
  EXPECT_TRUE(pool_.isRunning(pool_.submit(Work("di").limit(8h + 10min))));
}

// Random pools with windows that are known from the beginning. No node fails, and no job passes its limit.
class Foretold : public testing::TestWithParam<unsigned> {
 protected:
  int between(int least, int most) {
    return least + static_cast<int>(random_() % static_cast<unsigned>(most - least + 1));
  }
  bool oneIn(int times) { return between(1, times) == 1; }

  void addNodes(Scenario& pool) {
    const auto forAll = std::chrono::minutes(between(60, 900));
    for (int node = between(3, 6); node > 0; --node) {
      const std::string name = fmt::format("n{}", node);
      pool.add({name, fmt::format("core:{} pu:1", 2 * between(1, 2)), 8});
      if (GetParam() % 2 == 0) scheduleWindow(pool, name, forAll, 1h);
      if (oneIn(3)) scheduleWindow(pool, name, 10min * between(1, 90), 10min * between(1, 12));
    }
  }

  // A user's jobs run one program for seconds or for hours, so guesses are often far too short.
  Work work(int oneInUnlimited) {
    Work work(fmt::format("u{}", between(1, 4)));
    const auto length = std::chrono::seconds(oneIn(2) ? between(1, 60) : between(600, 10'000));
    work.cpus(between(1, 2)).gib(between(0, 3)).runs(length);
    if (!oneIn(oneInUnlimited)) work.limit(oneIn(2) ? length : 3h);
    if (oneIn(6)) work.set("JobPrio", std::to_string(between(-2, 2)));
    if (oneIn(8)) work.set("Exclusive", "true");
    if (oneIn(6)) work.needs(R"(Machine != "n1")");
    if (oneIn(2)) return work.times(static_cast<std::uint32_t>(between(1, 3)));
    work.gang(between(2, 6));
    return oneIn(4) ? work.perNode(between(1, 2)) : work;
  }

  std::mt19937 random_{GetParam()};
};

TEST_P(Foretold, NoJobStartsLaterThanAPromisedTimeWhateverIsSubmitted) {
  Scenario pool(fmt::format("[scheduling]\noverdue_after = '30m'\nevict_gangs = true\nmake_room = '{}'",
                            GetParam() % 5 == 0 ? "evict" : "drain"));
  addNodes(pool);
  struct Promise {
    Time latest;
    int startsBefore = 0;
  };
  std::map<JobId, Promise> open;
  int kept = 0;
  for (int step = 0; (step < 200 || !open.empty()) && !HasFailure(); ++step) {
    if (step < 200 && oneIn(2)) pool.submit(work(8));
    if (oneIn(50)) pool.restart();
    for (const Reservation& reservation : pool.policy->reservations()) {
      if (!reservation.latest) continue;
      EXPECT_LE(reservation.start, *reservation.latest);
      Promise& promise =
          open.try_emplace(reservation.job, Promise{*reservation.latest, pool.job(reservation.job).starts})
              .first->second;
      promise.latest = std::min(promise.latest, *reservation.latest);
    }
    // Stopping at each promised time judges it exactly.
    Duration pause = std::chrono::seconds(between(1, 600));
    for (const auto& [id, promise] : open) pause = std::min(pause, promise.latest - pool.now());
    pool.run(pause);
    kept += static_cast<int>(std::erase_if(
        open, [&](const auto& entry) { return pool.job(entry.first).starts > entry.second.startsBefore; }));
    for (const auto& [id, promise] : open)
      EXPECT_LT(pool.now(), promise.latest) << id.text() << " " << pool.why(id);
  }
  EXPECT_GT(kept, 0) << "nothing was promised, so nothing was tested";
}

TEST_P(Foretold, AnEstimateByLimitsHoldsForAJobThatWaitsAlone) {
  Scenario pool;
  addNodes(pool);
  int estimates = 0;
  for (int step = 0; step < 120 && !HasFailure(); ++step) {
    const JobId job = pool.submit(work(1000).times(1));
    if (!pool.job(job).started) {
      const Explanation why = explained(pool, job);
      if (why.reservation && why.reservation->basis == Basis::limit) {
        ++estimates;
        pool.run(why.reservation->start - pool.now());
        EXPECT_TRUE(pool.job(job).started) << why.summary << "\n" << pool.why(job);
      }
    }
    // Shortly before a window no job gets a reservation, so time passes faster there.
    const bool refused = !pool.job(job).started;
    pool.policy->dequeue(JobRange::of(job));
    pool.run(std::chrono::seconds(between(0, refused ? 1800 : 120)));
  }
  EXPECT_GT(estimates, 0);
}

INSTANTIATE_TEST_SUITE_P(Seeds, Foretold, testing::Range(1U, 31U));

}  // namespace
}  // namespace gangway
