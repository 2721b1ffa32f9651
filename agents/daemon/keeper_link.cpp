#include "agents/daemon/keeper_link.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/wait.h>

#include <csignal>

#include "core/os/files.hpp"
#include "core/os/log.hpp"
#include "core/process/tree.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"
#include "core/transport/socket.hpp"

namespace gangway::agent {

KeeperLink::KeeperLink(Loop& loop, const Options& options, bool cgroups, Handlers handlers)
    : loop_(loop),
      home_(options.home),
      name_(options.name),
      wrapper_(options.keeperWrapper),
      cgroups_(cgroups),
      handlers_(std::move(handlers)) {}

void KeeperLink::open() {
  Descriptor socket = connectTo(keeper::socketPath(home_.agentDirectory(name_)));
  const bool startedNow = !socket;
  greeted_ = heard_ = outdated_ = false;
  channel_.emplace(loop_, socket ? std::move(socket) : startKeeper(),
                   Channel::Handlers{[this, startedNow](std::string_view frame) {
                                       if (!std::exchange(greeted_, true))
                                         return greeted(keeper::Greeting::decode(frame), startedNow);
                                       keeper::Report report = keeper::decodeReport(frame);
                                       heard_ = true;
                                       handlers_.onReport(std::move(report));
                                     },
                                     [this](const std::string& /*reason*/) {
                                       channel_.reset();
                                       handlers_.onLoss(heard_);
                                     }});
}

void KeeperLink::greeted(const keeper::Greeting& greeting, bool startedNow) {
  if (greeting.understood()) {
    outdated_ = !startedNow && greeting.build != keeper::buildOf(siblingProgram("gangway-keeper"), cgroups_);
    if (outdated_)
      logInfo("the keeper is of another build or has other settings; it is replaced once it is idle");
    return;
  }
  const std::string clash =
      fmt::format("the keeper speaks version {}.{}, and this agent {}.{}", greeting.version,
                  greeting.spawnVersion, keeper::linkVersion, mpi::linkVersion);
  // This blocks, but the node has no jobs.
  if (greeting.attempts == 0 && greeting.pid > 0 && ::kill(greeting.pid, SIGTERM) == 0)
    awaitEnd(greeting.pid, std::chrono::seconds(5));
  if (startedNow) {
    handlers_.onRefusal(
        clash + "; the programs were replaced or are mixed, so install one release and restart the agent");
  } else if (greeting.attempts > 0) {
    handlers_.onRefusal(
        fmt::format("{}; it holds {}, so run the agent of its release until they have ended, or requeue them "
                    "with \"kill {}\"",
                    clash, counted(static_cast<std::int64_t>(greeting.attempts), "job"), greeting.pid));
  } else {
    logInfo("{}; it is idle, and is replaced", clash);
  }
  throw Error(clash);
}

void KeeperLink::retire(std::uint64_t incarnation) {
  outdated_ = false;
  inheritance_ = incarnation;
  send(keeper::Quit{});
}

void KeeperLink::send(const keeper::KeeperOrder& order) {
  if (channel_) channel_->send(keeper::encodeOrder(order));
}

// Blocks until the keeper has detached itself, which it does first. The node has no jobs at this point.
Descriptor KeeperLink::startKeeper() {
  auto [ours, theirs] = socketPair();
  const Descriptor log =
      openFile(home_.agentDirectory(name_) + "/keeper.log", O_WRONLY | O_CREAT | O_APPEND, 0600);
  ProcessPlan plan{.executable = siblingProgram("gangway-keeper"),
                   .arguments = {home_.root, name_, cgroups_ ? "cgroups" : "plain",
                                 std::to_string(std::exchange(inheritance_, 0))}};
  if (!wrapper_.empty())
    plan.arguments.insert(plan.arguments.begin(), std::exchange(plan.executable, wrapper_));
  Starter starter;
  const pid_t child = starter.start(plan, {.error = log.get(), .channel = theirs.get()});
  while (::waitpid(child, nullptr, 0) < 0 && errno == EINTR) continue;
  if (const auto fault = starter.faultOf(child)) throw Error(fault->reason);
  return std::move(ours);
}

}  // namespace gangway::agent
