#include "core/submit/job.hpp"

#include <fmt/core.h>

#include "core/classad/unparse.hpp"
#include "core/classad/wrong_calls.hpp"
#include "core/text/strings.hpp"

namespace gangway::submit {

void Setting::fail(std::string_view cause) const {
  throw PlacedError(place(), cause);
}

void Setting::failExpecting(std::string_view what) const {
  fail(fmt::format("{} must be {}, not {}", name(), what, shown(text)));
}

bool Setting::boolean() const {
  for (const std::string_view word : {"true", "t", "yes", "y"}) {
    if (equalIgnoringCase(text, word)) return true;
  }
  for (const std::string_view word : {"false", "f", "no", "n"}) {
    if (equalIgnoringCase(text, word)) return false;
  }
  const classad::Value value = classad::Ad().evaluate(expression());
  if (!value.number()) failExpecting("true or false");
  return value.isTrue();
}

std::int64_t Setting::integer(std::int64_t lowest, std::int64_t highest) const {
  classad::Value value;
  try {
    value = classad::Ad().evaluate(classad::Expr::parse(text));
  } catch (const classad::SyntaxError&) {
    value = classad::ErrorValue{};
  }
  const auto number = value.integer();
  const bool whole = number && value.as<bool>() == nullptr && static_cast<double>(*number) == value.number();
  if (!whole || *number < lowest || *number > highest)
    failExpecting(fmt::format("a whole number from {} to {}", lowest, highest));
  return *number;
}

classad::Expr Setting::expression() const {
  try {
    classad::Expr expr = classad::Expr::parse(text, classad::Syntax::old);
    if (warnings_ != nullptr) {
      for (const std::string& problem : classad::wrongCalls(expr)) warnings_->add(place(), problem);
    }
    return expr;
  } catch (const classad::SyntaxError& error) {
    const bool isCustom = name().starts_with("MY.");
    const std::string label = isCustom ? "+" + name().substr(3) : name();
    const bool likeText = isCustom && text.find_first_of("\"(=") == std::string::npos;
    const std::string cause = likeText ? "put text in double quotes" : error.what();
    if (text == macro_->definition->text) {
      throw PlacedError(place().narrowed(error.offset, 1),
                        fmt::format("{} is not a valid expression: {}", label, cause));
    }
    fail(fmt::format("{} becomes {}, which is not a valid expression: {}", label, shown(text), cause));
  }
}

std::string_view Setting::unquoted() const {
  const std::string_view view = text;
  return view.size() >= 2 && view.front() == '"' && view.back() == '"' ? view.substr(1, view.size() - 2)
                                                                       : view;
}

std::optional<Setting> Job::get(Macro& macro) {
  std::string text = macros.value(macro);
  if (text.empty()) return std::nullopt;
  return Setting(macro, std::move(text), written != nullptr ? &warnings : nullptr);
}

std::optional<Setting> Job::get(std::string_view command) {
  Macro* macro = macros.command(command);
  return macro == nullptr ? std::nullopt : get(*macro);
}

Setting Job::require(std::string_view command, std::string_view remedy) {
  if (auto setting = get(command)) return std::move(*setting);
  if (const Macro* empty = macros.find(command)) {
    throw PlacedError(empty->definition->place, fmt::format("{} is empty; {}", command, remedy));
  }
  for (const Macro& macro : macros.all()) {
    if (!macro.definition || macro.definition->builtIn || macro.term != nullptr ||
        !closestWord(lowerCase(macro.name), {std::string(command)}))
      continue;
    Place place = macro.definition->place;
    place.column = 0;
    place.length = macro.name.size();
    throw PlacedError(place,
                      fmt::format("unknown command {}; did you mean \"{}\"?", shown(macro.name), command));
  }
  throw PlacedError(statement,
                    fmt::format("there is no {} before this queue statement; {}", command, remedy));
}

bool Job::flag(std::string_view command, bool otherwise) {
  const auto setting = get(command);
  return setting ? setting->boolean() : otherwise;
}

Macro* Job::custom(std::string_view attribute) {
  return customNames.contains(attribute) ? macros.find("MY." + std::string(attribute)) : nullptr;
}

void Job::setString(std::string_view attribute, std::string_view text) {
  setText(attribute, classad::stringLiteral(text));
}

void Job::setText(std::string_view attribute, std::string expression) {
  if (customNames.empty() || !customNames.contains(attribute)) force(attribute, std::move(expression));
}

void Job::force(std::string_view attribute, std::string expression) {
  if (written != nullptr) written->emplace_back(attribute);
  rows.set(attribute, row, std::move(expression));
}

void Job::setEnvironment(std::string words) {
  if (written != nullptr) written->emplace_back();
  rows.setEnvironment(row, std::move(words));
}

}  // namespace gangway::submit
