// Reads the output files of this submit host's jobs for a client on another (stream::ReadRequest). The caller
// names only a job and a rank. The negotiator says which files those are and whether the user may see them,
// and they are read with the owner's rights.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "agents/relay/introduction.hpp"
#include "agents/relay/negotiator_calls.hpp"
#include "core/process/owner_rules.hpp"
#include "core/stream/file_piece.hpp"
#include "core/stream/request.hpp"
#include "core/transport/worker.hpp"

namespace gangway::relay {

class OutputFiles {
 public:
  // `agent` is this one's name.
  OutputFiles(Loop& loop, std::string agent, OwnerRules owners, NegotiatorCalls negotiator);

  // `caller` is a submit host.
  void accept(Accepted caller);

 private:
  struct Files {
    std::string owner;
    std::string output;
    std::string error;
  };
  struct Connection {
    std::optional<RelayedClient> client;
    // By job and rank.
    std::map<std::pair<JobId, std::uint32_t>, Files> files;
    // It has one request at a time.
    bool busy = false;
  };

  void receive(std::uint64_t id, std::string_view frame);
  void learn(std::uint64_t id, const stream::ReadRequest& request, const HttpResponse& response);
  void read(std::uint64_t id, const stream::ReadRequest& request, const Files& files);
  void reply(std::uint64_t id, const stream::Reply& reply);

  Loop& loop_;
  std::string agent_;
  OwnerRules owners_;
  NegotiatorCalls negotiator_;
  std::uint64_t accepted_ = 0;
  std::map<std::uint64_t, Connection> connections_;
  Worker reader_;
};

}  // namespace gangway::relay
