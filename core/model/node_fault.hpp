// The two faults that do not simply hold a job: a node's own, and a kill for using too much memory.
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

// HoldReasonSubCode, with HoldCode::outOfResources.
inline constexpr std::int32_t memorySubCode = 102;

inline bool isMemoryFault(const Fault& fault) {
  return fault.code == HoldCode::outOfResources && fault.errorNumber == memorySubCode;
}

}  // namespace gangway
