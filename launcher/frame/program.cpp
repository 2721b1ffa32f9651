#include "launcher/frame/program.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <string_view>

#include "core/text/strings.hpp"
#include "launcher/display/terminal.hpp"

namespace gangway {
namespace {

constexpr int failureStatus = 1;
constexpr int usageStatus = 2;

std::string listing(const std::string& command, const std::string& summary, std::span<const Verb> verbs,
                    Output output) {
  std::string text =
      fmt::format("{}\n\n{} {} COMMAND [OPTIONS]\n", summary, paint(Colour::bold, "Usage:", output), command);
  std::size_t width = 10;
  for (const Verb& verb : verbs) width = std::max(width, std::string_view(verb.name).size() + 2);
  for (const Verb& verb : verbs) {
    if (verb.heading != nullptr) text += "\n" + paint(Colour::bold, verb.heading, output) + "\n";
    text += fmt::format("  {:{}}{}\n", verb.name, width, verb.summary);
  }
  return text + fmt::format("\n\"{} COMMAND --help\" gives a command's options and examples.\n", command);
}

// Otherwise a socket or a file could become standard output.
void fillClosedStandardDescriptors() {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    if (::fcntl(fd, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
  }
}

}  // namespace

int dispatch(const std::string& command, const std::string& summary, std::span<const Verb> verbs,
             std::vector<std::string> words) {
  if (words.empty()) {
    std::fputs(listing(command, summary, verbs, Output::error).c_str(), stderr);
    return usageStatus;
  }
  if (words.front() == "help" || words.front() == "--help" || words.front() == "-h") {
    words.erase(words.begin());
    if (words.empty()) {
      print(listing(command, summary, verbs, Output::standard));
      return 0;
    }
    // Straight after the verb, where it cannot be taken for an argument of a command to run.
    words.insert(words.begin() + 1, "--help");
  }
  const auto verb = std::ranges::find_if(verbs, [&](const Verb& each) { return words.front() == each.name; });
  if (verb == verbs.end() && words.front().starts_with('-')) {
    throw UsageError(
        fmt::format(R"(options follow the command, as in "{0} COMMAND {1}"; "{0} --help" lists the commands)",
                    command, words.front()));
  }
  if (verb == verbs.end()) {
    std::vector<std::string> names;
    for (const Verb& each : verbs) names.emplace_back(each.name);
    const auto likely = closestWord(words.front(), names);
    throw UsageError(
        fmt::format("unknown command \"{}\"; {}", words.front(),
                    likely ? "did you mean \"" + *likely + "\"?" : "\"" + command + " --help\" lists them"));
  }
  CommandLine line(command + " " + verb->name, verb->summary, {words.begin() + 1, words.end()});
  try {
    return verb->run(line);
  } catch (const UsageError& error) {
    printNote(fmt::format("{}\nSee \"{} --help\".", error.what(), line.name()));
    return usageStatus;
  }
}

int runProgram(const std::function<int()>& body) {
  fillClosedStandardDescriptors();
  try {
    const int status = body();
    flushOutput();
    return status;
  } catch (const HelpShown&) {
    return 0;
  } catch (const UsageError& error) {
    printNote(error.what());
    return usageStatus;
  } catch (const std::exception& error) {
    printNote(error.what());
    return failureStatus;
  }
}

}  // namespace gangway
