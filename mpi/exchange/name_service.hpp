// The names that a job's MPI programs publish, such as the ports by which they connect to each other. The
// first node keeps them for all steps. No I/O.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "core/wire/pending_requests.hpp"
#include "mpi/exchange/reliable_channel.hpp"

namespace gangway::mpi {

class NameService {
 public:
  // Without a value, the request has failed.
  using Done = std::function<void(std::optional<std::string> value)>;

  // `send` must also reach this node.
  explicit NameService(Send send) : send_(std::move(send)) {}

  // Fails if the name is taken. With `once`, the first to read it removes it.
  void publish(const std::string& name, const std::string& value, bool once, Done done);
  // With `wait`, it is answered once the name has been published.
  void lookUp(const std::string& name, bool wait, Done done);
  void unpublish(const std::string& name, Done done);

  // Throws Error on a message that makes no sense.
  void receive(NodeIndex from, std::string_view message);

 private:
  enum class Verb : std::uint8_t { publish, lookUp, unpublish, answer };
  using Asker = std::pair<NodeIndex, std::uint64_t>;
  struct Entry {
    std::string value;
    bool once = false;
  };

  void ask(Verb verb, const std::string& name, const std::string& value, bool flag, Done done);
  void answer(const Asker& asker, const std::optional<std::string>& value);
  void answerWaiting(const std::string& name);

  Send send_;
  PendingRequests<Done> asked_;
  std::map<std::string, Entry> entries_;
  std::multimap<std::string, Asker> waiting_;
};

}  // namespace gangway::mpi
