// The verbs of gangway-setup, one to a file.
#pragma once

#include "launcher/frame/command_line.hpp"

namespace gangway::setup {

int init(CommandLine& line);
int token(CommandLine& line);
int join(CommandLine& line);

}  // namespace gangway::setup
