#include "core/classad/budget.hpp"

#include <gtest/gtest.h>

#include <string>

#include "core/classad/ad.hpp"

namespace gangway::classad {
namespace {

constexpr const char* backtrackingMatch =
    R"x(regexp("^(a+)+$", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!"))x";

Ad adWithRule(const std::string& text) {
  Ad ad;
  ad.set("Rule", Expr::parse(text));
  ad.set("Plain", 7);
  return ad;
}

TEST(Budget, AnEvaluationThatIsCutOffIsToldFromAnError) {
  const Budget budget;
  EXPECT_TRUE(adWithRule("1 / 0").get("Rule").isError());
  EXPECT_TRUE(adWithRule("Rule + 1").get("Rule").isError());
  EXPECT_FALSE(budget.exceeded());
  const Ad ad = adWithRule(std::string("isError(") + backtrackingMatch + ")");
  EXPECT_TRUE(ad.get("Rule").isError());
  EXPECT_TRUE(budget.exceeded());
  EXPECT_EQ(budget.culprit(), "Rule");
  EXPECT_EQ(ad.get("Plain").integer(), 7);
}

TEST(Budget, ItBoundsManyEvaluationsTogether) {
  const Ad ad = adWithRule("Plain + 1");
  const WorkMeter meter;
  const Budget budget(1000);
  int answered = 0;
  for (int i = 0; i < 100'000; ++i) answered += ad.get("Rule").integer() == 8 ? 1 : 0;
  EXPECT_TRUE(budget.exceeded());
  EXPECT_EQ(answered, 1000 / 4);
  EXPECT_LE(meter.work(), 1000U);
}

TEST(Budget, OnlyTheInnermostIsDrawnFrom) {
  const WorkMeter meter;
  const Budget outer(10);
  {
    const Budget inner;
    adWithRule(backtrackingMatch).get("Rule");
    EXPECT_TRUE(inner.exceeded());
  }
  EXPECT_EQ(outer.steps(), 0U);
  EXPECT_EQ(adWithRule("Plain + 1").get("Rule").integer(), 8);
  EXPECT_GE(meter.work(), 500'000U);
}

}  // namespace
}  // namespace gangway::classad
