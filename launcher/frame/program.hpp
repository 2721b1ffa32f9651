// What every command-line program here shares: choosing a verb, and turning errors into messages and
// statuses.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "launcher/frame/command_line.hpp"

namespace gangway {

struct Verb {
  const char* name;
  // One line, starting with a capital.
  const char* summary;
  // Returns the exit status.
  int (*run)(CommandLine&);
  // Starts a new group under this heading in the list of verbs.
  const char* heading = nullptr;
};

// Runs the verb that the first of `words` names, or lists them all for --help. Only that verb's options are
// ever declared, which keeps start-up short.
int dispatch(const std::string& command, const std::string& summary, std::span<const Verb> verbs,
             std::vector<std::string> words);

// The whole of main(). An Error is printed and gives status 1, a UsageError status 2.
int runProgram(const std::function<int()>& body);

}  // namespace gangway
