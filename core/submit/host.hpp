// What a submit file can reach on the submitter's host: its environment, files and commands. All throw Error.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/submit/expand.hpp"

namespace gangway::submit {

// `path`, from `directory` unless it is absolute. As in HTCondor, it is not tidied.
std::string pathFrom(std::string_view directory, std::string_view path);

std::optional<std::string> environmentVariable(const Options& options, std::string_view name);

// "-" is standard input.
std::string fileContents(const Options& options, std::string_view path);
bool fileExists(const Options& options, std::string_view path);

// Runs `command` with the shell in the submit directory. It must succeed.
std::string commandOutput(const Options& options, std::string_view command);

// Sorted, as relative as the pattern is; directories end in a slash.
std::vector<std::string> matchingPaths(const Options& options, const std::string& pattern);

// This host's processor, as the Arch attribute spells it.
std::string architecture();

}  // namespace gangway::submit
