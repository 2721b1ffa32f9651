#include "agents/isolation/oom_counter.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/eventfd.h>

#include "agents/isolation/control_files.hpp"

namespace gangway::isolation {

OomCounter::OomCounter(const std::string& cgroup) : events_(::eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) {
  const Descriptor control(::open((cgroup + "/memory.oom_control").c_str(), O_RDONLY | O_CLOEXEC));
  if (!tryWriteControl(cgroup + "/cgroup.event_control", fmt::format("{} {}", events_.get(), control.get())))
    events_.close();
}

std::optional<std::uint64_t> OomCounter::count() {
  if (!events_) return std::nullopt;
  if (eventfd_t more = 0; ::eventfd_read(events_.get(), &more) == 0) count_ += more;
  return count_;
}

}  // namespace gangway::isolation
