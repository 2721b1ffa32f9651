#include "launcher/jobs/selecting.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/text/strings.hpp"
#include "launcher/display/json_output.hpp"
#include "launcher/display/terminal.hpp"

namespace gangway {

void declareFilters(CommandLine& line, Selection& selection) {
  line.option("-u,--user", "NAME", selection.owner, "only this user's jobs");
  line.option("--constraint", "EXPR", selection.constraint,
              "only jobs for which this ClassAd expression is true");
}

void declareSelection(CommandLine& line, Selection& selection) {
  line.argument("JOB", selection.ids, "a cluster such as 12, or one job such as 12.3");
  declareFilters(line, selection);
}

bool looksLikeJobId(const std::string& word) {
  return !word.empty() && word.find_first_not_of("0123456789.") == std::string::npos;
}

void checkIds(const std::vector<std::string>& ids) {
  try {
    for (const std::string& id : ids) JobName::parse(id);
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
}

void checkExpression(const std::string& place, const std::string& text) {
  try {
    classad::Expr::parse(text);
  } catch (const classad::SyntaxError& error) {
    constexpr std::size_t context = 60;
    const std::size_t spot = std::min(error.offset, text.size());
    const std::size_t from = spot - std::min(spot, context);
    throw UsageError(fmt::format("{}: {}\n    {}\n    {}^", place, error.what(),
                                 printable(text.substr(from, 2 * context)),
                                 std::string(displayWidth(printable(text.substr(from, spot - from))), ' ')));
  }
}

void checkSelection(const Selection& selection) {
  checkIds(selection.ids);
  // An unset shell variable must not widen a selection.
  if (selection.owner && selection.owner->empty()) throw UsageError("--user: the name is empty");
  if (selection.constraint) checkExpression("--constraint", *selection.constraint);
}

std::vector<std::string> attributesAskedFor(const std::optional<std::string>& names, bool json) {
  if (names && !json) throw UsageError("--attributes chooses what --json prints; add --json");
  return split(names.value_or(""), ", ");
}

int runChange(CommandLine& line, Change& change, const char* pastTense,
              const std::function<void()>& afterParsing) {
  Selection& selection = change.selection;
  bool json = false;
  line.flag("-a,--all", selection.all, "all of your jobs");
  line.json(json);
  line.parse();
  // The last would win, and the change would reach jobs that the first one spares.
  const auto times = [&](std::string_view option) {
    return std::ranges::count_if(line.words(),
                                 [&](const std::string& word) { return word.starts_with(option); });
  };
  if (times("--constraint") > 1) throw UsageError("--constraint is given twice; join the two with &&");
  if (times("--user") + times("-u") > 1) throw UsageError("--user is given twice; name one user at a time");
  if (afterParsing) afterParsing();
  checkSelection(selection);
  if (selection.all && !selection.ids.empty())
    throw UsageError("--all and job ids contradict each other; give one");
  if (!selection.all && selection.ids.empty() && !selection.owner && !selection.constraint) {
    throw UsageError("no jobs are named; give ids such as 12 or 12.3, --constraint, --user or --all");
  }
  const Changed changed = changeJobs(Client(), change);
  if (json) {
    printJson({{"changed", changed.count}, {"problems", changed.problems}});
  } else if (changed.count > 0 || changed.problems.empty()) {
    printLine(fmt::format("{} {}.", pastTense, counted(changed.count, "job")));
  }
  for (const std::string& problem : changed.problems) printNote(problem);
  return changed.problems.empty() ? 0 : 1;
}

}  // namespace gangway
