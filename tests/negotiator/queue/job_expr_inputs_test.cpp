#include "negotiator/queue/job_expr_inputs.hpp"

#include <gtest/gtest.h>

#include "negotiator/queue/job_rules.hpp"

namespace gangway {
namespace {

Span idleJobs(const std::string& periodicRemove, std::vector<std::string> sizes) {
  classad::Ad common;
  common.set("PeriodicRemove", classad::Expr::parse(periodicRemove));
  common.set("Limit", classad::Value(5));
  const auto rows = static_cast<std::uint32_t>(sizes.size());
  Span jobs;
  jobs.cluster = std::make_shared<Cluster>(
      Cluster{ClusterId{1}, rows, std::make_shared<classad::Ad>(common), {{"Size", std::move(sizes)}}});
  jobs.range = {ClusterId{1}, 0, rows};
  jobs.state = std::make_shared<JobState>();
  return jobs;
}

TEST(JobExprInputs, SeesWhatAnExpressionDoesNotName) {
  for (const char* hidden : {R"(eval("Size") > 1)", R"(eval(strcat("Proc", "Id")) > 0)", R"(MY["Size"] > 1)",
                             "self.Size > 1", "[a = 1].Size > 1", R"(eval(strcat("Size", time())) > 1)"}) {
    const Span jobs = idleJobs(hidden, {"1", "2"});
    EXPECT_TRUE(jobInputsOf(classad::Expr::parse(hidden), jobs, jobs.ad()).onRow) << hidden;
    EXPECT_TRUE(periodicNeed(jobs, {}).byRow) << hidden;
  }
}

TEST(JobExprInputs, AnEvalOfCommonValuesIsJudgedOnceForAllJobs) {
  EXPECT_FALSE(periodicNeed(idleJobs(R"(eval(strcat("Li", "mit")) > 9)", {"1", "2"}), {}).byRow);
}

TEST(JobExprInputs, ALaterJobsValueMayFollowTheClockThoughTheFirstOnesDoesNot) {
  EXPECT_TRUE(periodicNeed(idleJobs("Size > Limit", {"1", "time() - QDate"}), {}).repeatedly);
  EXPECT_FALSE(periodicNeed(idleJobs("Size > Limit", {"1", "2"}), {}).repeatedly);
}

}  // namespace
}  // namespace gangway
