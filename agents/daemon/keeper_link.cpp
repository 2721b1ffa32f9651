#include "agents/daemon/keeper_link.hpp"

#include <fcntl.h>
#include <sys/wait.h>

#include "core/os/files.hpp"
#include "core/text/error.hpp"
#include "core/transport/socket.hpp"

namespace gangway::agent {

KeeperLink::KeeperLink(Loop& loop, Home home, std::string name, Handlers handlers)
    : loop_(loop), home_(std::move(home)), name_(std::move(name)), handlers_(std::move(handlers)) {}

void KeeperLink::open() {
  Descriptor socket = connectTo(keeper::socketPath(home_.agentDirectory(name_)));
  heard_ = false;
  channel_.emplace(loop_, socket ? std::move(socket) : startKeeper(),
                   Channel::Handlers{[this](std::string_view frame) {
                                       keeper::Report report = keeper::decodeReport(frame);
                                       heard_ = true;
                                       handlers_.onReport(std::move(report));
                                     },
                                     [this](const std::string& /*reason*/) {
                                       channel_.reset();
                                       handlers_.onLoss(heard_);
                                     }});
}

void KeeperLink::send(const keeper::Order& order) {
  if (channel_) channel_->send(keeper::encodeOrder(order));
}

// Blocks until the keeper has detached itself, which it does first. The node has no jobs at this point.
Descriptor KeeperLink::startKeeper() const {
  auto [ours, theirs] = socketPair();
  const Descriptor log =
      openFile(home_.agentDirectory(name_) + "/keeper.log", O_WRONLY | O_CREAT | O_APPEND, 0600);
  Starter starter;
  const pid_t child =
      starter.start({.executable = siblingProgram("gangway-keeper"), .arguments = {home_.root, name_}},
                    {.error = log.get(), .channel = theirs.get()});
  while (::waitpid(child, nullptr, 0) < 0 && errno == EINTR) continue;
  if (const auto fault = starter.faultOf(child)) throw Error(fault->reason);
  return std::move(ours);
}

}  // namespace gangway::agent
