// Carries out one request to change jobs. It first finds them all, so that a constraint which is too costly
// changes nothing, and then changes them. An ordinary request is done at once; a long one goes on in slices,
// between which the loop serves others.
#pragma once

#include "negotiator/server/selection.hpp"

namespace gangway {

// Replies once all that it changed is stored.
void carryOut(Api& api, const Caller& caller, Selection selection, JobChange change, const Reply& reply);

}  // namespace gangway
