// Turns what a user sent into a cluster of the queue: gives it an id and an owner, and recognizes a repeat.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "core/config/home.hpp"
#include "negotiator/policy/policy.hpp"
#include "negotiator/queue/changes.hpp"

namespace gangway {

// Who asks, as their host's agent vouches.
struct Caller {
  std::string user;
  bool admin = false;
  std::string host;
  std::string agent = submitAgentName;
  // Whether that agent has joined over a network, which that of a local pool has not.
  bool remote = false;
  // The names of the user's groups on that host.
  std::vector<std::string> unixGroups;
};

// The id was not reserved by this caller with this negotiator.
class UnreservedId : public Error {
 public:
  using Error::Error;
};

class Intake {
 public:
  struct Accepted {
    std::shared_ptr<const Cluster> cluster;
    std::vector<JobRange> onHold;
    std::vector<std::string> warnings;
  };

  Intake(const std::vector<Receipt>& stored, Counters& counters, Policy& policy);

  // For jobs that must know their id before they are submitted. Only the latest `keptReceipts` are kept.
  ClusterId reserve(const std::string& user);

  const Receipt* receipt(const std::string& user, const std::string& token) const;

  // Throws Error, and then has changed nothing.
  Accepted accept(Cluster cluster, const Caller& caller, const std::string& token, Time now);

  void takeChanges(Changes& changes);

 private:
  using Key = std::pair<std::string, std::string>;

  void remember(const Receipt& receipt);

  Counters& counters_;
  Policy& policy_;
  std::map<ClusterId, std::string> reserved_;
  std::map<Key, Receipt> receipts_;
  std::deque<Key> receiptOrder_;
  std::vector<NewCluster> unstored_;
};

}  // namespace gangway
