// HTCondor's attributes of a job that nothing in Gangway acts on. They are there for users' policies and
// scripts, with HTCondor's names and units (docs/attributes.md).
#pragma once

#include "negotiator/queue/dispatcher.hpp"
#include "negotiator/queue/job_state.hpp"

namespace gangway {

// Adds to a job's ad those that follow from the rest of it, and from its state. They are not stored.
void showStandardAttributes(classad::Ad& ad, const JobState& state);

// The same for what a running attempt has used so far, once RemoteUserCpu and RemoteSysCpu include it.
void showStandardUsage(classad::Ad& ad, const Attempt& attempt, const AttemptUsage& used);

// Writes into a job's changes what is kept of an attempt that has run and ended. There the policy sees it
// too, so that the next attempt's requests can depend on it.
void recordStandardUsage(classad::Ad& changes, const Attempt& attempt, const AttemptUsage& used,
                         const AttemptEnd& end);

}  // namespace gangway
