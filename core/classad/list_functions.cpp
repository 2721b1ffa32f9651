// Functions over lists, and over string lists such as "a, b, c".
#include <algorithm>
#include <set>

#include "core/classad/functions.hpp"
#include "core/classad/operators.hpp"
#include "core/text/strings.hpp"

namespace gangway::classad {
namespace {

enum class Summary { sum, average, minimum, maximum };

Value size(const Arguments& arguments) {
  if (const auto* text = arguments.string(0)) return text->size();
  if (const auto* list = arguments[0].as<List>()) return (*list)->size();
  if (const auto* ad = arguments[0].as<NestedAd>()) return (*ad)->attributes().size();
  return ErrorValue{};
}

// Comparing one value with each item of a list may read all of the value each time.
Value compared(const Arguments& arguments, Op op, const Value& item, const Value& value) {
  if (const auto* text = value.as<std::string>()) arguments.evaluator.spendOnBytes(text->size());
  return applyBinary(op, item, value);
}

template <Op op>
Value member(const Arguments& arguments) {
  const Value& wanted = arguments[0];
  if (arguments[1].isUndefined() || (op == Op::equal && wanted.isUndefined())) return {};
  const auto* list = arguments[1].as<List>();
  if (list == nullptr || wanted.as<List>() != nullptr || wanted.as<NestedAd>() != nullptr)
    return ErrorValue{};
  if (op == Op::equal && wanted.isError()) return ErrorValue{};
  return std::any_of((*list)->begin(), (*list)->end(),
                     [&](const Value& item) { return compared(arguments, op, item, wanted).isTrue(); });
}

std::optional<Op> comparison(const std::string& name) {
  if (name == "is" || name == "isnt") return name == "is" ? Op::identical : Op::notIdentical;
  for (const Op op : {Op::less, Op::lessOrEqual, Op::equal, Op::notEqual, Op::greater, Op::greaterOrEqual,
                      Op::identical, Op::notIdentical}) {
    if (name == symbol(op)) return op;
  }
  return std::nullopt;
}

template <bool all>
Value compareEach(const Arguments& arguments) {
  if (arguments[0].isUndefined()) return {};
  const auto op = arguments.string(0) != nullptr ? comparison(*arguments.string(0)) : std::nullopt;
  if (!op) return ErrorValue{};
  if (arguments[1].isUndefined()) return {};
  if (arguments[1].as<List>() == nullptr) return ErrorValue{};
  for (const Value& item : **arguments[1].as<List>()) {
    const Value result = compared(arguments, *op, item, arguments[2]);
    if (result.isError()) return ErrorValue{};
    if (result.isTrue() != all) return !all;
  }
  return all;
}

// Undefined items are passed over. The result is real if any item is.
Value summarize(Summary summary, const std::vector<Value>& items) {
  const bool adds = summary == Summary::sum || summary == Summary::average;
  Value result;
  std::int64_t count = 0;
  bool anyReal = false;
  for (const Value& item : items) {
    if (item.isUndefined()) continue;
    if (!item.number()) return ErrorValue{};
    anyReal = anyReal || item.as<double>() != nullptr;
    if (count++ > 0 && adds) {
      result = applyBinary(Op::add, result, item);
    } else if (count == 1 ||
               applyBinary(summary == Summary::minimum ? Op::less : Op::greater, item, result).isTrue()) {
      result = item;
    }
  }
  if (count == 0) return adds ? Value(0) : Value();
  if (summary == Summary::average) return applyBinary(Op::divide, result, static_cast<double>(count));
  if (result.isError() || count == 1) return result;
  return anyReal ? Value(*result.number()) : Value(*result.integer());
}

template <Summary summary>
Value ofList(const Arguments& arguments) {
  return arguments[0].as<List>() != nullptr ? summarize(summary, **arguments[0].as<List>()) : ErrorValue{};
}

template <Summary summary>
Value ofStringList(const Arguments& arguments) {
  const auto texts = stringList(arguments, 0, 1);
  if (!texts) return ErrorValue{};
  if (texts->empty()) return summary == Summary::sum || summary == Summary::average ? Value(0.0) : Value();
  std::vector<Value> numbers;
  for (const std::string& text : *texts) {
    const auto whole = parseInteger(text);
    const auto real = toReal(text);
    if (!real) return ErrorValue{};
    numbers.push_back(whole ? Value(*whole) : Value(*real));
  }
  const Value result = summarize(summary, numbers);
  // Even the average of integers is an integer, as in HTCondor.
  const bool allWhole =
      std::ranges::all_of(numbers, [](const Value& number) { return number.as<double>() == nullptr; });
  return allWhole ? Value(*result.integer()) : result;
}

Value stringListSize(const Arguments& arguments) {
  const auto texts = stringList(arguments, 0, 1);
  return texts ? Value(texts->size()) : ErrorValue{};
}

// The items of argument `index`, which counts as empty if it is undefined.
std::optional<std::set<std::string>> itemSet(const Arguments& arguments, std::size_t index,
                                             bool ignoringCase) {
  if (arguments[index].isUndefined()) return std::set<std::string>();
  const auto texts = stringList(arguments, index, 2);
  if (!texts) return std::nullopt;
  std::set<std::string> items;
  for (const std::string& text : *texts) items.insert(ignoringCase ? lowerCase(text) : text);
  return items;
}

template <bool ignoringCase>
Value stringListMember(const Arguments& arguments) {
  const auto items = itemSet(arguments, 1, ignoringCase);
  const auto* wanted = arguments.string(0);
  if (!items || (wanted == nullptr && !arguments[0].isUndefined())) return ErrorValue{};
  if (wanted == nullptr) return arguments[1].isUndefined() ? Value() : Value(false);
  return items->contains(ignoringCase ? lowerCase(*wanted) : *wanted);
}

template <bool ignoringCase>
Value subsetMatch(const Arguments& arguments) {
  const auto part = itemSet(arguments, 0, ignoringCase);
  const auto whole = itemSet(arguments, 1, ignoringCase);
  if (!part || !whole) return ErrorValue{};
  if (arguments[0].isUndefined() && arguments[1].isUndefined()) return {};
  return std::includes(whole->begin(), whole->end(), part->begin(), part->end());
}

Value intersect(const Arguments& arguments) {
  const auto first = itemSet(arguments, 0, false);
  const auto second = itemSet(arguments, 1, false);
  if (!first || !second) return ErrorValue{};
  return std::any_of(first->begin(), first->end(),
                     [&](const std::string& item) { return second->contains(item); });
}

constexpr Function listTable[] = {
    {"size", 1, 1, size, Function::strict},
    {"member", 2, 2, member<Op::equal>},
    {"identicalMember", 2, 2, member<Op::identical>},
    {"anyCompare", 3, 3, compareEach<false>},
    {"allCompare", 3, 3, compareEach<true>},
    {"sum", 1, 1, ofList<Summary::sum>, Function::strict},
    {"avg", 1, 1, ofList<Summary::average>, Function::strict},
    {"min", 1, 1, ofList<Summary::minimum>, Function::strict},
    {"max", 1, 1, ofList<Summary::maximum>, Function::strict},
    {"stringListSize", 1, 2, stringListSize},
    {"stringListSum", 1, 2, ofStringList<Summary::sum>},
    {"stringListAvg", 1, 2, ofStringList<Summary::average>},
    {"stringListMin", 1, 2, ofStringList<Summary::minimum>},
    {"stringListMax", 1, 2, ofStringList<Summary::maximum>},
    {"stringListMember", 2, 3, stringListMember<false>},
    {"stringListIMember", 2, 3, stringListMember<true>},
    {"stringListSubsetMatch", 2, 3, subsetMatch<false>},
    {"stringListISubsetMatch", 2, 3, subsetMatch<true>},
    {"stringListsIntersect", 2, 3, intersect, Function::strict},
};

}  // namespace

std::optional<std::vector<std::string>> stringList(const Arguments& arguments, std::size_t index,
                                                   std::size_t delimitersIndex) {
  const auto* text = arguments.string(index);
  const auto* given = arguments.string(delimitersIndex);
  if (text == nullptr || (given == nullptr && delimitersIndex < arguments.size())) return std::nullopt;
  const std::string_view delimiters = given != nullptr ? std::string_view(*given) : ", ";
  arguments.evaluator.spend(text->size() * (delimiters.size() / 256 + 1));
  std::vector<std::string> items;
  for (const std::string& item : split(*text, delimiters)) {
    if (!trim(item).empty()) items.emplace_back(trim(item));
  }
  return items;
}

std::span<const Function> listFunctions() {
  return listTable;
}

}  // namespace gangway::classad
