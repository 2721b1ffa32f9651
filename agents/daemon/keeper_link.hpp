// An agent's connection to its node's keeper, which it starts if there is none.
#pragma once

#include <functional>
#include <optional>
#include <string>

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
  };

  KeeperLink(Loop& loop, Home home, std::string name, Handlers handlers);

  // Throws Error.
  void open();
  bool isOpen() const { return channel_.has_value(); }
  // Dropped while the link is closed.
  void send(const keeper::Order& order);

 private:
  Descriptor startKeeper() const;

  Loop& loop_;
  Home home_;
  std::string name_;
  Handlers handlers_;
  std::optional<Channel> channel_;
  bool heard_ = false;
};

}  // namespace gangway::agent
