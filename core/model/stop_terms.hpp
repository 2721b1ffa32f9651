// How a job asks to be stopped: with which signal, and how long before SIGKILL (docs/job-policy.md).
#pragma once

#include <chrono>
#include <optional>

#include "core/classad/ad.hpp"
#include "core/model/ids.hpp"
#include "core/text/quantities.hpp"

namespace gangway {

// The most that a job can ask for, unless the pool's kill_grace is longer. It is HTCondor's default for
// MachineMaxVacateTime.
inline constexpr Duration longestVacateTime = std::chrono::minutes(10);

// The signal that a number or a name stands for, with or without "SIG".
std::optional<int> signalIn(const classad::Value& value);

// The job's JobMaxVacateTime or KillSigTimeout within that bound, or else `poolGrace`.
Duration vacateTimeOf(const classad::Ad& job, Duration poolGrace);

// The signal for a job that is stopped to get into `status`: its RemoveKillSig or HoldKillSig, else its
// KillSig, else SIGTERM.
int stopSignalOf(const classad::Ad& job, JobStatus status = JobStatus::idle);

}  // namespace gangway
