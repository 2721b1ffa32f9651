#include "agents/isolation/node_cgroup.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "agents/isolation/control_files.hpp"
#include "core/text/error.hpp"

namespace gangway::isolation {

NodeCgroup::NodeCgroup(const Place& parent, const std::string& name) : inside_(parent) {
  const std::string own = parent.memory + "/" + name;
  for (std::string* directory :
       {&inside_.memory, &inside_.cpuset, &inside_.cpuacct, &inside_.devices, &inside_.freezer}) {
    if (*directory == parent.memory) *directory = own;
  }
  if (::mkdir(own.c_str(), 0755) != 0) throw systemError("cannot make the cgroup " + own);
  delegateControllers(inside_);
  if (parent.version == 2) return;
  tryWriteControl(own + "/memory.use_hierarchy", "1");
  tryWriteControl(own + "/memory.oom_control", "0");
  if (inside_.cpuset != own) return;
  writeControl(own + "/cpuset.mems", readControl(parent.cpuset + "/cpuset.effective_mems"));
  writeControl(own + "/cpuset.cpus", readControl(parent.cpuset + "/cpuset.effective_cpus"));
}

void NodeCgroup::admit(const Limits& limits) {
  // For what the kernel still charges to attempts that have ended.
  constexpr MiB leftovers{8};
  requested_ += limits.requested;
  const MiB wanted = std::max(limits.nodeMemory, requested_) + leftovers;
  // v1 refuses a limit below what is in use. The next attempt tries again.
  if (limits.nodeMemory != MiB{} && wanted != limit_ && applyLimit(wanted)) limit_ = wanted;
}

void NodeCgroup::restore() {
  delegateControllers(inside_);
  if (limit_ != MiB{} && !applyLimit(limit_)) throw systemError("cannot limit the cgroup " + inside_.memory);
}

bool NodeCgroup::applyLimit(MiB limit) const {
  return tryWriteControl(inside_.memory + (inside_.version == 2 ? "/memory.max" : "/memory.limit_in_bytes"),
                         std::to_string(limit.count << 20));
}

int killPriorityOf(const Limits& limits) {
  if (limits.memory <= limits.requested || limits.nodeMemory <= limits.requested) return 0;
  return firstToKill - static_cast<int>(firstToKill * limits.requested.count / limits.nodeMemory.count);
}

}  // namespace gangway::isolation
