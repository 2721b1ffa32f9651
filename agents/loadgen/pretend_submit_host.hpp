// A submit host that passes on the requests of users who do not exist.
#pragma once

#include <functional>
#include <string>

#include "agents/loadgen/pretend_link.hpp"
#include "core/wire/pending_requests.hpp"

namespace gangway::loadgen {

class PretendSubmitHost {
 public:
  // The status is 0 if the negotiator was away, or went before it answered.
  using Done = std::function<void(const wire::Answer&)>;

  PretendSubmitHost(Switchboard& board, const std::string& name);

  void connect() { link_.open(); }
  // The call needs no id. `done` is called later, from the loop.
  void call(wire::Call call, Done done);

 private:
  void hear(const wire::ToAgent& message);
  void dropCalls();

  Loop* loop_;
  PendingRequests<Done> calls_;
  PretendLink link_;
};

}  // namespace gangway::loadgen
