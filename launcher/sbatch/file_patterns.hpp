// The names that --output, --error and --input take, such as "%x-%A_%3a.out".
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>

#include "launcher/sbatch/flags.hpp"

namespace gangway::slurm {

// The text for a letter, where a number has at least `width` digits. Nothing if it has none here.
using PatternValue = std::function<std::optional<std::string>(char letter, std::size_t width)>;

// As in Slurm, a backslash turns all replacing off, and a letter that means nothing stays. Throws UsageError
// for one that means something to Slurm, and for which `value` has nothing.
std::string expandPattern(const Option& pattern, const PatternValue& value);

// What Slurm puts for %a outside an array.
inline constexpr const char* noArrayIndex = "4294967294";

// What --open-mode says. Throws UsageError.
bool appendsToFiles(const Options& options);

// "007" for "7" and 3.
std::string padded(const std::string& digits, std::size_t width);

}  // namespace gangway::slurm
