// Where a submit host keeps its jobs' checkpoints: JOB.checkpoints/ATTEMPT/RANK/ in its own directory, with
// the agent's rights; or below the job's checkpoint_destination, with the owner's.
//
// Nothing here says which checkpoint is whole. The negotiator does: it names an attempt in the job's next
// start only after every node has saved its part. What is left of a save that was cut short is never named,
// and goes with the next one. So a job has two checkpoints on the disk at most.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "agents/transfer/transfer_grants.hpp"

namespace gangway::transfer {

// All methods block, may be called from many threads, and throw Error and LinkLost.
class CheckpointStore {
 public:
  static constexpr std::string_view suffix = ".checkpoints";
  using OnData = std::function<void(std::size_t)>;

  CheckpointStore(std::string directory, OwnerRules owners);

  // Receives a node's part, in place of any that it has sent before. One at a time for each node and attempt.
  Receipt save(const Link& link, const TransferGrant& grant, const OnData& onData) const;
  void restore(const Link& link, const TransferGrant& grant, Restore::Ranks ranks,
               const OnData& onData) const;
  // The job has left the queue.
  void forget(JobId job) const;

 private:
  struct Place {
    std::string directory;
    Rights rights;
  };

  std::string ownDirectoryOf(JobId job) const;
  Place placeOf(const TransferGrant& grant) const;

  std::string directory_;
  OwnerRules owners_;
};

}  // namespace gangway::transfer
