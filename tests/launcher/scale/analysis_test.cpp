#include <gtest/gtest.h>

#include <functional>

#include "core/text/error.hpp"
#include "launcher/scale/metric.hpp"
#include "launcher/scale/report.hpp"

namespace gangway::scale {
namespace {

using Counts = std::vector<std::int64_t>;

Study studyOf(StudyPlan plan, const std::function<double(double)>& figureAt) {
  Study study{.title = "./solve", .plan = std::move(plan)};
  for (const auto nodes : runOrder(study.plan)) {
    study.runs.push_back({.nodes = nodes, .job = "1.0", .figure = figureAt(static_cast<double>(nodes))});
  }
  return study;
}

double tenPercentSerial(double nodes) {
  return 10 + 90 / nodes;
}

TEST(ScalePlan, CountsAreSortedAndAllIsPowersOfTwo) {
  EXPECT_EQ(parseCounts("4, 1,2,2", 8), (Counts{1, 2, 4}));
  EXPECT_EQ(parseCounts("1-3,all", 6), (Counts{1, 2, 3, 6}));
  EXPECT_EQ(parseCounts("all", 6), (Counts{1, 2, 4, 6}));
  for (const char* bad : {"", "0", "-1", "two", "4-2", "9", "1-999999999999"}) {
    EXPECT_THROW(parseCounts(bad, 8), Error) << bad;
  }
}

TEST(ScalePlan, RepeatsAreInterleaved) {
  EXPECT_EQ(runOrder({.counts = {1, 2, 4}, .repeats = 3}), (Counts{1, 2, 4, 4, 2, 1, 1, 2, 4}));
}

TEST(ScaleAnalysis, AmdahlsFractionIsRecoveredFromAnyBaseline) {
  for (const Counts& counts : {Counts{1, 2, 4, 8}, Counts{4, 8, 32}}) {
    const auto analysis = analyse(studyOf({.counts = counts}, tenPercentSerial));
    EXPECT_NEAR(*analysis.serialFraction, 0.1, 1e-9);
    EXPECT_NEAR(*analysis.results.back().measured->serialFraction, 0.1, 1e-9);
  }
}

TEST(ScaleAnalysis, TheLargestEfficientCountIsWorthAsking) {
  const auto analysis = analyse(studyOf({.counts = {1, 2, 4, 8}}, tenPercentSerial));
  EXPECT_NEAR(analysis.results[2].measured->speedup, 100 / 32.5, 1e-9);
  EXPECT_NEAR(analysis.results[3].measured->efficiency, 100 / 21.25 / 8, 1e-9);
  EXPECT_EQ(analysis.worthAsking, 4);
}

TEST(ScaleAnalysis, ConstantTimeIsPerfectWeakScalingAndNoStrongScaling) {
  const auto weak = analyse(studyOf({.counts = {1, 4}, .weak = true}, [](double) { return 5; }));
  EXPECT_EQ(weak.results[1].measured->speedup, 4);
  EXPECT_EQ(weak.results[1].measured->efficiency, 1);
  EXPECT_EQ(weak.serialFraction, 0);
  const auto strong = analyse(studyOf({.counts = {1, 4}}, [](double) { return 5; }));
  EXPECT_EQ(strong.serialFraction, 1);
  EXPECT_EQ(strong.worthAsking, 1);
}

TEST(ScaleAnalysis, GustafsonsFractionIsRecoveredFromARate) {
  const StudyPlan plan{.counts = {2, 4, 16}, .weak = true, .metric = "x", .rate = true};
  EXPECT_NEAR(*analyse(studyOf(plan, [](double nodes) { return 0.2 + 0.8 * nodes; })).serialFraction, 0.2,
              1e-9);
}

TEST(ScaleAnalysis, FailedRunsAndOutliersDoNotMoveTheMedian) {
  auto study = studyOf({.counts = {1}, .repeats = 5}, [](double) { return 10; });
  study.runs[0].figure = 50;
  study.runs[1] = {.nodes = 1, .failure = "exit code 1", .figure = 0.1};
  const auto result = analyse(study).results[0];
  EXPECT_EQ(result.failed, 1);
  EXPECT_EQ(result.measured->median, 10);
  EXPECT_EQ(result.measured->least, 10);
  EXPECT_EQ(result.measured->most, 50);
}

TEST(ScaleReport, ACountThatOnlyFailedHasNoFigureInAnyForm) {
  auto study = studyOf({.counts = {1, 2, 4}, .repeats = 1}, tenPercentSerial);
  study.runs[0].failure = "<script>";
  const auto analysis = analyse(study);
  EXPECT_EQ(analysis.baseline, 2);
  EXPECT_NE(reportText(study, analysis).find("1 │ failed"), std::string::npos);
  EXPECT_NE(reportCsv(study, analysis).find("\n1,,,,,,,,,,,,0,1,\n2,55.0,1.0,1.0,"), std::string::npos);
  const auto page = reportPage(study, analysis);
  EXPECT_NE(page.find("failed: &#60;script&#62;"), std::string::npos);
  EXPECT_EQ(page.find("nan"), std::string::npos);
}

TEST(ScaleMetric, TheLastMatchingLineGivesTheFigure) {
  EXPECT_EQ(Metric("time: (\\S+)").lastIn("time: 9\r\ntime: 1.5e1s\r\ndone\r\n"), 15);
  EXPECT_EQ(Metric("^L2 took [0-9.]+").lastIn("L2 took .25 s"), 0.25);
  EXPECT_EQ(Metric("= (.*)").lastIn("Time = 1.5D+02"), 150);
  EXPECT_EQ(Metric("time: (\\S+)").lastIn("time: nan"), std::nullopt);
  EXPECT_THROW(Metric("time: (\\S+)").lastIn("time: 1,500"), Error);
  EXPECT_THROW(Metric("time: (["), Error);
}

}  // namespace
}  // namespace gangway::scale
