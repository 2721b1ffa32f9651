#include "core/model/long_run_terms.hpp"

#include <algorithm>
#include <chrono>

#include "core/attributes/job_long_runs.hpp"
#include "core/model/stop_terms.hpp"
#include "core/text/strings.hpp"

namespace gangway {

std::optional<AtTimeLimit> parseAtTimeLimit(std::string_view word) {
  if (equalIgnoringCase(word, "hold")) return AtTimeLimit::hold;
  if (equalIgnoringCase(word, "requeue")) return AtTimeLimit::requeue;
  if (equalIgnoringCase(word, "end")) return AtTimeLimit::end;
  return std::nullopt;
}

AtTimeLimit atTimeLimitOf(const classad::Ad& job) {
  return parseAtTimeLimit(attr::onTimeLimit.of(job)).value_or(AtTimeLimit::hold);
}

bool CheckpointExit::is(const Exit& exit) const {
  if (bySignal) return exit.kind == Exit::Kind::signalled && exit.code == code;
  return (exit.kind == Exit::Kind::exited || exit.kind == Exit::Kind::aborted) && exit.code == code;
}

std::optional<CheckpointExit> checkpointExitOf(const classad::Ad& job) {
  if (attr::successCheckpointExitBySignal.of(job)) {
    const auto signal = signalIn(job.get(attr::successCheckpointExitSignal));
    return signal ? std::optional(CheckpointExit{true, *signal}) : std::nullopt;
  }
  const auto code = job.get(attr::successCheckpointExitCode).integer();
  if (!code || *code < 0 || *code > 255) return std::nullopt;
  return CheckpointExit{false, static_cast<std::int32_t>(*code)};
}

bool mayHaveCheckpointExit(const Cluster& cluster) {
  const auto has = [&](std::string_view name) {
    return cluster.common->find(name) != nullptr || cluster.varies(name);
  };
  return has(attr::successCheckpointExitCode) || has(attr::successCheckpointExitBySignal);
}

int warningSignalOf(const classad::Ad& job) {
  return signalIn(job.get(attr::warningSignal)).value_or(0);
}

bool mayCheckpoint(const classad::Ad& job) {
  return checkpointExitOf(job) || warningSignalOf(job) != 0 || atTimeLimitOf(job) == AtTimeLimit::requeue;
}

Duration warningTimeOf(const classad::Ad& job) {
  if (warningSignalOf(job) == 0) return {};
  const auto seconds = job.get(attr::warningTime).integer();
  if (!seconds) return defaultWarningTime;
  return std::chrono::seconds(std::clamp<std::int64_t>(*seconds, 0, INT32_MAX));
}

}  // namespace gangway
