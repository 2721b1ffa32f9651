#include "launcher/jobs/reruns.hpp"

#include <fmt/core.h>

#include <cstdint>

#include "core/attributes/job.hpp"
#include "core/attributes/job_record.hpp"
#include "launcher/client/jobs.hpp"
#include "launcher/jobs/wording.hpp"

namespace gangway {
namespace {

// Every match counts, also one that never got to run: a gang's first node may have drawn input by then.
std::string holdAfterRuns(std::int64_t runs) {
  return fmt::format("JobStatus == {} && JobRunCount >= {}", static_cast<int>(JobStatus::idle), runs);
}

constexpr const char* rerunHoldReason = "it was interrupted, and only its gangway run may start it again";

}  // namespace

void holdInsteadOfRerunning(classad::Ad& job) {
  job.set(attr::periodicHold, classad::Expr::parse(holdAfterRuns(1)));
  job.set(attr::periodicHoldReason, rerunHoldReason);
}

bool isHeldInsteadOfRerun(const classad::Ad& job) {
  return statusOf(job) == JobStatus::held && textOf(job, attr::holdReason) == rerunHoldReason;
}

void allowRerun(const Client& client, const classad::Ad& job) {
  const Selection it{{idOf(job).text()}};
  changeJobs(client, {.action = "edit",
                      .selection = it,
                      .set = {{attr::periodicHold, holdAfterRuns(countOf(job, attr::jobRunCount) + 1)}}});
  changeJobs(client, {.action = "release", .selection = it, .reason = "it had read and written nothing"});
}

std::string whyNoRerun(const classad::Ad& job) {
  const std::string vacated = textOf(job, attr::vacateReason);
  return fmt::format(
      "job {} was interrupted ({}), and cannot start over, since its input or output has been passed on; run "
      "the command again, or use \"gangway submit\" for work that may be requeued",
      idOf(job).text(), vacated.empty() ? "it was held" : vacated);
}

}  // namespace gangway
