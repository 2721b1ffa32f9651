#include "negotiator/queue/kept_jobs.hpp"

#include <gtest/gtest.h>

#include <memory>

#include "core/attributes/job.hpp"

namespace gangway {
namespace {

Span keptSpan(std::uint32_t id, std::uint32_t rows, Time ended) {
  auto common = std::make_shared<classad::Ad>();
  common->set(attr::leaveJobInQueue, classad::Value(true));
  auto cluster = std::make_shared<Cluster>();
  cluster->id = ClusterId{id};
  cluster->rows = rows;
  cluster->common = std::move(common);
  return {cluster,
          {cluster->id, 0, rows},
          std::make_shared<JobState>(JobState{.status = JobStatus::removed, .entered = ended})};
}

TEST(KeptJobs, DismissingTheMiddleOfASpanKeepsItsEnds) {
  KeptJobs kept;
  kept.restore(keptSpan(1, 10, {}));
  EXPECT_EQ(kept.dismiss({ClusterId{1}, 3, 4}), 4);
  EXPECT_EQ(kept.dismiss({ClusterId{1}, 3, 4}), 0);
  Changes changes;
  kept.takeChanges(changes);
  ASSERT_EQ(changes.spans.size(), 2U);
  EXPECT_EQ(changes.spans[0].range.end(), 3U);
  EXPECT_EQ(changes.spans[1].range.first, 7U);
  EXPECT_EQ(kept.dismiss({ClusterId{1}, 0, 10}), 6);
  Changes last;
  kept.takeChanges(last);
  EXPECT_EQ(last.erased.size(), 2U);
  EXPECT_TRUE(last.dismissed.contains(ClusterId{1}));
}

TEST(KeptJobs, TheOldestGoWhenTooOldOrTooMany) {
  KeptJobs kept;
  const Time later = Time{} + KeptJobs::longest;
  kept.offer(keptSpan(1, 1, {}));
  kept.offer(keptSpan(2, 1, later - Duration(1)));
  EXPECT_EQ(kept.from({}).value().range.cluster, ClusterId{1});
  const Span many = keptSpan(3, KeptJobs::mostSpans, later);
  kept.offer(many.part(0));
  EXPECT_EQ(kept.from({}).value().range.cluster, ClusterId{2});
  for (ProcId proc = 1; proc < many.range.count; ++proc) kept.offer(many.part(proc));
  EXPECT_EQ(kept.from({}).value().range.front(), many.range.front());
}

}  // namespace
}  // namespace gangway
