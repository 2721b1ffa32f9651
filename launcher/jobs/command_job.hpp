// The job that runs a command line in the caller's directory and environment.
#pragma once

#include <string>
#include <vector>

#include "core/submit/job_spec.hpp"
#include "core/text/error.hpp"

namespace gangway {

bool startsMpirun(const submit::JobSpec& job);

// The program is missing, or cannot be run.
class ProgramError : public Error {
 public:
  ProgramError(const std::string& message, int shellStatus) : Error(message), status(shellStatus) {}
  // 127 or 126, as from a shell.
  int status;
};

// Whether the word is the relative path of a readable file that could be sent with a job.
bool namesFileBelowHere(const std::string& word);

// For each argument that names something else on a node that does not see the caller's directory, a warning.
std::vector<std::string> argumentsThatStayBehind(const submit::JobSpec& job);

// Adds what is the caller's: the directory, the environment, the limits, the program on the PATH, and for a
// job that may travel the files that its arguments name. Throws ProgramError and UsageError.
Cluster clusterOf(submit::JobSpec job, ClusterId id = {});

// The absolute path of the program `name`, as a shell in `directory` finds it. Throws ProgramError.
std::string findProgram(const std::string& name, const std::string& directory);

}  // namespace gangway
