// How the relays of a submit host put a user's question to the negotiator.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "core/transport/http.hpp"

namespace gangway::relay {

struct NegotiatorCalls {
  // `then` is called later, on the loop, unless the call is cancelled. The result names the call.
  std::function<std::uint64_t(const std::string& user, const std::string& target,
                              std::function<void(const HttpResponse&)> then)>
      get;
  // Does nothing for a call that is over.
  std::function<void(std::uint64_t call)> cancel;
};

}  // namespace gangway::relay
