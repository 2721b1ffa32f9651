// What the pool has of the things that a script may name. Each is asked for once, when it is first needed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/classad/ad.hpp"
#include "launcher/client/client.hpp"

namespace gangway::slurm {

struct Partition {
  std::string name;
  bool isDefault = false;
  std::vector<std::string> nodes;
  std::vector<std::string> groups;
  std::optional<std::int64_t> defaultSeconds;
  std::optional<std::int64_t> maxSeconds;
  std::int64_t priority = 0;
};

// What the listings call the whole of a pool that has no queues.
inline constexpr const char* onlyPartition = "all";

// A node's features are what an admin lists in this attribute of its own.
inline constexpr const char* featuresAttribute = "Features";

class Site {
 public:
  // For a dry run, which needs no pool: one that has nothing.
  Site() = default;
  explicit Site(const Client& client) : client_(&client) {}

  // Null for a dry run.
  const Client* client() const { return client_; }

  const std::vector<classad::Ad>& nodes() const;
  // The pool's queues.
  const std::vector<Partition>& partitions() const;
  bool hasGroups() const;

  // Of the largest node; 0 if there is none.
  std::int64_t mostCpus() const;
  bool hasResource(const std::string& name) const;
  // Whether the expression is true of some node.
  bool anyNode(const std::string& constraint) const;

 private:
  void askForQueues() const;

  const Client* client_ = nullptr;
  mutable std::optional<std::vector<classad::Ad>> nodes_;
  mutable std::optional<std::vector<Partition>> partitions_;
  mutable bool hasGroups_ = false;
};

}  // namespace gangway::slurm
