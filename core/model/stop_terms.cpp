#include "core/model/stop_terms.hpp"

#include <algorithm>
#include <csignal>
#include <cstring>
#include <optional>
#include <string>

#include "core/attributes/job.hpp"
#include "core/classad/budget.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

// A thousand jobs may be stopped at once, and none can be held for what this costs.
constexpr std::size_t stepsOfStopTerms = 10'000;

}  // namespace

std::optional<int> signalIn(const classad::Value& value) {
  std::string name = upperCase(trim(value.string().value_or("")));
  if (name.starts_with("SIG")) name.erase(0, 3);
  const auto given = name.empty() ? value.integer() : parseInteger(name);
  if (name.empty() && !given) return std::nullopt;
  for (int signal = 1; signal < NSIG; ++signal) {
    const char* known = ::sigabbrev_np(signal);
    if (given == signal || (known != nullptr && name == known)) return signal;
  }
  return std::nullopt;
}

Duration vacateTimeOf(const classad::Ad& job, Duration poolGrace) {
  const Duration most = std::max(poolGrace, longestVacateTime);
  const classad::Budget budget(stepsOfStopTerms);
  auto seconds = job.get(attr::jobMaxVacateTime).integer();
  if (!seconds) seconds = job.get(attr::killSigTimeout).integer();
  if (budget.exceeded()) return most;
  if (!seconds || *seconds < 0) return poolGrace;
  return *seconds > most / std::chrono::seconds(1) ? most : std::chrono::seconds(*seconds);
}

int stopSignalOf(const classad::Ad& job, JobStatus status) {
  const classad::Budget budget(stepsOfStopTerms);
  std::optional<int> signal;
  if (status == JobStatus::removed) signal = signalIn(job.get(attr::removeKillSig));
  if (status == JobStatus::held) signal = signalIn(job.get(attr::holdKillSig));
  return signal ? *signal : signalIn(job.get(attr::killSig)).value_or(SIGTERM);
}

}  // namespace gangway
