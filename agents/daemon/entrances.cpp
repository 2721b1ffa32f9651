// The part of Node that finds a job's Entrance for a client. A gang's is in its session directory. A single
// job has no such directory, so the keeper makes its socket under that name, when it is first wanted.
#include <sys/stat.h>

#include <algorithm>

#include "agents/daemon/node.hpp"
#include "mpi/entry/job_processes.hpp"

namespace gangway::agent {

relay::JobRelay::Handlers Node::jobRelayHandlers() {
  const auto connect = [this](AttemptId attempt) {
    const wire::Start* order = attempts_.running(attempt);
    if (order == nullptr) return Descriptor();
    const std::string session = sessionDirectory(site_, attempt);
    if (order->gang) {
      struct stat directory{};
      if (::lstat(session.c_str(), &directory) != 0) return Descriptor();
      return relay::connectToOwned(session + "/" + mpi::entranceSocketName, directory.st_uid);
    }
    Descriptor socket = relay::connectToOwned(session, ::geteuid());
    if (!socket) keeper_.send(keeper::Enter{attempt, session});
    return socket;
  };
  const auto hasExited = [this](AttemptId attempt) {
    return std::ranges::any_of(attempts_.all(), [attempt](const Progress& known) {
      return known.attempt == attempt && known.phase >= Progress::Phase::exited;
    });
  };
  return {connect, hasExited};
}

}  // namespace gangway::agent
