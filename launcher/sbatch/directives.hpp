// The #SBATCH lines of a script.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "launcher/sbatch/flags.hpp"

namespace gangway::slurm {

struct Directives {
  Options options;
  // Whether a line begins with #SBATCH before the first command, if only to say nothing.
  bool present = false;
  // For lines that look like directives, and that Slurm takes for comments too.
  std::vector<std::string> warnings;
};

// `name` is the script's, for messages. Throws UsageError.
Directives readDirectives(std::string_view script, const std::string& name);

// The words of a directive, or of a line of srun's --multi-prog file: quotes and backslashes are taken out,
// and a # begins a comment. Throws UsageError.
std::vector<std::string> wordsOfLine(std::string_view line, const std::string& place);

}  // namespace gangway::slurm
