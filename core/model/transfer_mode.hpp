// What a job's ad says about the transfer of its files.
#pragma once

#include "core/classad/ad.hpp"

namespace gangway {

// Whether its submit file has a transfer command, so that HTCondor's rules hold. The files of any other job
// are transferred only by Gangway's choice, and then all that it makes returns.
bool asksForTransfer(const classad::Ad& job);

}  // namespace gangway
