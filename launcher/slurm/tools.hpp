// Slurm's commands. Each takes the words after its name, and returns its exit status.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "launcher/sbatch/flags.hpp"

namespace gangway::slurm {

using Words = std::vector<std::string>;

int sbatch(const Words& words);
int srun(const Words& words);
int salloc(const Words& words);
int squeue(const Words& words);
int scancel(const Words& words);
int sacct(const Words& words);
int sinfo(const Words& words);
int scontrol(const Words& words);

// Also answers --help and --version, by throwing HelpShown. `usage` follows the command's name in the help.
Parsed parseCommand(const Words& words, std::span<const Flag> flags, Order order, std::string_view usage);

// To standard error, after the command's name: "sbatch: …".
void say(std::string_view message);
// Says each as a warning, unless the options have --quiet.
void sayNotes(const std::vector<std::string>& notes, const Options& options);

}  // namespace gangway::slurm
