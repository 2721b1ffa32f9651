// HTCondor's commands, as translations onto Gangway's (docs/htcondor.md). Each reads its flags, acts, and
// returns the exit status. They print the words that HTCondor's print, because scripts parse them.
#pragma once

#include "launcher/compat/flags.hpp"

namespace gangway::compat {

int submit(Flags& flags);
int submitDag(Flags& flags);
int q(Flags& flags);
int history(Flags& flags);
int status(Flags& flags);
int userprio(Flags& flags);
int rm(Flags& flags);
int hold(Flags& flags);
int release(Flags& flags);
int qedit(Flags& flags);
int sshToJob(Flags& flags);
int wait(Flags& flags);
int version(Flags& flags);

// What condor_version, and every tool's -version, prints.
void printVersion();

}  // namespace gangway::compat
