#include "launcher/slurm/format.hpp"

#include <fmt/chrono.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <ctime>
#include <optional>
#include <utility>

#include "core/text/strings.hpp"
#include "launcher/display/terminal.hpp"

namespace gangway::slurm {
namespace {

constexpr std::size_t widestColumn = 10'000;
constexpr std::size_t widthOfNamed = 20;

// Takes digits off the start of `text`.
std::optional<std::size_t> takeWidth(std::string_view& text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const auto width = parseInteger(text.substr(0, digits));
  text.remove_prefix(digits);
  return width ? std::optional(std::min(static_cast<std::size_t>(*width), widestColumn)) : std::nullopt;
}

bool takeMark(std::string_view& text, char mark) {
  if (!text.starts_with(mark)) return false;
  text.remove_prefix(1);
  return true;
}

std::size_t fieldLettered(char letter, const std::vector<FieldName>& fields, const Option& option) {
  const auto found = std::ranges::find(fields, letter, &FieldName::letter);
  if (letter == 0 || found == fields.end()) {
    std::string known;
    for (const FieldName& field : fields) known.append(field.letter != 0 ? 1 : 0, field.letter);
    option.refuse(fmt::format("there is no field {}; the letters are {}", letter == 0 ? '%' : letter, known));
  }
  return static_cast<std::size_t>(found - fields.begin());
}

}  // namespace

Format::Format(const Option& option, std::vector<FieldName> fields) : fields_(std::move(fields)) {
  option.name == "Format" ? readNames(option) : readLetters(option);
}

void Format::readLetters(const Option& option) {
  std::string_view text = option.value;
  if (text == "%all") {
    for (std::size_t field = 0; field < fields_.size(); ++field)
      columns_.push_back({.field = field, .suffix = field + 1 < fields_.size() ? "|" : ""});
    return;
  }
  while (!text.empty()) {
    if (!takeMark(text, '%') || text.starts_with('%')) {
      (columns_.empty() ? prefix_ : columns_.back().suffix) += text.front();
      text.remove_prefix(1);
      continue;
    }
    Column column;
    takeMark(text, '-');
    column.right = takeMark(text, '.');
    column.fitted = takeMark(text, '#');
    column.width = takeWidth(text).value_or(0);
    column.field = fieldLettered(text.empty() ? '\0' : text.front(), fields_, option);
    text.remove_prefix(1);
    columns_.push_back(std::move(column));
  }
}

void Format::readNames(const Option& option) {
  for (const std::string& item : split(option.value, ",")) {
    const std::size_t colon = item.find(':');
    const std::string name = item.substr(0, colon);
    const auto found = std::ranges::find_if(
        fields_, [&](const FieldName& field) { return equalIgnoringCase(field.name, name); });
    if (found == fields_.end()) {
      std::vector<std::string> known;
      known.reserve(fields_.size());
      for (const FieldName& field : fields_) known.emplace_back(field.name);
      option.refuse(fmt::format("there is no field \"{}\"; the fields are {}", name, join(known, ", ")));
    }
    Column column{.field = static_cast<std::size_t>(found - fields_.begin()), .width = widthOfNamed};
    if (colon != std::string::npos) {
      std::string_view rest = std::string_view(item).substr(colon + 1);
      column.right = takeMark(rest, '.');
      column.width = takeWidth(rest).value_or(0);
      column.suffix = rest;
    }
    columns_.push_back(std::move(column));
  }
}

std::vector<std::size_t> Format::fields() const {
  std::vector<std::size_t> shown;
  shown.reserve(columns_.size());
  for (const Column& column : columns_) shown.push_back(column.field);
  return shown;
}

void Format::fit(const std::function<std::string(std::size_t)>& text) {
  for (Column& column : columns_) {
    if (column.fitted)
      column.width =
          std::max({column.width, text(column.field).size(), std::strlen(fields_[column.field].header)});
  }
}

std::string Format::header() const {
  return line([&](std::size_t field) { return fields_[field].header; });
}

std::string Format::line(const std::function<std::string(std::size_t)>& text) const {
  std::string line = prefix_;
  for (const Column& column : columns_) {
    const std::string cell = printable(text(column.field));
    line += column.width == 0 ? cell
            : column.right    ? fmt::format("{0:>{1}.{1}}", cell, column.width)
                              : fmt::format("{0:<{1}.{1}}", cell, column.width);
    line += column.suffix;
  }
  return line;
}

std::vector<SortKey> sortKeysOf(const Option& sort, const std::vector<FieldName>& fields) {
  std::vector<SortKey> keys;
  bool descending = false;
  for (const char c : sort.value) {
    if (c == '+' || c == '-' || c == ',' || c == '#') {
      descending = c == '-';
    } else {
      keys.push_back({fieldLettered(c, fields, sort), std::exchange(descending, false)});
    }
  }
  return keys;
}

bool comesBefore(const std::vector<SortKey>& keys, const std::function<std::string(std::size_t)>& a,
                 const std::function<std::string(std::size_t)>& b) {
  // A clock with more fields is the longer time.
  const auto fieldsOf = [](const std::string& text) {
    const bool isClock = text.find_first_not_of("0123456789:-") == std::string::npos;
    return isClock ? split(text, ":-").size() : std::size_t{5};
  };
  for (const auto& [field, descending] : keys) {
    const std::string first = a(field);
    const std::string second = b(field);
    const int order = fieldsOf(first) != fieldsOf(second) ? (fieldsOf(first) < fieldsOf(second) ? -1 : 1)
                                                          : ::strverscmp(first.c_str(), second.c_str());
    if (order != 0) return (order < 0) != descending;
  }
  return false;
}

std::string dateLine() {
  return fmt::format("{:%a %b %e %H:%M:%S %Y}", fmt::localtime(std::time(nullptr)));
}

}  // namespace gangway::slurm
