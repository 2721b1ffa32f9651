#include "agents/health/loader_check.hpp"

#include <chrono>
#include <string>
#include <utility>

#include "core/process/environment.hpp"

namespace gangway::agent {

LoaderCheck::LoaderCheck(Loop& loop, ProcessOf processOf)
    : processOf_(std::move(processOf)), scripts_(loop, std::chrono::seconds(10)) {}

void LoaderCheck::review(const keeper::Record& record,
                         const std::function<void(const keeper::Record&)>& done) {
  constexpr std::int32_t loaderStatus = 127;
  const Progress& progress = record.progress;
  const auto& failure = progress.firstFailure;
  if (progress.phase != Progress::Phase::ended || !failure || failure->kind != Exit::Kind::exited ||
      failure->code != loaderStatus) {
    return done(record);
  }
  const std::optional<ProcessPlan> job = processOf_(progress.attempt, failure->rank);
  // The libraries of a container are not the node's.
  if (!job || job->container) return done(record);

  // It fails, with the library's name as its output, if one is missing.
  ProcessPlan check{
      .executable = "/bin/sh",
      .arguments = {"-c", R"(! ldd "$0" 2>/dev/null | sed -n 's/ => not found$//p' | grep -m 1 .)",
                    job->executable},
      .environment = {"PATH=/usr/bin:/bin"},
      .directory = job->directory,
      .user = job->user};
  if (const auto path = Environment(job->environment).find("LD_LIBRARY_PATH"))
    check.environment.push_back("LD_LIBRARY_PATH=" + *path);
  pending_.insert(progress.attempt);
  scripts_.run(check, [this, record, done](const Scripts::Outcome& outcome) {
    keeper::Record reviewed = record;
    if (outcome.status == 1) reviewed.progress.missingLibrary = outcome.lastLine;
    pending_.erase(record.progress.attempt);
    done(reviewed);
  });
}

}  // namespace gangway::agent
