#include "core/classad/walk.hpp"

#include "core/classad/ad.hpp"
#include "core/classad/budget.hpp"

namespace gangway::classad {

void walk(const Expr& expr, const std::function<void(const Node&)>& visit) {
  const Node& node = expr.node();
  if (Budget::isExceeded()) return;
  // Visitors fold a name's letter case and look it up.
  Budget::spend(std::holds_alternative<Name>(node.data) ? 2 * std::size_t{node.weight} : 1);
  visit(node);
  if (const auto* value = std::get_if<Value>(&node.data)) {
    if (const auto* ad = value->as<NestedAd>()) {
      for (const Attribute& attribute : (*ad)->attributes()) walk(attribute.expr, visit);
    }
  } else if (const auto* selection = std::get_if<Selection>(&node.data)) {
    walk(selection->base, visit);
  } else if (const auto* operation = std::get_if<Operation>(&node.data)) {
    for (const Expr& operand : operation->operands) walk(operand, visit);
  } else if (const auto* call = std::get_if<Call>(&node.data)) {
    for (const Expr& argument : call->arguments) walk(argument, visit);
  }
}

}  // namespace gangway::classad
