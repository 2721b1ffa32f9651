#include "launcher/sbatch/directives.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "core/text/strings.hpp"
#include "launcher/sbatch/job_flags.hpp"

namespace gangway::slurm {
namespace {

constexpr std::string_view marker = "#SBATCH";
constexpr std::size_t maxDirectives = 1000;
// What a word processor or a web page makes of a space.
constexpr std::string_view noBreakSpace = "\xc2\xa0";

void readDirective(std::string_view text, const std::string& place, Options& options) {
  const auto words = wordsOfLine(replaceAll(std::string(text), noBreakSpace, " "), place);
  const Parsed parsed = parseFlags(words, flagsOf(Command::sbatch), Order::optionsFirst, place);
  if (!parsed.arguments.empty()) {
    const std::string& word = parsed.arguments.front();
    if (equalIgnoringCase(word, "hetjob") || equalIgnoringCase(word, "packjob")) {
      throw UsageError(place +
                       "Gangway has no heterogeneous jobs; use a submit file with several queue statements");
    }
    const bool typographic = word.starts_with("–") || word.starts_with("—") || word.starts_with("−");
    throw UsageError(fmt::format("{}\"{:.100}\" is no option; {}", place, word,
                                 typographic ? "its dash is a typographic one, so type it again as - or --"
                                             : "put no space around \"=\", quote a value that has spaces, "
                                               "and start a comment with #"));
  }
  options.add(parsed.options);
}

}  // namespace

std::vector<std::string> wordsOfLine(std::string_view line, const std::string& place) {
  std::vector<std::string> words;
  bool inWord = false;
  char quote = 0;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char c = line[at];
    if (quote == 0 && c == '#') break;
    if (quote == 0 && (c == ' ' || c == '\t')) {
      inWord = false;
      continue;
    }
    if (!std::exchange(inWord, true)) words.emplace_back();
    if (c == '\\' && at + 1 < line.size()) {
      words.back() += line[++at];
    } else if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    } else if (c == quote) {
      quote = 0;
    } else {
      words.back() += c;
    }
  }
  if (quote != 0) throw UsageError(fmt::format("{}a {} is not closed; add one", place, quote));
  return words;
}

Directives readDirectives(std::string_view script, const std::string& name) {
  Directives directives;
  std::optional<std::size_t> firstCommand;
  std::size_t count = 0;
  script = withoutByteOrderMark(script);
  for (std::size_t number = 1; !script.empty(); ++number) {
    const std::string_view whole = script.substr(0, script.find('\n'));
    script.remove_prefix(std::min(whole.size() + 1, script.size()));
    const std::string_view line = trim(whole);
    if (!line.empty() && !line.starts_with('#') && !firstCommand) firstCommand = number;
    if (!equalIgnoringCase(line.substr(0, marker.size()), marker)) continue;

    const std::string place = fmt::format("{}:{}: ", name, number);
    if (++count > maxDirectives)
      throw UsageError(
          fmt::format("{}a script has at most {} directives; remove some", place, maxDirectives));
    if (firstCommand) {
      directives.warnings.push_back(fmt::format(
          "{}this directive and any after it are ignored, as in Slurm, since a command is on line "
          "{}; if they are for this job, move them above that",
          place, *firstCommand));
      break;
    }
    if (whole.starts_with(marker)) {
      directives.present = true;
      readDirective(line.substr(marker.size()), place, directives.options);
    } else {
      directives.warnings.push_back(
          place +
          "this is a comment, as in Slurm; a directive is #SBATCH in capitals at the start of its line");
    }
  }
  return directives;
}

}  // namespace gangway::slurm
