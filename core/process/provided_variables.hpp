// Tells the variables that Gangway gave a process from those that its user set.
//
// Environments get copied: into a job that a job submits, and by a launcher to other nodes. What was right
// for one slot, such as TMPDIR or OMP_NUM_THREADS, is wrong there, but a value that the user chose must
// stand. So each environment carries a record with a hash of every NAME=value that Gangway provided. A script
// that changes a value makes it the user's, since its hash is then not in the record.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "core/process/environment.hpp"

namespace gangway {

// The record. Two may be joined by simply appending one to the other.
inline constexpr const char* providedRecord = "GANGWAY_PROVIDED";

// HTCondor's STARTER_NUM_THREADS_ENV_VARS.
inline constexpr std::array threadVariables{"CUBACORES",
                                            "GOMAXPROCS",
                                            "JULIA_NUM_THREADS",
                                            "MKL_NUM_THREADS",
                                            "NUMEXPR_NUM_THREADS",
                                            "OMP_NUM_THREADS",
                                            "OPENBLAS_NUM_THREADS",
                                            "PYTHON_CPU_COUNT",
                                            "ROOT_MAX_THREADS",
                                            "TF_LOOP_PARALLEL_ITERATIONS",
                                            "TF_NUM_THREADS"};

// Adds to the record each variable that was not so in `before`. PATH is left out: most of it is the user's.
void markProvided(Environment& environment, const Environment& before);

// Whether the variable is set, and to a value that the environment's record has.
bool isProvided(const Environment& environment, std::string_view name);

// The names of all such variables.
std::vector<std::string> providedNames(const Environment& environment);

// What a new job may inherit of `entries`, in their order: nothing that Gangway or an MPI launcher set for
// the job that submits it.
std::vector<std::string> inheritable(std::vector<std::string> entries);

}  // namespace gangway
