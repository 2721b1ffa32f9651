// Whether some nodes see one job's files: by the names that the admin gave their file systems, or else by
// what the hosts say.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "core/config/pool_config.hpp"
#include "negotiator/queue/node_table.hpp"
#include "negotiator/sharing/sights.hpp"

namespace gangway {

class Inquiry {
 public:
  // How old a host's word may be.
  struct Freshness {
    Time submitHost;
    // That of a node which sees the directory, and that of one which does not.
    Time shared;
    Time unshared;
  };

  Inquiry(const Span& job, const std::set<std::string>& nodes, Freshness freshness, const PoolConfig& config,
          const NodeTable& nodeTable, sharing::Sights& sights, Time now);

  // Takes up the answers that have come, and asks for what is missing. Whether no node is awaited any more.
  bool poll(Time now);

  // Whether Gangway chooses, since the job leaves it open.
  bool isChoice() const { return choice_; }
  // As of the last poll. A stuck node is asked again by each.
  const std::map<std::string, sharing::Finding>& findings() const { return findings_; }
  std::set<std::string> nodesFound(sharing::Finding::Kind kind) const;
  bool any(sharing::Finding::Kind kind) const;

 private:
  sharing::Sights* sights_;
  // Null if no host need be asked.
  std::shared_ptr<sharing::Sights::Place> place_;
  Freshness freshness_;
  bool choice_ = false;
  std::map<std::string, sharing::Finding> findings_;
  // The nodes that are awaited or stuck.
  std::vector<std::string> open_;
};

}  // namespace gangway
