// gangway-spawn: the spawn layer of one gang on one node. The keeper starts it, with a channel to the agent
// as channelDescriptor; its arguments are the attempt, only for ps, and the version of that link.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>

#include "core/os/system.hpp"
#include "core/text/error.hpp"
#include "mpi/link/version.hpp"
#include "mpi/spawn/gang.hpp"
#include "mpi/spawn/host_name.hpp"

namespace gangway::mpi {
namespace {

// Read before there is a loop, and so a thread, and without taking any of the orders that follow it.
GangPlan readPlan(int channel) {
  const auto receive = [channel](std::size_t count) {
    std::string bytes(count, '\0');
    if (::recv(channel, bytes.data(), count, MSG_WAITALL) != std::ssize(bytes))
      throw Error("the plan did not arrive");
    return bytes;
  };
  std::size_t length = 0;
  for (unsigned shift = 0; const char byte : receive(4)) {
    length |= std::size_t{static_cast<unsigned char>(byte)} << std::exchange(shift, shift + 8);
  }
  return std::get<GangPlan>(decodeOrder(receive(length)));
}

[[noreturn]] void run() {
  Descriptor agent(channelDescriptor);
  GangPlan plan = readPlan(agent.get());
  if (plan.pretend) pretendHostName(plan);
  // Each rank takes up to six descriptors here, and each step that waits one.
  if (plan.ranks.size() > 64 || plan.batch) raiseDescriptorLimit();
  Loop loop;
  const Gang gang(loop, std::move(agent), std::move(plan));
  loop.run();
  // libpmix's thread still runs, and may call into `gang`.
  ::_exit(0);
}

}  // namespace
}  // namespace gangway::mpi

int main(int argc, char** argv) {
  if (argc < 3 || ::fcntl(gangway::channelDescriptor, F_SETFD, FD_CLOEXEC) != 0) {
    fmt::print(stderr,
               "gangway-spawn is started by a node's keeper; to start an MPI program, use: gangway run\n");
    return 2;
  }
  if (argv[2] != std::to_string(gangway::mpi::linkVersion)) {
    fmt::print(stderr,
               "gangway-spawn speaks version {}, and the node's keeper {}; restart the node's agent\n",
               gangway::mpi::linkVersion, argv[2]);
    return gangway::mpi::otherVersionStatus;
  }
  try {
    gangway::mpi::run();
  } catch (const std::exception& failure) {
    fmt::print(stderr, "gangway-spawn: {}\n", failure.what());
    return 1;
  }
}
