#include "launcher/setup/new_host.hpp"

namespace gangway::setup {

// A setting's line has no space after its #, which is how a test finds them all.
const char* const poolFileText =
    R"(# The pool's settings. To change one, remove the # before it and before its [table], and run
# "gangway admin reload". The manual's configuration.md describes them all.

# Who may change any job and use "gangway admin", besides root and the negotiator's user. An example:
#admins = "ana, ben"

# The values from here to the examples are the defaults.

#[jobs]
# How long jobs go on running on a node that cannot reach the negotiator. It changes with a restart.
#lease = "5m"
# From a job's soft signal to SIGKILL.
#kill_grace = "10s"
#max_per_user = 2000000

#[history]
#max_age = "90d"
#max_jobs = 1000000

#[scheduling]
# Of past usage, in fair share.
#half_life = "1d"
# A job that has waited this long goes ahead of fair share.
#overdue_after = "36h"
# "evict" requeues running jobs for a more deserving one.
#make_room = "drain"

#[security]
# Hosts renew their certificates after a third of this. One that is switched off for longer must join again.
#certificate_life = "365d"

#[transfer]
# How many transfers of files a submit host serves at once.
#concurrent = 10

# The rest are examples.

# Gangway finds out which directories the hosts share. A name here declares instead that they share all.
#file_system_domain = "cluster"

#[users.ana]
# Multiplies the user's priority, of which less is better.
#factor = 2

#[groups.physics]
#weight = 3
#quota = 256
#members = "ana, ben"

#[limits]
# For jobs that say concurrency_limits = matlab.
#matlab = 10

#[[nodes]]
#names = "node[05-08]"
#start = 'TARGET.RequestMemory >= 16384'
#resources = { fpga = 2 }
#attributes = { Rack = "north" }

# Gangs are packed onto the fewest switches.
#[switches]
#leaf1.nodes = "node[01-16]"
#leaf2.nodes = "node[17-32]"
#spine.switches = "leaf[1-2]"
)";

}  // namespace gangway::setup
