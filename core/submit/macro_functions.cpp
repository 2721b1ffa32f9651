#include "core/submit/macro_functions.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/classad/format.hpp"
#include "core/classad/inputs.hpp"
#include "core/os/system.hpp"
#include "core/submit/host.hpp"
#include "core/submit/macros.hpp"
#include "core/text/strings.hpp"

namespace gangway::submit {
namespace {

using classad::Value;
using Views = std::vector<std::string_view>;

// Between the commas that are outside brackets and quotes.
Views commaSeparated(std::string_view text) {
  Views words;
  int depth = 0;
  bool quoted = false;
  std::size_t start = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"') quoted = !quoted;
    if (quoted) continue;
    if (text[at] == '(' || text[at] == '{') ++depth;
    if (text[at] == ')' || text[at] == '}') --depth;
    if (text[at] == ',' && depth == 0) {
      words.push_back(trim(text.substr(start, at - start)));
      start = at + 1;
    }
  }
  words.push_back(trim(text.substr(start)));
  return words;
}

// Undefined if `text` is not an expression. Names in it are macros.
Value evaluated(const std::string& text, Macros& macros) {
  try {
    const auto expr = classad::Expr::parse(text, classad::Syntax::old);
    classad::Ad scope;
    if (expr.literal() == nullptr) {
      macros.varied = macros.varied || expr.isVolatile();
      for (const classad::Reference& reference : classad::inputsOf(expr, {}).references) {
        if (macros.find(reference.name) == nullptr) continue;
        scope.set(reference.name,
                  classad::Expr::parse(macros.valueOrSelf(reference.name), classad::Syntax::old));
      }
    }
    return scope.evaluate(expr);
  } catch (const classad::SyntaxError&) {
    return {};
  }
}

Value numberIn(std::string_view argument, Macros& macros) {
  const std::string text = macros.valueOrSelf(argument);
  Value value = evaluated(text, macros);
  if (!value.integer())
    throw Error(shown(text) + " is not a number; give a number, arithmetic, or a macro that holds one");
  return value;
}

std::int64_t integerIn(std::string_view argument, Macros& macros) {
  return *numberIn(argument, macros).integer();
}

// What follows the first argument, commas and all.
std::string_view formatIn(std::string_view arguments, std::string_view otherwise) {
  const Views words = commaSeparated(arguments);
  return words.size() < 2
             ? otherwise
             : trim(arguments.substr(static_cast<std::size_t>(words[1].data() - arguments.data())));
}

std::string fromEnvironment(std::string_view arguments, Macros& macros) {
  const std::size_t colon = arguments.find(':');
  return environmentVariable(macros.options(), trim(arguments.substr(0, colon)))
      .value_or(std::string(colon == std::string::npos ? "UNDEFINED" : arguments.substr(colon + 1)));
}

std::string integer(std::string_view arguments, Macros& macros) {
  return classad::formatted(formatIn(arguments, "%d"), integerIn(commaSeparated(arguments)[0], macros));
}

std::string real(std::string_view arguments, Macros& macros) {
  return classad::formatted(formatIn(arguments, "%.16G"),
                            *numberIn(commaSeparated(arguments)[0], macros).number());
}

std::string string(std::string_view arguments, Macros& macros) {
  const std::string text = macros.valueOrSelf(commaSeparated(arguments)[0]);
  return classad::formatted(formatIn(arguments, "%s"), evaluated(text, macros).string().value_or(text));
}

std::string eval(std::string_view arguments, Macros& macros) {
  const std::string text = macros.valueOrSelf(trim(arguments));
  const Value value = evaluated(text, macros);
  return value.isUndefined() ? text : classad::formatted("%v", value);
}

// The choices themselves, or one macro that lists them.
std::vector<std::string> choicesIn(std::span<const std::string_view> words, Macros& macros) {
  if (words.size() != 1) return {words.begin(), words.end()};
  const std::string list = macros.valueOrSelf(words[0]);
  const Views listed = commaSeparated(list);
  return {listed.begin(), listed.end()};
}

std::string choice(std::string_view arguments, Macros& macros) {
  const Views words = commaSeparated(arguments);
  const std::int64_t index = integerIn(words[0], macros);
  const auto choices = choicesIn(std::span(words).subspan(1), macros);
  if (index < 0 || index >= std::ssize(choices)) {
    throw Error(fmt::format("$CHOICE has {}, counted from 0, and none at {}; add one, or queue fewer jobs",
                            counted(std::ssize(choices), "choice"), index));
  }
  return choices[static_cast<std::size_t>(index)];
}

std::string randomChoice(std::string_view arguments, Macros& macros) {
  const auto choices = choicesIn(commaSeparated(arguments), macros);
  macros.varied = true;
  return choices[randomNumber() % choices.size()];
}

std::string randomInteger(std::string_view arguments, Macros& macros) {
  const Views words = commaSeparated(arguments);
  const std::string usage =
      "$RANDOM_INTEGER takes a minimum, a maximum that is no smaller, and perhaps a positive step";
  if (words.size() < 2 || words.size() > 3) throw Error(usage);
  const std::int64_t low = integerIn(words[0], macros);
  const std::int64_t high = integerIn(words[1], macros);
  const std::int64_t step = words.size() == 3 ? integerIn(words[2], macros) : 1;
  if (high < low || step < 1) throw Error(usage);
  macros.varied = true;
  const auto bits = [](std::int64_t value) { return static_cast<std::uint64_t>(value); };
  const std::uint64_t count = (bits(high) - bits(low)) / bits(step) + 1;
  const std::uint64_t pick = count == 0 ? randomNumber() : randomNumber() % count;
  return std::to_string(static_cast<std::int64_t>(bits(low) + pick * bits(step)));
}

std::string substring(std::string_view arguments, Macros& macros) {
  const Views words = commaSeparated(arguments);
  if (words.size() < 2 || words.size() > 3)
    throw Error("$SUBSTR takes a macro's name, a start, and perhaps a length");
  const std::string text = macros.find(words[0]) != nullptr ? macros.valueOrSelf(words[0]) : "";
  const std::int64_t start = integerIn(words[1], macros);
  return std::string(
      classad::substring(text, start, words.size() == 3 ? integerIn(words[2], macros) : std::ssize(text)));
}

// The last `count` folders of `directory`, which ends in a slash or is empty.
std::string_view lastFolders(std::string_view directory, std::ptrdiff_t count) {
  std::size_t start = directory.size();
  for (; count > 0 && start > 1; --count) start = directory.rfind('/', start - 2) + 1;
  return directory.substr(start);
}

std::string pathParts(std::string_view letters, std::string_view argument, Macros& macros) {
  const std::string modifiers = lowerCase(letters);
  const auto has = [&](char letter) { return modifiers.find(letter) != std::string::npos; };
  std::string path = macros.valueOrSelf(trim(argument));
  if (path.size() >= 2 && path.front() == '"' && path.back() == '"') path = path.substr(1, path.size() - 2);
  if (has('u')) std::replace(path.begin(), path.end(), '\\', '/');
  if (has('f')) {
    std::string base = macros.options().directory;
    const Macro* initial = macros.command("initialdir");
    if (initial != nullptr && !initial->expanding) base = pathFrom(base, macros.valueOrSelf(initial->name));
    path = pathFrom(base, path);
  }
  const std::string_view directory = std::string_view(path).substr(0, path.rfind('/') + 1);
  const std::string_view file = std::string_view(path).substr(directory.size());
  const std::size_t dot = file.rfind('.') == 0 ? file.size() : std::min(file.rfind('.'), file.size());
  std::string result;
  if (has('d')) {
    result = lastFolders(directory, std::count(modifiers.begin(), modifiers.end(), 'd'));
  } else if (has('p')) {
    result = directory;
  }
  if (has('b') && !has('n') && !has('x') && result.ends_with('/')) result.pop_back();
  if (has('n')) result += file.substr(0, dot);
  if (has('x')) result += file.substr(has('b') && !has('n') ? std::min(dot + 1, file.size()) : dot);
  if (modifiers.find_first_of("pdnx") == std::string::npos) result = path;
  if (has('w')) std::replace(result.begin(), result.end(), '/', '\\');
  if (!has('q')) return result;
  return fmt::format("{0}{1}{0}", has('a') ? '\'' : '"', result);
}

std::string baseName(std::string_view arguments, Macros& macros) {
  const Views words = commaSeparated(arguments);
  std::string name = pathParts("nx", words[0], macros);
  if (words.size() > 1 && name.ends_with(words[1])) name.resize(name.size() - words[1].size());
  return name;
}

std::string directoryName(std::string_view arguments, Macros& macros) {
  return pathParts("p", arguments, macros);
}

struct MacroFunction {
  std::string_view name;
  std::string (*apply)(std::string_view arguments, Macros& macros);
};

constexpr MacroFunction functions[] = {
    {"ENV", fromEnvironment},
    {"INT", integer},
    {"REAL", real},
    {"STRING", string},
    {"EVAL", eval},
    {"CHOICE", choice},
    {"RANDOM_CHOICE", randomChoice},
    {"RANDOM_INTEGER", randomInteger},
    {"SUBSTR", substring},
    {"BASENAME", baseName},
    {"DIRNAME", directoryName},
};

const MacroFunction* findFunction(std::string_view name) {
  for (const MacroFunction& function : functions) {
    if (equalIgnoringCase(function.name, name)) return &function;
  }
  return nullptr;
}

}  // namespace

bool isMacroFunction(std::string_view name) {
  return findFunction(name) != nullptr ||
         (name.starts_with('F') && name.find_first_not_of("fpduwnxbqaFPDUWNXBQA") == std::string::npos);
}

std::string applyMacroFunction(std::string_view name, std::string_view arguments, Macros& macros) {
  const MacroFunction* function = findFunction(name);
  return function != nullptr ? function->apply(arguments, macros)
                             : pathParts(name.substr(1), arguments, macros);
}

}  // namespace gangway::submit
