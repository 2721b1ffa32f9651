// Functions that match regular expressions.
#include "core/classad/characters.hpp"
#include "core/classad/functions.hpp"
#include "core/classad/pattern.hpp"
#include "core/text/strings.hpp"

namespace gangway::classad {
namespace {

// The first argument, with the options at `optionsIndex` if the call has them.
std::optional<Pattern> patternOf(const Arguments& arguments, std::size_t optionsIndex) {
  const auto* options = arguments.string(optionsIndex);
  if (arguments.string(0) == nullptr || (options == nullptr && optionsIndex < arguments.size()))
    return std::nullopt;
  return Pattern::compile(*arguments.string(0), options != nullptr ? std::string_view(*options) : "",
                          arguments.evaluator);
}

Value regexp(const Arguments& arguments) {
  const auto pattern = patternOf(arguments, 2);
  if (!pattern || arguments.string(1) == nullptr) return ErrorValue{};
  return !pattern->find(*arguments.string(1), 0, arguments.evaluator).empty();
}

Value regexpMember(const Arguments& arguments) {
  const auto pattern = patternOf(arguments, 2);
  if (!pattern || arguments[1].as<List>() == nullptr) return ErrorValue{};
  Value result = false;
  for (const Value& item : **arguments[1].as<List>()) {
    if (item.isUndefined()) {
      result = Value();
    } else if (item.as<std::string>() == nullptr) {
      return ErrorValue{};
    } else if (!pattern->find(*item.as<std::string>(), 0, arguments.evaluator).empty()) {
      return true;
    }
  }
  return result;
}

Value stringListRegexpMember(const Arguments& arguments) {
  const auto pattern = patternOf(arguments, 3);
  const auto items = stringList(arguments, 1, 2);
  if (!pattern || !items) return ErrorValue{};
  for (const std::string& item : *items) {
    if (!pattern->find(item, 0, arguments.evaluator).empty()) return true;
  }
  return items->empty() ? Value() : Value(false);
}

// `replacement`, with \0 to \9 standing for the groups. Nothing if it names a group that the match lacks.
std::optional<std::string> filled(std::string_view replacement, const std::vector<std::string_view>& groups,
                                  Evaluator& evaluator) {
  evaluator.spendOnBytes(replacement.size());
  std::string result;
  for (std::size_t at = 0; at < replacement.size(); ++at) {
    if (replacement[at] != '\\' || at + 1 == replacement.size() || !isDigit(replacement[at + 1])) {
      result += replacement[at];
      continue;
    }
    const auto group = static_cast<std::size_t>(replacement[++at] - '0');
    if (group >= groups.size()) return std::nullopt;
    evaluator.spendOnBytes(groups[group].size());
    result += groups[group];
  }
  return result;
}

// The option f keeps the text around the matches, and g goes on after the first.
Value substitute(const Arguments& arguments, std::string options) {
  const auto pattern = patternOf(arguments, 3);
  if (!pattern || arguments.string(1) == nullptr || arguments.string(2) == nullptr) return ErrorValue{};
  if (arguments.size() == 4) options += lowerCase(*arguments.string(3));
  const bool full = options.find('f') != std::string::npos;
  const bool global = options.find('g') != std::string::npos;
  const std::string_view subject = *arguments.string(1);
  std::string result;
  std::size_t copied = 0;
  for (std::size_t start = 0; start <= subject.size();) {
    const auto groups = pattern->find(subject, start, arguments.evaluator);
    if (groups.empty()) break;
    const auto replacement = filled(*arguments.string(2), groups, arguments.evaluator);
    if (!replacement) return ErrorValue{};
    const std::size_t begin = std::max(static_cast<std::size_t>(groups[0].data() - subject.data()), copied);
    if (full) result += subject.substr(copied, begin - copied);
    result += *replacement;
    copied = std::min(begin + groups[0].size(), subject.size());
    start = groups[0].empty() ? copied + 1 : copied;
    if (!global) break;
  }
  if (full) result += subject.substr(copied);
  return result;
}

constexpr Function patternTable[] = {
    {"regexp", 2, 3, regexp, Function::strict},
    {"regexpMember", 2, 3, regexpMember, Function::strict},
    {"stringList_regexpMember", 2, 4, stringListRegexpMember},
    {"regexps", 3, 4, [](const Arguments& arguments) { return substitute(arguments, ""); }, Function::strict},
    {"replace", 3, 4, [](const Arguments& arguments) { return substitute(arguments, "f"); },
     Function::strict},
    {"replaceAll", 3, 4, [](const Arguments& arguments) { return substitute(arguments, "fg"); },
     Function::strict},
};

}  // namespace

std::span<const Function> patternFunctions() {
  return patternTable;
}

}  // namespace gangway::classad
