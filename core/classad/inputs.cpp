#include "core/classad/inputs.hpp"

#include <optional>
#include <set>
#include <string>

#include "core/classad/functions.hpp"
#include "core/classad/walk.hpp"

namespace gangway::classad {
namespace {

// Each costs an evaluation and a parse. An expression with more is taken to read everything.
constexpr int maxEvalsResolved = 8;

bool isCallOf(const Node& node, std::string_view function) {
  const auto* call = std::get_if<Call>(&node.data);
  return call != nullptr && call->function != nullptr && call->function->name == function &&
         !call->arguments.empty();
}

// Whether the node looks names up inside an ad that is a value. What a nested ad lacks is sought in the ads
// around it, so even [a = 1].b reads an attribute of the job.
bool looksIntoAnAd(const Node& node) {
  if (const auto* name = std::get_if<Name>(&node.data)) return namesAnAd(*name);
  if (const auto* operation = std::get_if<Operation>(&node.data)) {
    if (operation->op != Op::subscript) return false;
    const Node& base = operation->operands[0].node();
    const Value* list = operation->operands[0].literal();
    const Value* index = operation->operands[1].literal();
    const bool ofList = (list != nullptr && list->as<List>() != nullptr) || isCallOf(base, "split");
    return !ofList && (index == nullptr || index->as<std::string>() != nullptr);
  }
  return std::holds_alternative<Selection>(node.data) || isCallOf(node, "evalInEachContext") ||
         isCallOf(node, "countMatches");
}

// Nothing where eval() gives `error` without reading anything.
std::optional<Expr> evalText(const Value& argument) {
  try {
    const auto text = toString(argument);
    return text ? std::optional(Expr::parse(*text)) : std::nullopt;
  } catch (const SyntaxError&) {
    return std::nullopt;
  }
}

}  // namespace

bool isSettledBy(const Ad& my, const Expr& expr) {
  std::set<const Expr*> seen;
  for (std::vector<const Expr*> pending{&expr}; !pending.empty();) {
    const Expr& next = *pending.back();
    pending.pop_back();
    bool open = next.isVolatile();
    walk(next, [&](const Node& node) { open = open || looksIntoAnAd(node); });
    if (open) return false;
    for (const Reference& reference : next.references()) {
      const Expr* found = reference.scope == Scope::target ? nullptr : my.find(reference.name);
      if (found == nullptr && reference.scope != Scope::my) return false;
      if (found != nullptr && seen.insert(found).second) pending.push_back(found);
    }
  }
  return true;
}

ExprInputs inputsOf(const Expr& expr, const Ad& my) {
  ExprInputs inputs;
  int evals = 0;
  for (std::vector<Expr> pending{expr}; !pending.empty();) {
    const Expr next = std::move(pending.back());
    pending.pop_back();
    for (Reference& reference : next.references()) inputs.references.push_back(std::move(reference));
    walk(next, [&](const Node& node) {
      inputs.unbounded = inputs.unbounded || looksIntoAnAd(node);
      if (inputs.unbounded || !isCallOf(node, "eval")) return;
      const Expr& argument = std::get<Call>(node.data).arguments.front();
      inputs.unbounded = ++evals > maxEvalsResolved || !isSettledBy(my, argument);
      if (inputs.unbounded) return;
      if (auto text = evalText(my.evaluate(argument))) pending.push_back(std::move(*text));
    });
  }
  return inputs;
}

}  // namespace gangway::classad
