#include "core/classad/expr.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include "core/classad/ad.hpp"
#include "core/classad/functions.hpp"
#include "core/classad/node.hpp"
#include "core/classad/unparse.hpp"
#include "core/classad/walk.hpp"
#include "core/classad/wrong_calls.hpp"
#include "core/text/strings.hpp"

namespace gangway::classad {
namespace {

struct Measure {
  std::size_t weight = 1;
  std::uint32_t depth = 1;

  void addText(const std::string& text) { weight += text.size() / bytesPerStep; }
  void addChild(std::size_t childWeight, std::uint32_t childDepth) {
    weight += childWeight;
    depth = std::max(depth, childDepth + 1);
  }
  void addChild(const Expr& child) { addChild(child.node().weight, child.node().depth); }
};

Measure measure(const Value& value) {
  Measure result;
  if (const auto* text = value.as<std::string>()) {
    result.addText(*text);
  } else if (const auto* list = value.as<List>()) {
    for (const Value& item : **list) {
      const Measure inner = measure(item);
      result.addChild(inner.weight, inner.depth);
    }
  } else if (const auto* ad = value.as<NestedAd>()) {
    for (const Attribute& attribute : (*ad)->attributes()) {
      result.addText(attribute.name);
      result.addChild(attribute.expr);
    }
  }
  return result;
}

Measure measure(const Node::Data& data) {
  if (const auto* value = std::get_if<Value>(&data)) return measure(*value);
  Measure result;
  if (const auto* name = std::get_if<Name>(&data)) {
    result.addText(name->text);
  } else if (const auto* selection = std::get_if<Selection>(&data)) {
    result.addText(selection->name);
    result.addChild(selection->base);
  } else if (const auto* operation = std::get_if<Operation>(&data)) {
    for (const Expr& operand : operation->operands) result.addChild(operand);
  } else {
    const auto& call = std::get<Call>(data);
    result.addText(call.name);
    for (const Expr& argument : call.arguments) result.addChild(argument);
  }
  return result;
}

void collectClauses(const Expr& expr, std::vector<Expr>& clauses) {
  const auto* operation = std::get_if<Operation>(&expr.node().data);
  if (operation != nullptr && (operation->op == Op::logicalAnd || operation->op == Op::parentheses)) {
    for (const Expr& operand : operation->operands) collectClauses(operand, clauses);
  } else {
    clauses.push_back(expr);
  }
}

}  // namespace

Node::Node(Data content) : data(std::move(content)) {
  const Measure size = measure(data);
  weight = static_cast<std::uint32_t>(
      std::min<std::size_t>(size.weight, std::numeric_limits<std::uint32_t>::max()));
  depth = size.depth;
}

Expr makeExpr(Node::Data data) {
  return Expr(std::make_shared<const Node>(std::move(data)));
}

Node::Data listOf(std::vector<Expr> items) {
  std::vector<Value> values;
  for (const Expr& item : items) {
    const Value* value = item.literal();
    // A nested ad must be evaluated, to learn the scope that it lies in.
    if (value == nullptr || value->as<NestedAd>() != nullptr) return Operation{Op::list, std::move(items)};
    values.push_back(*value);
  }
  return Value::list(std::move(values));
}

Expr::Expr(Value literal) : node_(std::make_shared<const Node>(std::move(literal))) {}

std::string Expr::text() const {
  return unparse(*this, Style::exact);
}

std::string Expr::oldText() const {
  return unparse(*this, Style::old);
}

const Value* Expr::literal() const {
  return std::get_if<Value>(&node_->data);
}

std::vector<Reference> Expr::references() const {
  std::vector<Reference> found;
  std::set<std::pair<Scope, std::string>> seen;
  walk(*this, [&](const Node& node) {
    const auto* name = std::get_if<Name>(&node.data);
    if (name != nullptr && seen.emplace(name->scope, lowerCase(name->text)).second) {
      found.push_back({name->scope, name->text});
    }
  });
  return found;
}

bool Expr::isVolatile() const {
  bool found = false;
  walk(*this, [&](const Node& node) {
    if (const auto* name = std::get_if<Name>(&node.data)) {
      // A whole ad, as in TARGET[name], reads attributes that references() cannot list.
      found = found || equalIgnoringCase(name->text, "CurrentTime") || namesAnAd(*name);
    } else if (const auto* call = std::get_if<Call>(&node.data)) {
      found = found || (call->function != nullptr && (call->function->traits & Function::changes) != 0);
    }
  });
  return found;
}

std::vector<Expr> Expr::clauses() const {
  std::vector<Expr> result;
  collectClauses(*this, result);
  return result;
}

std::vector<std::string> wrongCalls(const Expr& expr) {
  constexpr std::size_t most = 3;
  std::vector<std::string> problems;
  walk(expr, [&](const Node& node) {
    const auto* call = std::get_if<Call>(&node.data);
    if (call == nullptr || problems.size() == most) return;
    if (call->function == nullptr) {
      const std::string name = call->name.substr(0, 100);
      const auto closest = closestWord(name, functionNames());
      problems.push_back("there is no function " + stringLiteral(name) +
                         (closest ? "; did you mean \"" + *closest + "\"?" : ""));
    } else if (call->arguments.size() < call->function->fewest ||
               call->arguments.size() > call->function->most) {
      problems.push_back(call->name + "() cannot take " + counted(std::ssize(call->arguments), "argument"));
    }
  });
  return problems;
}

bool namesAnAd(const Name& name) {
  if (name.scope != Scope::either) return false;
  for (const std::string_view word : {"my", "target", "self", "parent", "root", "toplevel"}) {
    if (equalIgnoringCase(name.text, word)) return true;
  }
  return false;
}

}  // namespace gangway::classad
