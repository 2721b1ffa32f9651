// What an agent does for the users of its host: it serves the API, vouches for each caller to the negotiator,
// writes job event logs, and shows jobs' output.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "core/config/home.hpp"
#include "core/process/owner_rules.hpp"
#include "core/transport/loop.hpp"
#include "core/wire/messages.hpp"

namespace gangway {

class SubmitHost {
 public:
  // `send` is called only between connected() and disconnected().
  SubmitHost(Loop& loop, const Home& home, const std::string& name,
             std::function<void(const wire::ToNegotiator&)> send, const OwnerRules& owners);
  ~SubmitHost();

  // Answers GET `path` on this host, with the JSON that `answer` gives, without asking the negotiator.
  void serveLocally(std::string path, std::function<std::string()> answer);

  // After Welcome.
  void connected();
  void disconnected();

  // Ignores what is not its business.
  void receive(wire::ToAgent message);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gangway
