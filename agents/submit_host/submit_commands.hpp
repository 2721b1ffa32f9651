// Runs `gangway` on this host for users who submit through the portal, with their rights and no others.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "core/process/owner_rules.hpp"
#include "core/process/starter.hpp"
#include "core/transport/http.hpp"
#include "core/transport/worker.hpp"
#include "core/wire/messages.hpp"

namespace gangway {

class SubmitCommands {
 public:
  using Then = std::function<void(const HttpResponse&)>;

  // `home` is the $GANGWAY_HOME by which the commands find this agent.
  SubmitCommands(Loop& loop, std::string home, OwnerRules owners);
  ~SubmitCommands();

  // Calls `then` once, later: with the JSON that the command printed, or else with its complaint as an error.
  void run(wire::SubmitCommand command, Then then);

 private:
  struct Running;

  // Throws Error.
  void start(const wire::SubmitCommand& command, const Rights& owner, const Then& then);
  void reap(pid_t child);

  Loop& loop_;
  std::string home_;
  OwnerRules owners_;
  Starter starter_;
  std::map<pid_t, std::unique_ptr<Running>> running_;
  // Looking up a user may wait for a directory service.
  Worker lookups_;
};

}  // namespace gangway
