// Several drains of one node.
#include "negotiator/policy/drains.hpp"

#include "tests/negotiator/policy/scenario.hpp"

namespace gangway {
namespace {

TEST(SeveralDrains, ANodeIsOutWhileAnyLastsAlsoAfterARestart) {
  Scenario pool;
  pool.add({"n"});
  const Time start = pool.now();
  pool.policy->drain("n", {"power", start + 5h, start + 6h}, start);
  pool.policy->drain("n", {"fan", start, start + 2h}, start);
  pool.policy->drain("n", {"cable", start + 1h, start + 3h}, start);
  const JobId brief = pool.submit(Work().limit(1h).runs(1h));
  const JobId lengthy = pool.submit(Work().limit(4h).runs(4h));
  pool.run(90min);
  pool.restart();
  EXPECT_TRUE(says(pool.why(brief), "drained by an admin (fan; cable)"));
  EXPECT_EQ(pool.policy->nodeAd("n").get("DrainEnd").integer(), unixSeconds(start + 3h));
  pool.run(10h);
  EXPECT_EQ(pool.job(brief).started, 3h);
  EXPECT_EQ(pool.job(lengthy).started, 6h);
  EXPECT_TRUE(pool.policy->drains().empty());
}

TEST(SeveralDrains, AResumeEndsWhatTheNamedNodesHaveInCommon) {
  using Drains = std::vector<Drain>;
  const Time now = Scenario::epoch;
  const Drain broken{"broken", now - 9h};
  const Drain upgrade{"upgrade", now - 1h};
  const Drain window{"window", now + 24h, now + 25h};
  const auto left = [&](const std::vector<Drains>& named, std::optional<std::string> reason = {}) {
    return policy::Resumption(named, std::move(reason), now).remaining(named.front(), false);
  };
  EXPECT_EQ(left({{broken, upgrade, window}, {upgrade, window}}), (Drains{broken, window}));
  EXPECT_EQ(left({{broken, window}, {window}}), Drains{broken});
  EXPECT_EQ(left({{broken, window}}), Drains{window});
  EXPECT_EQ(left({{window}}), Drains{});
  EXPECT_EQ(left({{broken, upgrade}}, "broken"), Drains{upgrade});
  EXPECT_EQ(policy::Resumption({{window}}, std::nullopt, now).remaining({window}, true), Drains{window});
}

}  // namespace
}  // namespace gangway
