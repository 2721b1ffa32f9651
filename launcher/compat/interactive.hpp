// condor_submit -interactive: the file's job, with the caller's shell in place of its program.
#pragma once

#include <optional>
#include <string>

#include "core/submit/expand.hpp"

namespace gangway::compat {

// Without a file, the job asks for what any does by default. Gives the shell's status. Throws Error.
int submitInteractively(const std::optional<std::string>& file, gangway::submit::Options options);

}  // namespace gangway::compat
