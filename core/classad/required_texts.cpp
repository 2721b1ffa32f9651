#include "core/classad/required_texts.hpp"

#include <algorithm>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "core/classad/budget.hpp"
#include "core/classad/inputs.hpp"
#include "core/classad/node.hpp"
#include "core/text/strings.hpp"

namespace gangway::classad {
namespace {

class RequiredTextSearch {
 public:
  using Texts = std::optional<std::set<std::string>>;

  RequiredTextSearch(const Ad& my, std::span<const std::string_view> attributes)
      : my_(my), attributes_(attributes) {}

  Texts of(const Expr& expr, std::size_t depth) {
    // References may be circular, or double at each level.
    constexpr std::size_t mostDepth = 32;
    constexpr std::size_t mostTerms = 1000;
    if (depth > mostDepth || ++terms_ > mostTerms) return std::nullopt;
    Budget::spend(1);
    const Node::Data& data = expr.node().data;
    if (const auto* name = std::get_if<Name>(&data)) {
      const Expr* own = name->scope == Scope::target ? nullptr : my_.find(name->text);
      return own == nullptr ? std::nullopt : of(*own, depth + 1);
    }
    if (const auto* call = std::get_if<Call>(&data)) return ofCall(*call);
    const auto* operation = std::get_if<Operation>(&data);
    return operation == nullptr ? std::nullopt : ofOperation(*operation, depth + 1);
  }

 private:
  Texts ofOperation(const Operation& operation, std::size_t depth) {
    const std::vector<Expr>& operands = operation.operands;
    Texts found;
    if (operation.op == Op::logicalAnd || operation.op == Op::parentheses) {
      for (const Expr& operand : operands) {
        Texts texts = of(operand, depth);
        if (texts && (!found || texts->size() < found->size())) found = std::move(texts);
      }
    } else if (operation.op == Op::logicalOr) {
      found.emplace();
      for (const Expr& operand : operands) {
        Texts texts = of(operand, depth);
        if (!texts) return std::nullopt;
        found->merge(*texts);
      }
    } else if (operation.op == Op::equal || operation.op == Op::identical) {
      const std::size_t side = isAttribute(operands[0]) ? 0 : 1;
      const auto text = isAttribute(operands[side]) ? settled(operands[1 - side]).string() : std::nullopt;
      if (text) found.emplace().insert(lowerCase(*text));
    }
    return found;
  }

  Texts ofCall(const Call& call) const {
    const auto is = [&call](std::string_view name) { return equalIgnoringCase(call.name, name); };
    const bool ofList = is("member") || is("identicalMember");
    if (!(ofList || is("stringListMember") || is("stringListIMember")) || call.arguments.size() != 2 ||
        !isAttribute(call.arguments[0]))
      return std::nullopt;
    const Value items = settled(call.arguments[1]);
    std::set<std::string> texts;
    if (const auto* list = items.as<List>(); list != nullptr && ofList) {
      for (const Value& item : **list) {
        const auto* text = item.as<std::string>();
        if (text == nullptr) return std::nullopt;
        texts.insert(lowerCase(*text));
      }
    } else if (const auto* text = items.as<std::string>(); text != nullptr && !ofList) {
      for (const std::string& item : split(*text, ", ")) texts.insert(lowerCase(trim(item)));
    } else {
      return std::nullopt;
    }
    return texts;
  }

  bool isAttribute(const Expr& expr) const {
    const auto* name = std::get_if<Name>(&expr.node().data);
    if (name == nullptr || name->scope == Scope::my) return false;
    const auto isIt = [name](std::string_view attribute) { return equalIgnoringCase(attribute, name->text); };
    return std::ranges::any_of(attributes_, isIt) &&
           (name->scope == Scope::target || my_.find(name->text) == nullptr);
  }

  // Undefined if it depends on the target or on the time.
  Value settled(const Expr& expr) const {
    return expr.literal() != nullptr || isSettledBy(my_, expr) ? my_.evaluate(expr) : Value();
  }

  const Ad& my_;
  std::span<const std::string_view> attributes_;
  std::size_t terms_ = 0;
};

}  // namespace

std::optional<std::set<std::string>> requiredTexts(const Expr& expr, const Ad& my,
                                                   std::initializer_list<std::string_view> attributes) {
  return RequiredTextSearch(my, attributes).of(expr, 0);
}

}  // namespace gangway::classad
