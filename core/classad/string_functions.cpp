// Functions that make, cut and compare strings.
#include <algorithm>
#include <cstring>
#include <map>

#include "core/classad/characters.hpp"
#include "core/classad/format.hpp"
#include "core/classad/functions.hpp"
#include "core/classad/operators.hpp"
#include "core/classad/times.hpp"
#include "core/classad/unparse.hpp"
#include "core/classad/words.hpp"
#include "core/text/strings.hpp"

namespace gangway::classad {
namespace {

Value concatenate(const Arguments& arguments) {
  std::string result;
  for (const Value& value : arguments.values) {
    const auto text = toString(value);
    if (!text) return value;
    result += *text;
  }
  return result;
}

Value joinValues(const Arguments& arguments) {
  const bool onlyList = arguments.size() == 1 && arguments[0].as<List>() != nullptr;
  const std::string separator = onlyList ? "" : toString(arguments[0]).value_or("");
  std::span<const Value> items = std::span(arguments.values).subspan(1);
  if (const auto* list = arguments.values.back().as<List>(); list != nullptr && arguments.size() <= 2)
    items = **list;
  if (arguments[0].isError()) return ErrorValue{};
  std::vector<std::string> texts;
  for (const Value& item : items) {
    if (item.isError()) return ErrorValue{};
    arguments.evaluator.spendOnBytes(separator.size());
    if (auto text = toString(item)) texts.push_back(std::move(*text));
  }
  return texts.empty() && (!items.empty() || arguments[0].isUndefined()) ? Value()
                                                                         : Value(join(texts, separator));
}

Value substr(const Arguments& arguments) {
  const auto* text = arguments.string(0);
  const auto* start = arguments[1].as<std::int64_t>();
  if (text == nullptr || start == nullptr ||
      (arguments.size() == 3 && arguments[2].as<std::int64_t>() == nullptr))
    return ErrorValue{};
  return std::string(
      substring(*text, *start, arguments.size() == 3 ? *arguments[2].integer() : std::ssize(*text)));
}

int sign(int order) {
  return std::clamp(order, -1, 1);
}

int compareVersions(const Value& a, const Value& b) {
  return strverscmp(toString(a)->c_str(), toString(b)->c_str());
}

Value versioncmp(const Arguments& arguments) {
  return arguments.anyError() ? ErrorValue{} : Value(compareVersions(arguments[0], arguments[1]));
}

template <Op op>
Value versionIs(const Arguments& arguments) {
  return applyBinary(op, versioncmp(arguments), 0);
}

Value versionInRange(const Arguments& arguments) {
  if (arguments[1].isUndefined() || arguments[2].isUndefined()) return {};
  if (arguments.anyError() || arguments[0].isUndefined()) return ErrorValue{};
  return compareVersions(arguments[1], arguments[0]) <= 0 && compareVersions(arguments[0], arguments[2]) <= 0;
}

// Blanks run together, but two of any other delimiter have an empty string between them.
Value splitString(const Arguments& arguments) {
  const auto* text = arguments.string(0);
  if (text == nullptr || (arguments.size() == 2 && arguments.string(1) == nullptr)) return ErrorValue{};
  const std::string_view delimiters = arguments.size() == 2 ? std::string_view(*arguments.string(1)) : ", \t";
  arguments.evaluator.spend(text->size() * (delimiters.size() / 256 + 1));
  std::vector<Value> pieces;
  char previous = 0;
  for (std::size_t at = 0; at < text->size();) {
    if (const std::size_t end = std::min(text->find_first_of(delimiters, at), text->size()); end > at) {
      pieces.emplace_back(text->substr(at, end - at));
      at = end;
      previous = 0;
    } else if (const char delimiter = (*text)[at++]; !isSpace(delimiter)) {
      if (delimiter == previous) pieces.emplace_back("");
      previous = delimiter;
    }
  }
  return Value::list(std::move(pieces));
}

// Without an @, a user's name is the first part and a slot's name the second.
template <bool bareIsFirst>
Value splitAt(const Arguments& arguments) {
  const auto* text = arguments.string(0);
  if (text == nullptr) return ErrorValue{};
  const std::size_t at = text->find('@');
  if (at != std::string::npos) return Value::list({text->substr(0, at), text->substr(at + 1)});
  return bareIsFirst ? Value::list({*text, ""}) : Value::list({"", *text});
}

// Later entries replace earlier ones. `error` if one is not NAME=value.
Value environmentOf(const std::vector<std::string>& entries) {
  std::map<std::string, std::string> byName;
  for (const std::string& entry : entries) {
    const std::size_t equals = entry.find('=');
    if (equals == 0 || equals == std::string::npos) return ErrorValue{};
    byName[entry.substr(0, equals)] = entry;
  }
  std::vector<std::string> words;
  words.reserve(byName.size());
  for (auto& [name, entry] : byName) words.push_back(std::move(entry));
  return joinWords(words);
}

Value envV1ToV2(const Arguments& arguments) {
  if (arguments.string(0) == nullptr) return ErrorValue{};
  arguments.evaluator.spend(arguments.string(0)->size());
  return environmentOf(split(*arguments.string(0), ";\n"));
}

Value mergeEnvironment(const Arguments& arguments) {
  std::vector<std::string> entries;
  for (const Value& value : arguments.values) {
    if (value.isUndefined()) continue;
    const auto* text = value.as<std::string>();
    if (text == nullptr) return ErrorValue{};
    arguments.evaluator.spend(text->size());
    try {
      for (std::string& entry : splitWords(*text)) entries.push_back(std::move(entry));
    } catch (const Error&) {
      return ErrorValue{};
    }
  }
  return environmentOf(entries);
}

Value strcmp(const Arguments& arguments) {
  return arguments.anyError() ? ErrorValue{}
                              : Value(sign(toString(arguments[0])->compare(*toString(arguments[1]))));
}

Value stricmp(const Arguments& arguments) {
  return arguments.anyError()
             ? ErrorValue{}
             : Value(sign(compareIgnoringCase(*toString(arguments[0]), *toString(arguments[1]))));
}

constexpr Function stringTable[] = {
    {"string", 1, 1, concatenate},
    {"strcat", 0, anyNumber, concatenate},
    {"join", 1, anyNumber, joinValues},
    {"substr", 2, 3, substr, Function::needsDefined},
    {"toUpper", 1, 1, [](const Arguments& arguments) { return Value(upperCase(*toString(arguments[0]))); },
     Function::strict},
    {"toLower", 1, 1, [](const Arguments& arguments) { return Value(lowerCase(*toString(arguments[0]))); },
     Function::strict},
    {"strcmp", 2, 2, strcmp, Function::needsDefined},
    {"stricmp", 2, 2, stricmp, Function::needsDefined},
    {"versioncmp", 2, 2, versioncmp, Function::needsDefined},
    {"versionGT", 2, 2, versionIs<Op::greater>, Function::needsDefined},
    {"versionGE", 2, 2, versionIs<Op::greaterOrEqual>, Function::needsDefined},
    {"versionLT", 2, 2, versionIs<Op::less>, Function::needsDefined},
    {"versionLE", 2, 2, versionIs<Op::lessOrEqual>, Function::needsDefined},
    {"versionEQ", 2, 2, versionIs<Op::equal>, Function::needsDefined},
    {"version_in_range", 3, 3, versionInRange},
    {"split", 1, 2, splitString},
    {"splitUserName", 1, 1, splitAt<true>},
    {"splitSlotName", 1, 1, splitAt<false>},
    {"envV1ToV2", 1, 1, envV1ToV2, Function::strict},
    {"mergeEnvironment", 0, anyNumber, mergeEnvironment},
};

}  // namespace

std::optional<std::string> toString(const Value& value) {
  if (value.isUndefined() || value.isError()) return std::nullopt;
  if (const auto* text = value.as<std::string>()) return *text;
  if (const auto* moment = value.as<AbsoluteTime>()) return timeText(*moment);
  if (const auto* span = value.as<RelativeTime>()) return timeText(*span);
  return unparse(value, Style::converted);
}

std::span<const Function> stringFunctions() {
  return stringTable;
}

}  // namespace gangway::classad
