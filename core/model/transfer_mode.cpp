#include "core/model/transfer_mode.hpp"

#include <string_view>
#include "core/attributes/job.hpp"
#include "core/text/strings.hpp"

namespace gangway {

bool asksForTransfer(const classad::Ad& job) {
  const auto is = [&job](std::string_view attribute, const char* value) {
    return equalIgnoringCase(job.get(attribute).string().value_or(value), value);
  };
  // The first says it of commands that leave no other trace in the ad, or that "gangway run" shares.
  return attr::transferRequested.of(job) || !is(attr::shouldTransferFiles, "IF_NEEDED") ||
         !is(attr::whenToTransferOutput, "ON_EXIT") || job.get(attr::transferOutput).string().has_value();
}

}  // namespace gangway
