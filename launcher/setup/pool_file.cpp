#include "launcher/setup/new_host.hpp"

namespace gangway::setup {

// Each setting's line must work by itself, so there are no [table] lines. It has no space after its #, which
// is how a test finds them all.
const char* const poolFileText =
    R"(# The pool's settings. To change one, remove the # before it, and run "gangway admin reload". The manual's
# configuration.md describes them all. There, lease under [jobs] is what jobs.lease is here; write all of a
# table's settings in one of the two ways, and put any [table] at the end.

# Who may change any job and use "gangway admin", besides root and the negotiator's user. An example:
#admins = "ana, ben"

# The values from here to the examples are the defaults.

# How long jobs go on running on a node that cannot reach the negotiator. It changes with a restart.
#jobs.lease = "5m"
# From a job's soft signal to SIGKILL.
#jobs.kill_grace = "10s"
#jobs.max_per_user = 2000000

#history.max_age = "90d"
#history.max_jobs = 1000000

# Of past usage, in fair share.
#scheduling.half_life = "1d"
# A job that has waited this long goes ahead of fair share.
#scheduling.overdue_after = "36h"
# "evict" requeues running jobs for a more deserving one.
#scheduling.make_room = "drain"

# How long a gang stands still before it is reported as hung.
#mpi.notice_after = "30s"

# Hosts renew their certificates after a third of this. One that is switched off for longer must join again.
#security.certificate_life = "365d"

# How many transfers of files a submit host serves at once.
#transfer.concurrent = 10

# The rest are examples.

# Keeps the portal and /metrics on one port. Any address but loopback needs portal.certificate and portal.key.
#portal.listen = "127.0.0.1:8080"

# Holds a gang that has hung for this long.
#mpi.stop_hung_after = "1h"

# Gangway finds out which directories the hosts share. A name here declares instead that they share all.
#transfer.file_system_domain = "cluster"

#queues.normal = { default = true, default_time = "1h", max_time = "3d" }
#queues.debug = { max_time = "30m", priority = 10, per_user = { max_jobs = 2 } }

# What each user may hold at once.
#users."*".max_cpus = 256
# Multiplies the user's priority, of which less is better.
#users.ana.factor = 2

#groups.physics.weight = 3
#groups.physics.quota = 256
#groups.physics.members = "ana, ben"

# For jobs that say concurrency_limits = matlab.
#limits.matlab = 10

# For further nodes, add tables to the list.
#nodes = [{ names = "node[05-08]", start = 'TARGET.RequestMemory >= 16384', resources = { fpga = 2 }, attributes = { Rack = "north" } }]

# Gangs are packed onto the fewest switches. One above others is written switches.spine.switches = "leaf[1-2]".
#switches.leaf1.nodes = "node[01-16]"
#switches.leaf2.nodes = "node[17-32]"
)";

}  // namespace gangway::setup
