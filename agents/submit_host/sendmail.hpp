// Hands a job's mail to the host's sendmail, as the job's owner.
#pragma once

#include <string>
#include <string_view>

#include "core/process/unix_user.hpp"

namespace gangway {

// Blocks, for a minute at most. Throws Error if another try may succeed. A mail that can never be sent is
// dropped, with a line in the agent's log.
void sendMail(std::string_view recipients, const std::string& message, const Rights& owner);

}  // namespace gangway
