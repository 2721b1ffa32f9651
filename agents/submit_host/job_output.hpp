// The bounded view of what a job wrote, which the API and the portal show to its owner.
#pragma once

#include "core/process/owner_rules.hpp"
#include "core/wire/messages.hpp"

namespace gangway {

// Reads the end of each regular file with the owner's rights, so that naming a file as a job's output reveals
// nothing that its owner could not read. Blocks.
wire::Answer viewOutput(const wire::OutputQuery& query, const OwnerRules& owners);

}  // namespace gangway
