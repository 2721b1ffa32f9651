#include "launcher/slurm/tools.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <cstdio>
#include <utility>

#include "launcher/display/terminal.hpp"

namespace gangway::slurm {
namespace {

// The release of Slurm whose behaviour the tests compare with. Tools choose their flags by it.
constexpr const char* slurmRelease = "22.05.8";
constexpr std::size_t helpColumns = 100;

void printFlags(std::span<const Flag> flags) {
  std::string line;
  for (const Flag& flag : flags) {
    if (flag.sameAs != nullptr) continue;
    const std::string text =
        fmt::format("  {}--{}{}", flag.letter != 0 ? fmt::format("-{}/", flag.letter) : "", flag.name,
                    flag.takes == Takes::nothing ? ""
                    : flag.takes == Takes::value ? "="
                                                 : "[=]");
    if (line.size() + text.size() > helpColumns) printLine(std::exchange(line, ""));
    line += text;
  }
  printLine(line);
}

}  // namespace

Parsed parseCommand(const Words& words, std::span<const Flag> flags, Order order, std::string_view usage) {
  Parsed parsed = parseFlags(words, flags, order);
  if (parsed.options.has("version")) {
    printLine(fmt::format("slurm {}", slurmRelease));
    throw HelpShown();
  }
  if (parsed.options.has("help")) {
    printLine(
        fmt::format("Usage: {} {}\n\nThis is Gangway {}. The options mean what they do in Slurm, and "
                    "slurm.md in Gangway's manual\nhas the differences.\n",
                    program_invocation_short_name, usage, GANGWAY_VERSION));
    printFlags(flags);
    throw HelpShown();
  }
  return parsed;
}

void say(std::string_view message) {
  fmt::print(stderr, "{}: {}\n", program_invocation_short_name, printableLines(message));
}

void sayNotes(const std::vector<std::string>& notes, const Options& options) {
  if (options.has("quiet")) return;
  for (const std::string& note : notes) say("warning: " + note);
}

}  // namespace gangway::slurm
