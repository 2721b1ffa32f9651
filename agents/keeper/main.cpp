// gangway-keeper HOME NAME. Started by the node's agent, with a socket to it as channelDescriptor.
#include <fcntl.h>
#include <fmt/core.h>

#include "agents/keeper/keeper.hpp"
#include "agents/keeper/sweeper.hpp"

int main(int argc, char** argv) {
  using namespace gangway;
  if (argc != 3 || ::fcntl(channelDescriptor, F_SETFD, FD_CLOEXEC) != 0) {
    fmt::print(stderr,
               "gangway-keeper is started by gangway-agent; to start a pool, run: gangway pool start\n");
    return 2;
  }
  // Leaves the agent's tree, and with it the signal that the agent's end would bring.
  if (const pid_t child = ::fork(); child != 0) return child < 0 ? 1 : 0;
  try {
    const Home home{argv[1]};
    Descriptor agent(channelDescriptor);
    keeper::forkUnderSweeper(home.agentDirectory(argv[2]), agent);
    keeper::Keeper(home, argv[2], std::move(agent)).run();
    return 0;
  } catch (const std::exception& failure) {
    fmt::print(stderr, "gangway-keeper: {}\n", failure.what());
    return 1;
  }
}
