#include "negotiator/queue/sharing.hpp"

#include <algorithm>

#include "core/text/strings.hpp"

namespace gangway {

bool runsInPlace(const Span& job, const Placement& placement, const Roster& roster) {
  const classad::Ad ad = job.ad();
  const std::string mode = upperCase(ad.get("ShouldTransferFiles").string().value_or(""));
  if (mode != "IF_NEEDED") return mode != "YES";
  const classad::Value domain = ad.get("FileSystemDomain");
  if (!domain.string()) return true;
  const auto isAnother = [own = domain.text()](const auto& attribute) {
    return equalIgnoringCase(attribute.first, "FileSystemDomain") &&
           !equalIgnoringCase(attribute.second, own);
  };
  return std::ranges::none_of(placement, [&](const Slot& slot) {
    return std::ranges::any_of(roster.at(slot.node).record.offer.attributes, isAnother);
  });
}

}  // namespace gangway
