// A job's ad in the words that tables and messages use.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/classad/ad.hpp"
#include "core/model/ids.hpp"
#include "core/text/quantities.hpp"
#include "launcher/display/table.hpp"

namespace gangway {

// Empty or 0 where the ad has no such value.
std::string textOf(const classad::Ad& ad, std::string_view attribute);
std::int64_t countOf(const classad::Ad& ad, std::string_view attribute);

JobId idOf(const classad::Ad& job);
JobStatus statusOf(const classad::Ad& job);
bool isGang(const classad::Ad& job);
// 1 for a single job.
std::int64_t slotsOf(const classad::Ad& job);

// The batch name, or else the program's name and its arguments.
std::string titleOf(const classad::Ad& job);
// "idle", "running", "held", "done", "exit 3", "SIGSEGV" and so on.
Cell stateOf(const classad::Ad& job);
// "node[01-04]"; empty before the first start.
std::string nodesOf(const classad::Ad& job);

// The constraint that an ended job meets unless it succeeded.
inline constexpr const char* unsuccessfulConstraint =
    "JobStatus != 4 || ExitCode =!= (JobSuccessExitCode ?: 0)";
bool hasSucceeded(const classad::Ad& job);

// Why a job did not succeed: "job 12.0 failed: rank 2 on node03 …", "job 12.0 is held: …".
std::string troubleOf(const classad::Ad& job);
// 0 for a job that succeeded. Otherwise as a shell would give it: the exit code or 128 + the signal, and at
// least 1.
int exitStatusOf(const classad::Ad& job);
// The run time of its last attempt.
double runSecondsOf(const classad::Ad& job);
// The most that an attempt was granted, over all its slots; before the first, what the job asks for. 0 if
// that is not known.
std::int64_t cpusOf(const classad::Ad& job);
MiB memoryOf(const classad::Ad& job);
Duration durationOfSeconds(double seconds);

// `more`, and every attribute that the functions above read but for troubleOf().
std::vector<std::string> listedAttributes(std::vector<std::string> more);

}  // namespace gangway
