// Finds the jobs of a cluster that name one file for their standard output or error, as when a sweep leaves
// $(Process) out of the name. Such a file is appended to, so that no job empties what another wrote.
#pragma once

#include <map>
#include <memory>
#include <string_view>
#include <vector>

#include "negotiator/queue/job_state.hpp"

namespace gangway {

class SharedStreams {
 public:
  // `attribute` is Out or Err. The first call for a cluster whose names vary reads all its rows.
  bool shares(const Span& job, std::string_view attribute);

 private:
  // Sorted hashes of the files that several rows name.
  const std::vector<std::size_t>& repeatedIn(const std::shared_ptr<const Cluster>& cluster);

  std::map<std::weak_ptr<const Cluster>, std::vector<std::size_t>, std::owner_less<>> repeated_;
  std::size_t nextPurge_ = 0;
};

}  // namespace gangway
