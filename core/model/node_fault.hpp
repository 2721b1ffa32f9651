// The faults that do not simply hold a job: a node's own, and a kill for lack of memory or disk.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "core/model/progress.hpp"

namespace gangway {

// Any other job would have met it too. The job is requeued, and the start does not count.
inline Fault nodeFault(std::string reason, std::int32_t errorNumber = 0) {
  return {HoldCode::none, errorNumber, std::move(reason)};
}

inline bool isNodeFault(const std::optional<Fault>& fault) {
  return fault && fault->code == HoldCode::none;
}

// HoldReasonSubCode, with HoldCode::outOfResources. The first two are HTCondor's.
inline constexpr std::int32_t memorySubCode = 102;
inline constexpr std::int32_t diskSubCode = 104;
// The job was within its own limit, but its node ran out.
inline constexpr std::int32_t memoryShortageSubCode = 112;

inline bool isMemoryFault(const Fault& fault) {
  return fault.code == HoldCode::outOfResources && fault.errorNumber == memorySubCode;
}

inline bool isMemoryShortage(const Fault& fault) {
  return fault.code == HoldCode::outOfResources && fault.errorNumber == memoryShortageSubCode;
}

inline bool isDiskFault(const Fault& fault) {
  return fault.code == HoldCode::outOfResources && fault.errorNumber == diskSubCode;
}

}  // namespace gangway
