// Times, sizes and lists as Slurm writes them. The readers throw UsageError.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/text/quantities.hpp"
#include "launcher/sbatch/flags.hpp"

namespace gangway::slurm {

// "M", "M:S", "H:M:S", "D-H", "D-H:M" or "D-H:M:S", rounded up to minutes. Nothing for 0 or "UNLIMITED".
std::optional<Duration> timeLimitOf(const Option& option);

// MiB, or with K, M, G or T; rounded up.
MiB sizeOf(const Option& option);

// A time of day means its next occurrence for a job's start, and today's for a report.
enum class Looking : std::uint8_t { ahead, back };
// "now+1hour", "16:00", "tomorrow", "2026-03-01T12:30:00" and so on, in the local time zone.
Time momentOf(const Option& option, Time now, Looking looking);

// "1:02:03" and "0:05", as squeue has them; with `full`, "01:02:03" and "00:00:05". Days come first: "2-".
std::string clockText(std::int64_t seconds, bool full);
// "2026-03-01T12:30:00".
std::string momentText(std::int64_t unixTime);
// "500M", and "2G" where that is exact.
std::string sizeText(MiB size);
// "1-3,7" for ascending numbers.
std::string rangesText(const std::vector<std::int64_t>& numbers);

}  // namespace gangway::slurm
