// What an agent tells a restored negotiator of an attempt whose job that does not know.
#pragma once

#include <string>

#include "agents/sandbox/sandbox.hpp"
#include "core/attributes/job.hpp"
#include "core/model/ad_text.hpp"
#include "core/model/command.hpp"

namespace gangway::agent {

// `order` is null if the agent no longer has it.
inline wire::OwnerAnswer whoseIs(AttemptId attempt, const wire::Start* order) {
  if (order == nullptr || order->parts.empty()) return {attempt};
  const std::string log = jobFile(jobFromText(order->parts.front().ad), attr::userLog, 0);
  return {attempt, ownerOf(*order), order->submitAgent, log == "/dev/null" ? "" : log};
}

}  // namespace gangway::agent
