// An agent's connection to its node's keeper, which it starts if there is none.
//
// A keeper outlives upgrades. One of another build or other settings is worked with until it is idle, and is
// then replaced. One of another version is replaced at once if it holds nothing, and is otherwise refused.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "agents/daemon/options.hpp"
#include "agents/keeper/greeting.hpp"
#include "agents/keeper/messages.hpp"
#include "core/config/home.hpp"
#include "core/transport/channel.hpp"

namespace gangway::agent {

class KeeperLink {
 public:
  struct Handlers {
    std::function<void(keeper::Report)> onReport;
    // `heard` is false if the keeper never sent its inventory.
    std::function<void(bool heard)> onLoss;
    // The keeper's version is not this agent's. onLoss follows.
    std::function<void(const std::string& reason)> onRefusal;
  };

  KeeperLink(Loop& loop, const Options& options, bool cgroups, Handlers handlers);

  // Throws Error.
  void open();
  bool isOpen() const { return channel_.has_value(); }
  // Dropped while the link is closed.
  void send(const keeper::KeeperOrder& order);

  bool outdated() const { return outdated_ && heard_; }
  // Only while the node holds no attempt, and can be given none. The next keeper carries the incarnation on,
  // so an order that is on its way is repeated, and not taken for lost.
  void retire(std::uint64_t incarnation);
  bool retiring() const { return inheritance_ != 0; }

 private:
  void greeted(const keeper::Greeting& greeting, bool startedNow);
  Descriptor startKeeper();

  Loop& loop_;
  Home home_;
  std::string name_;
  std::string wrapper_;
  bool cgroups_;
  Handlers handlers_;
  std::optional<Channel> channel_;
  bool greeted_ = false;
  bool heard_ = false;
  bool outdated_ = false;
  std::uint64_t inheritance_ = 0;
};

}  // namespace gangway::agent
