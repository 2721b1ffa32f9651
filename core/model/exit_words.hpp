// How a rank's end is told to its user. A rank has `deserted` if it left before MPI_Init, where the others
// wait.
#pragma once

#include <string>

#include "core/model/progress.hpp"

namespace gangway {

// "exited with status 5". Empty for a clean exit.
std::string wordsOfExit(const Exit& exit, bool deserted);

// Never 0 for a failure. Means nothing for a signal.
int codeOfExit(const Exit& exit, bool deserted);

}  // namespace gangway
