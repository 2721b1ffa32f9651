// What an agent does for the users of its host: it serves the API, vouches for each caller to the negotiator,
// writes job event logs, and shows jobs' output.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "core/config/home.hpp"
#include "core/os/descriptor.hpp"
#include "core/process/owner_rules.hpp"
#include "core/transport/http.hpp"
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

  // Gives each connection that asks to be upgraded to a stream (core/stream/request.hpp) to `heir`.
  using StreamHeir = std::function<void(Descriptor, const std::string& user, const std::string& target)>;
  void serveStreams(StreamHeir heir);
  // The agent's own GET, in a user's name. `then` is called later, unless the call is cancelled first.
  std::uint64_t get(const std::string& user, const std::string& target,
                    std::function<void(const HttpResponse&)> then);
  void cancel(std::uint64_t call);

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
