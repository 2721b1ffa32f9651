// The submit host's part in sending an input that many jobs or nodes want only once (see Offer in link.hpp).
//
// An offer's key stands for one state of a file or tree. It is worked out anew for each job, from files that
// are opened with the owner's rights, so a node's copy serves no job for which the input has changed or
// cannot be read. It also depends on the cluster, or on a gang's attempt, so a copy serves nobody else; and
// on a secret, so only the nodes that were offered it can ask a peer for it.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "agents/transfer/sender.hpp"
#include "agents/transfer/transfer_grants.hpp"

namespace gangway::transfer {

// All methods block, may be called from many threads, and throw FileError and LinkLost.
class InputOffers {
 public:
  InputOffers();

  // Sends or offers each source. `address` is where the caller passes inputs on, if it does.
  void answer(const Link& link, const TransferGrant& grant, const Fetch& fetch, const std::string& address,
              Sender& sender);
  void send(const Link& link, const TransferGrant& grant, const FetchOffered& fetch, Sender& sender) const;

 private:
  // The nodes of a gang that were offered a key, in that order. They form a binary tree below the first.
  struct Takers {
    std::vector<Agent> nodes;
    std::map<std::string, std::size_t> indexes;
    Duration lastAsked{};
  };

  // For each source, whether other jobs of the cluster are likely to want it too.
  std::vector<bool> findCommon(ClusterId cluster, const std::vector<Source>& sources);
  bool wasAskedFor(std::uint64_t hash);
  std::string scopeOf(const TransferGrant& grant, bool forGang) const;
  // Adds the node to the key's takers, and gives those above it, the nearest first.
  std::vector<Agent> peersOf(const std::string& key, const Agent& node);

  std::string secret_;
  std::mutex mutex_;
  // Hashes of the clusters and their sources that were asked for lately, and of those before them.
  std::unordered_set<std::uint64_t> asked_;
  std::unordered_set<std::uint64_t> askedBefore_;
  // By key.
  std::map<std::string, Takers> takers_;
  Duration nextExpiry_{};
};

}  // namespace gangway::transfer
