// gangway-keeper HOME NAME cgroups|plain INCARNATION. Started by the node's agent, with a socket to it as
// channelDescriptor. The arguments are the same in every release.
#include <fcntl.h>
#include <fmt/core.h>

#include "agents/keeper/keeper.hpp"
#include "agents/keeper/sweeper.hpp"

int main(int argc, char** argv) {
  using namespace gangway;
  if (argc < 5 || ::fcntl(channelDescriptor, F_SETFD, FD_CLOEXEC) != 0) {
    fmt::print(stderr,
               "gangway-keeper is started by gangway-agent; to start a pool, run: gangway pool start\n");
    return 2;
  }
  // Leaves the agent's tree, and with it the signal that the agent's end would bring.
  if (const pid_t child = ::fork(); child != 0) return child < 0 ? 1 : 0;
  try {
    const Home home{argv[1]};
    Descriptor agent(channelDescriptor);
    const keeper::Keeper::Setup setup{argv[2], std::string_view(argv[3]) == "cgroups", std::stoull(argv[4]),
                                      keeper::forkUnderSweeper(home.agentDirectory(argv[2]), agent)};
    keeper::Keeper(home, setup, std::move(agent)).run();
    return 0;
  } catch (const std::exception& failure) {
    fmt::print(stderr, "gangway-keeper: {}\n", failure.what());
    return 1;
  }
}
