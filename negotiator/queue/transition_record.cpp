#include "negotiator/queue/transition_record.hpp"

#include <array>

#include "core/attributes/job_record.hpp"

namespace gangway {

std::string Transition::reason() const {
  if (kind == Kind::released) return changedText(*jobs.state, attr::releaseReason);
  if (kind == Kind::completed) return changedText(*jobs.state, attr::exitReason);
  const bool halts =
      kind == Kind::held || kind == Kind::removed || kind == Kind::requeued || kind == Kind::stopped;
  return halts ? whyNotRunning(*jobs.state) : "";
}

const char* nameOf(Transition::Kind kind) {
  constexpr std::array names{"submitted", "started",   "held",   "released", "removed",      "requeued",
                             "stopped",   "completed", "edited", "freed",    "redelivering", "checkpointed"};
  const auto index = static_cast<std::size_t>(kind);
  return index < names.size() ? names[index] : "unknown";
}

}  // namespace gangway
