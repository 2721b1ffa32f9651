// Finds what a slot is to return, and what it leaves behind. Blocks. Nothing outside the scratch directory is
// listed, whatever links lead there.
#pragma once

#include <string>
#include <vector>

#include "agents/transfer/transfer_plan.hpp"

namespace gangway::transfer {

struct OutputList {
  struct Output {
    // Below the scratch directory.
    std::string path;
    // The entry lacks what Sender::send() adds.
    Entry entry;
  };

  // A directory comes before what is in it.
  std::vector<Output> outputs;
  // What is new and does not return, by its path.
  std::vector<std::string> leftBehind;
  // The files that a job which is to return all was given, and has deleted.
  std::vector<std::string> deleted;
  // What should return and cannot. None of them keeps the others back.
  std::vector<FileError> problems;
};

// With `keep`, the files are for the job's next attempt, and keep their paths. Throws Error.
OutputList listOutputs(const TransferPlan& plan, const SlotPlan& slot, bool keep);

}  // namespace gangway::transfer
