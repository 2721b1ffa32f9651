// gangway-rsh: runs a shell command in another slot of the calling job's gang, as ssh would on another host.
#include <fmt/core.h>

#include "core/process/environment.hpp"
#include "core/text/error.hpp"
#include "mpi/wrappers/remote_shell.hpp"

int main(int argc, char** argv) {
  using namespace gangway;
  try {
    const auto request = mpi::ShellRequest::parse({argv + 1, argv + argc});
    const std::string socket = ownVariable("GANGWAY_GANG_SOCKET");
    if (socket.empty()) throw Error("this works only inside a gang; submit the job with universe = parallel");
    return mpi::runRemoteShell(socket, request);
  } catch (const std::exception& failure) {
    fmt::print(stderr, "gangway-rsh: {}\n", failure.what());
    return 255;
  }
}
