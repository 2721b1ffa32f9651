// The commands that put a job into a container (docs/environment.md#containers).
#pragma once

#include <optional>
#include <string>

#include "core/submit/job.hpp"

namespace gangway::submit {

// The rule. It comes after that of the universe.
void describeContainer(Job& job);

bool namesContainer(Job& job);

// The image as it is written, if it is a file or directory of the submit host and so one of the job's inputs.
std::optional<std::string> imageAmongInputs(Job& job);

// Whether the path is where a system keeps its own programs. Each node has its own, and so has each image.
bool isInstalledProgram(const std::string& path);

}  // namespace gangway::submit
