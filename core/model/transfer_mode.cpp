#include "core/model/transfer_mode.hpp"

#include "core/text/strings.hpp"

namespace gangway {

bool asksForTransfer(const classad::Ad& job) {
  const auto is = [&job](const char* attribute, const char* value) {
    return equalIgnoringCase(job.get(attribute).string().value_or(value), value);
  };
  // The first says it of commands that leave no other trace in the ad, or that "gangway run" shares.
  return job.get("TransferRequested").isTrue() || !is("ShouldTransferFiles", "IF_NEEDED") ||
         !is("WhenToTransferOutput", "ON_EXIT") || job.get("TransferOutput").string().has_value();
}

}  // namespace gangway
