#include "tests/negotiator/queue/model_pool.hpp"

namespace gangway {
namespace {

using DifferenceKind = Findings::Difference::Kind;

TEST(Audit, WhatIsStartingOrEndingIsNoDifference) {
  ModelPool pool(2);
  pool.node("n2").preparation.delay = 5s;
  pool.submit(5);
  pool.settle();
  pool.node("n1").keeper.exitAll(0, {});
  const std::uint64_t id = pool.queue().audit().begin();
  EXPECT_FALSE(pool.queue().audit().complete(id));
  pool.settle();
  EXPECT_TRUE(pool.queue().audit().complete(id));
  const Findings findings = pool.queue().audit().end(id);
  EXPECT_EQ(findings.nodes, 2U);
  EXPECT_TRUE(findings.differences.empty());
  EXPECT_TRUE(findings.unanswered.empty());
}

TEST(Audit, ItNamesWhatIsMissingAndWhatIsStray) {
  ModelPool pool(1);
  const AttemptId placed{{pool.submit(1), 0}, 1};
  const AttemptId unknown{{ClusterId{99}, 0}, 1};
  pool.settle();
  const std::uint64_t id = pool.queue().audit().begin();
  pool.queue().audit().hear("n1", {id, {unknown}});
  const auto differences = pool.queue().audit().end(id).differences;
  ASSERT_EQ(differences.size(), 2U);
  EXPECT_TRUE(differences[0].kind == DifferenceKind::missing && differences[0].attempt == placed);
  EXPECT_TRUE(differences[1].kind == DifferenceKind::stray && differences[1].attempt == unknown);
}

TEST(Audit, ItTellsAnAbsentNodeFromOneThatDoesNotAnswer) {
  ModelPool pool(2);
  pool.submitGang(2);
  pool.settle();
  pool.node("n1").kill();
  pool.node("n2").keeper.freeze(10s);
  pool.settle();
  const std::uint64_t id = pool.queue().audit().begin();
  pool.pass(5s);
  const auto unanswered = pool.queue().audit().end(id).unanswered;
  EXPECT_FALSE(unanswered.at("n1").asked);
  EXPECT_TRUE(unanswered.at("n2").asked);
  EXPECT_EQ(unanswered.at("n2").attempts, pool.running());
}

}  // namespace
}  // namespace gangway
