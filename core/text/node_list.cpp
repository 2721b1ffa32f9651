#include "core/text/node_list.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "core/text/error.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

constexpr std::string_view digits = "0123456789";
constexpr std::size_t maxDigits = 9;
constexpr std::size_t maxNameLength = 255;

[[noreturn]] void refuse(std::string_view list, std::string_view cause) {
  throw Error(
      fmt::format("\"{:.80}\" is not a node list: {}; write one such as node[01-08,12],login", list, cause));
}

void checkCount(std::size_t count, std::string_view list) {
  if (count > maxNodeListNames) refuse(list, fmt::format("it has more than {} names", maxNodeListNames));
}

// "01-03,7" gives 01, 02, 03 and 7.
std::vector<std::string> expandNumbers(std::string_view ranges, std::string_view list) {
  const auto value = [list](std::string_view text) {
    if (text.empty() || text.size() > maxDigits || text.find_first_not_of(digits) != std::string_view::npos) {
      refuse(list, fmt::format("\"{:.20}\" is not a number of up to {} digits", text, maxDigits));
    }
    return static_cast<std::size_t>(*parseInteger(text));
  };
  std::vector<std::string> numbers;
  for (const std::string_view range : split(ranges, ",")) {
    const auto dash = range.find('-');
    const auto low = trim(range.substr(0, dash));
    const auto first = value(low);
    const auto last = dash == std::string_view::npos ? first : value(trim(range.substr(dash + 1)));
    if (last < first) refuse(list, fmt::format("{} counts down", trim(range)));
    checkCount(numbers.size() + last - first + 1, list);
    for (auto number = first; number <= last; ++number) {
      numbers.push_back(fmt::format("{:0{}}", number, low.size()));
    }
  }
  if (numbers.empty()) refuse(list, "its brackets are empty");
  return numbers;
}

// A name cut around its last number.
struct Numbered {
  std::string_view prefix;
  std::string_view number;
  std::string_view suffix;
  std::int64_t value = -1;

  explicit Numbered(std::string_view name) : prefix(name) {
    const auto last = name.find_last_of(digits);
    if (last == std::string_view::npos) return;
    const auto first = name.find_last_not_of(digits, last) + 1;
    if (last + 1 - first > maxDigits) return;
    prefix = name.substr(0, first);
    number = name.substr(first, last + 1 - first);
    suffix = name.substr(last + 1);
    value = *parseInteger(number);
  }

  bool isLike(const Numbered& other) const {
    return value >= 0 && other.value >= 0 && prefix == other.prefix && suffix == other.suffix;
  }
  auto order() const { return std::tuple(prefix, suffix, number.size(), value); }
};

std::string foldNumbers(const std::vector<Numbered>& alike) {
  std::vector<std::string> ranges;
  for (std::size_t first = 0, last = 0; first < alike.size(); first = ++last) {
    // A range pads its numbers to the width of its first.
    const auto follows = [&](const Numbered& next) {
      return next.value == alike[last].value + 1 &&
             (next.number.size() == alike[first].number.size() || next.number.front() != '0');
    };
    while (last + 1 < alike.size() && follows(alike[last + 1])) ++last;
    ranges.push_back(first == last ? std::string(alike[first].number)
                                   : fmt::format("{}-{}", alike[first].number, alike[last].number));
  }
  return join(ranges, ",");
}

}  // namespace

std::vector<std::string> expandNodeList(std::string_view list) {
  constexpr std::string_view separators = ", \t\r\n";
  std::vector<std::string> names;
  for (auto at = list.find_first_not_of(separators); at < list.size();
       at = list.find_first_not_of(separators, at)) {
    std::vector<std::string> stems{""};
    while (at < list.size() && separators.find(list[at]) == std::string_view::npos) {
      if (list[at] == ']') refuse(list, "a ] has no [");
      const bool bracket = list[at] == '[';
      const auto end = bracket ? list.find(']', at) : list.find_first_of("[], \t\r\n", at);
      if (bracket && end == std::string_view::npos) refuse(list, "a [ has no ]");
      const auto endings = bracket ? expandNumbers(list.substr(at + 1, end - at - 1), list)
                                   : std::vector{std::string(list.substr(at, end - at))};
      checkCount(names.size() + stems.size() * endings.size(), list);
      if (stems.back().size() + endings.back().size() > maxNameLength) {
        refuse(list, fmt::format("a name is longer than {} characters", maxNameLength));
      }
      std::vector<std::string> longer;
      longer.reserve(stems.size() * endings.size());
      for (const auto& stem : stems) {
        for (const auto& ending : endings) longer.push_back(stem + ending);
      }
      stems = std::move(longer);
      at = bracket ? end + 1 : end;
    }
    names.insert(names.end(), stems.begin(), stems.end());
  }
  return names;
}

bool nodeNameLess(std::string_view a, std::string_view b) {
  return Numbered(a).order() < Numbered(b).order();
}

std::string foldNodeList(std::vector<std::string> names) {
  std::vector<Numbered> sorted(names.begin(), names.end());
  const auto order = [](const Numbered& name) { return name.order(); };
  if (!std::ranges::is_sorted(sorted, {}, order)) std::ranges::sort(sorted, {}, order);
  sorted.erase(std::ranges::unique(sorted, {}, order).begin(), sorted.end());
  std::vector<std::string> pieces;
  for (auto first = sorted.begin(); first != sorted.end();) {
    const auto last =
        std::find_if(first + 1, sorted.end(), [&](const Numbered& name) { return !first->isLike(name); });
    pieces.push_back(last - first == 1
                         ? fmt::format("{}{}{}", first->prefix, first->number, first->suffix)
                         : fmt::format("{}[{}]{}", first->prefix, foldNumbers({first, last}), first->suffix));
    first = last;
  }
  return join(pieces, ",");
}

}  // namespace gangway
