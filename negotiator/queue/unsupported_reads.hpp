// Keeps out expressions that read an attribute of HTCondor's which Gangway cannot give
// (core/attributes/unsupported.hpp), unless the job defines it, or the admin has given it to some node.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/attributes/unsupported.hpp"
#include "core/config/pool_config.hpp"
#include "core/model/cluster.hpp"

namespace gangway {

class UnsupportedReads {
 public:
  UnsupportedReads() = default;
  // The unsupported reads of all the expressions of `ad`.
  explicit UnsupportedReads(const classad::Ad& ad);

  // The first that has no value in a job of `cluster` with these `changes`, in words that follow "job 12.3".
  std::optional<std::string> objection(const Cluster& cluster, const classad::Ad* changes,
                                       const PoolConfig& config) const;

 private:
  struct Read {
    // The attribute whose expression has it.
    std::string reader;
    attr::UnsupportedRead what;
    bool definedBeside = false;
  };

  std::vector<Read> reads_;
};

// Throws Error.
void checkUnsupportedReads(const Cluster& cluster, const PoolConfig& config);

}  // namespace gangway
