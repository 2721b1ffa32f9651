// Reading event logs back, for a negotiator whose store is older than they are.
#pragma once

#include "core/process/owner_rules.hpp"
#include "core/wire/recovery.hpp"

namespace gangway {

// A log that is missing, or is no regular file, says nothing. Blocks.
wire::LogAnswer searchLogs(const wire::LogQuery& query, const OwnerRules& owners);

}  // namespace gangway
