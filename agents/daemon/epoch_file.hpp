// The highest epoch that this agent has followed, kept so that it rejects a deposed leader after its own
// restart too. It is written off the event loop, and only when it rises.
#pragma once

#include <cstdint>
#include <string>

#include "core/transport/worker.hpp"

namespace gangway::agent {

class EpochFile {
 public:
  // A missing file counts as epoch 0, and so does a damaged one, with a warning.
  EpochFile(Loop& loop, std::string path);

  std::uint64_t epoch() const { return epoch_; }
  void raise(std::uint64_t epoch);
  // Why a leader of the lower epoch `offered` is not followed, and the remedy.
  std::string rejection(std::uint64_t offered) const;

 private:
  std::string path_;
  std::uint64_t epoch_ = 0;
  Worker writer_;
};

}  // namespace gangway::agent
