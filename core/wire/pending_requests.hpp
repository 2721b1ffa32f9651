// The requests that one end of a connection has sent and that await their answers. Each gets a number, which
// the answer brings back. An answer may be late, repeated or made up, so an unknown number is never an error.
#pragma once

#include <cstdint>
#include <map>
#include <utility>

namespace gangway {

template <class Request>
class PendingRequests {
 public:
  using ByNumber = std::map<std::uint64_t, Request>;

  // Numbers start above `lastNumber`, and none is used twice.
  explicit PendingRequests(std::uint64_t lastNumber = 0) : lastNumber_(lastNumber) {}

  // Makes a Request of `parts`, and returns its number.
  template <class... Parts>
  std::uint64_t add(Parts&&... parts) {
    requests_.try_emplace(++lastNumber_, std::forward<Parts>(parts)...);
    return lastNumber_;
  }

  // Null unless it is pending. A request stays at its address until it is taken.
  Request* find(std::uint64_t number) {
    const auto found = requests_.find(number);
    return found == requests_.end() ? nullptr : &found->second;
  }
  Request& at(std::uint64_t number) { return requests_.at(number); }
  const Request& at(std::uint64_t number) const { return requests_.at(number); }

  // Removes the request, and hands it over as mapped(). The handle is empty unless it was pending.
  typename ByNumber::node_type take(std::uint64_t number) { return requests_.extract(number); }

  // The same for all that will get no answer, as when a connection is lost.
  template <class Predicate>
  ByNumber takeIf(const Predicate& isLost) {
    ByNumber lost;
    for (auto next = requests_.begin(); next != requests_.end();) {
      const auto at = next++;
      if (isLost(at->second)) lost.insert(requests_.extract(at));
    }
    return lost;
  }

 private:
  ByNumber requests_;
  std::uint64_t lastNumber_;
};

}  // namespace gangway
