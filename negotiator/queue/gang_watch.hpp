// The queue's side of watching gangs: the terms that their job shells get, and how what those report enters
// a job's record.
#pragma once

#include "core/model/watch.hpp"
#include "negotiator/queue/verdict.hpp"

namespace gangway {

struct Caller;

// The job's own, over the pool's. A job may shorten the pool's time for hung gangs, but not lengthen it.
WatchTerms watchTermsOf(const classad::Ad& job, WatchTerms pool);

// Sets Findings and FindingKinds.
void recordFindings(classad::Ad& changes, const std::vector<GangFinding>& findings);
// At an attempt's end: sets Stacks unless it succeeded, and MpiTimeShare.
void recordWatch(classad::Ad& changes, const Reports& reports, bool succeeded);
// At an attempt's start.
void forgetWatch(classad::Ad& changes);

// Findings and stacks name a program's functions and files, so they are only for its owner and admins.
bool hasHiddenFindings(const classad::Ad& job, const Caller& reader);
// The job's ad without what is hidden from `reader`.
classad::Ad asReadBy(classad::Ad job, const Caller& reader);

}  // namespace gangway
