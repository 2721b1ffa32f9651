// The state that a job gets into when something happens to it, with the attributes that tell of it.
#pragma once

#include <string>
#include <string_view>

#include "negotiator/queue/dispatcher.hpp"
#include "negotiator/queue/job_state.hpp"

namespace gangway {

struct Hold {
  HoldCode code = HoldCode::userRequest;
  std::int64_t subCode = 0;
  std::string reason;
  // The admin who holds another user's job, or empty.
  std::string admin;

  bool operator==(const Hold&) const = default;
};

JobState held(const JobState& state, const Hold& hold, Time now);
JobState released(const JobState& state, const std::string& reason, Time now);
JobState removed(const JobState& state, const std::string& reason, Time now);
JobState requeued(const JobState& state, const std::string& reason, Time now);
// The same for a job whose attempt never got to run: it goes on waiting as it did.
JobState requeuedUnstarted(const JobState& state, const std::string& reason, Time now);
// For a job that has ended, and is queued again.
JobState retried(const JobState& state, Time now);
JobState completed(const JobState& state, Time now);
JobState edited(const JobState& state, const classad::Ad& attributes);
JobState withAttribute(JobState state, std::string_view name, const classad::Value& value);
JobState withoutAttribute(JobState state, std::string_view name);

JobState started(const JobState& state, Attempt attempt);
bool neverRan(const AttemptEnd& end);
// Frees the slots, and records the attempt's usage and exit. The status stays, for one of the above to set.
JobState vacated(const JobState& state, const AttemptEnd& end, bool gang, Time now);

}  // namespace gangway
