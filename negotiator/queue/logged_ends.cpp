// The part of LifeCycle that ends jobs on the word of their event logs, after a restore.
#include <fmt/core.h>

#include "core/attributes/job_record.hpp"
#include "negotiator/queue/life_cycle.hpp"

namespace gangway {

void LifeCycle::endAsLogged(const Span& jobs, const wire::LogFinding& end, Time now) {
  using Found = wire::LogFinding::Kind;
  // The restore's own hold may be the log's last word.
  if (jobs.state->status == JobStatus::held && jobs.state->attempt && jobs.state->attempt->restored)
    note(jobs, "The job had ended as this log shows, and is no longer held", now);
  const JobState state = withoutUndelivered(jobs, *jobs.state);
  parts_.events.setMuted(true);
  if (end.kind == Found::removed) {
    move(jobs, Kind::removed,
         removed(state, "its event log shows that it was removed after the backup was made", now), now);
  } else {
    const bool signalled = end.kind == Found::signalled;
    classad::Ad exit;
    exit.set(attr::exitBySignal, signalled);
    exit.set(signalled ? attr::exitSignal : attr::exitCode, end.code);
    if (signalled) exit.set(attr::exitReason, fmt::format("was killed by signal {}", end.code));
    const JobState free =
        state.status == JobStatus::held ? released(state, "its event log shows its end", now) : state;
    move(jobs, Kind::completed,
         completed(withoutAttribute(edited(free, exit), signalled ? attr::exitCode : attr::exitSignal), now),
         now);
  }
  parts_.events.setMuted(false);
}

}  // namespace gangway
