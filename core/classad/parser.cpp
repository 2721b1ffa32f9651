// Expr::parse, by precedence climbing.
#include <fmt/core.h>

#include <array>
#include <utility>

#include "core/classad/ad.hpp"
#include "core/classad/budget.hpp"
#include "core/classad/characters.hpp"
#include "core/classad/functions.hpp"
#include "core/classad/lexer.hpp"
#include "core/classad/node.hpp"
#include "core/classad/operators.hpp"
#include "core/text/strings.hpp"

namespace gangway::classad {
namespace {

struct Infix {
  Op op;
  int precedence;
};

constexpr std::array<Infix, 21> infixes{{
    {Op::logicalOr, 1},
    {Op::logicalAnd, 2},
    {Op::bitOr, 3},
    {Op::bitXor, 4},
    {Op::bitAnd, 5},
    {Op::equal, 6},
    {Op::notEqual, 6},
    {Op::identical, 6},
    {Op::notIdentical, 6},
    {Op::less, 7},
    {Op::lessOrEqual, 7},
    {Op::greater, 7},
    {Op::greaterOrEqual, 7},
    {Op::shiftLeft, 8},
    {Op::shiftRight, 8},
    {Op::shiftRightUnsigned, 8},
    {Op::add, 9},
    {Op::subtract, 9},
    {Op::multiply, 10},
    {Op::divide, 10},
    {Op::modulo, 10},
}};

class Parser {
 public:
  Parser(std::string_view text, Syntax syntax) : lexer_(text, syntax), token_(lexer_.next()) {}

  Expr whole() {
    Expr expr = expression();
    if (token_.is("=")) fail("= does not compare; write ==");
    if (token_.kind != Token::Kind::end) expected("an operator");
    return expr;
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const { throw SyntaxError(cause, token_.offset); }

  [[noreturn]] void expected(std::string_view what) const {
    if (token_.kind == Token::Kind::end) fail(fmt::format("expected {}, but the expression ends here", what));
    const bool showable = token_.text.size() <= 40 && isUtf8(token_.text);
    fail(fmt::format("expected {} before {}", what, showable ? token_.text : "this"));
  }

  [[noreturn]] void tooDeep() const {
    fail(fmt::format("the expression is nested more than {} deep; split it into several attributes",
                     maxExpressionDepth));
  }

  Token take() { return std::exchange(token_, lexer_.next()); }

  bool accept(std::string_view symbol) {
    if (!token_.is(symbol)) return false;
    take();
    return true;
  }

  void require(std::string_view symbol) {
    if (!accept(symbol)) expected(symbol);
  }

  std::string name() {
    if (token_.kind != Token::Kind::name) expected("an attribute name");
    return *take().value.string();
  }

  Expr make(Node::Data data) {
    if (++terms_ > maxExpressionTerms)
      fail(fmt::format("the expression has more than {} terms", maxExpressionTerms));
    Expr expr = makeExpr(std::move(data));
    if (expr.node().depth > maxExpressionDepth) tooDeep();
    return expr;
  }

  Expr expression() {
    if (++nesting_ > maxExpressionDepth) tooDeep();
    Expr expr = binary(1);
    if (accept("?")) {
      if (accept(":")) {
        expr = make(Operation{
            Op::orElse,
            {make(Operation{Op::parentheses, {expr}}), make(Operation{Op::parentheses, {expression()}})}});
      } else {
        Expr chosen = expression();
        require(":");
        expr = make(Operation{Op::conditional, {expr, std::move(chosen), expression()}});
      }
    }
    --nesting_;
    return expr;
  }

  const Infix* infix() const {
    if (token_.kind != Token::Kind::symbol) return nullptr;
    for (const Infix& candidate : infixes) {
      if (token_.text == symbol(candidate.op)) return &candidate;
    }
    return nullptr;
  }

  Expr binary(int lowest) {
    Expr left = unary();
    for (const Infix* found = infix(); found != nullptr && found->precedence >= lowest; found = infix()) {
      Operation operation{found->op, {left}};
      const bool chains = found->op == Op::logicalAnd || found->op == Op::logicalOr;
      do {
        take();
        operation.operands.push_back(binary(found->precedence + 1));
      } while (chains && infix() == found);
      left = make(std::move(operation));
    }
    return left;
  }

  Expr unary() {
    for (const Op op : {Op::negate, Op::plus, Op::logicalNot, Op::bitNot}) {
      if (!accept(symbol(op))) continue;
      if (++nesting_ > maxExpressionDepth) tooDeep();
      Expr operand = unary();
      --nesting_;
      const Value* literal = operand.literal();
      if (op == Op::negate && literal != nullptr && literal->number() && literal->as<bool>() == nullptr) {
        return make(applyUnary(op, *literal));
      }
      return make(Operation{op, {std::move(operand)}});
    }
    Expr left = postfix();
    while (accept("?:")) {
      if (++nesting_ > maxExpressionDepth) tooDeep();
      left = make(Operation{Op::orElse, {left, unary()}});
      --nesting_;
    }
    return left;
  }

  Expr postfix() {
    Expr base = primary();
    while (true) {
      if (accept(".")) {
        base = select(base, name());
      } else if (accept("[")) {
        base = make(Operation{Op::subscript, {base, expression()}});
        require("]");
      } else {
        return base;
      }
    }
  }

  Expr select(const Expr& base, std::string member) {
    if (const auto* prefix = std::get_if<Name>(&base.node().data);
        prefix != nullptr && prefix->scope == Scope::either) {
      const bool my = equalIgnoringCase(prefix->text, "my");
      if (my || equalIgnoringCase(prefix->text, "target")) {
        const std::uint32_t hash = nameHash(member);
        return make(Name{std::move(member), hash, my ? Scope::my : Scope::target});
      }
    }
    return make(Selection{base, std::move(member)});
  }

  Expr primary() {
    if (token_.kind == Token::Kind::literal) return literal();
    if (token_.kind == Token::Kind::name) {
      std::string word = name();
      const std::uint32_t hash = nameHash(word);
      if (!accept("(")) return make(Name{std::move(word), hash});
      const Function* function = findFunction(word);
      return make(Call{std::move(word), function, sequence(")")});
    }
    if (accept("(")) {
      Expr inner = expression();
      if (token_.is("=")) fail("= does not compare; write ==");
      require(")");
      return make(Operation{Op::parentheses, {std::move(inner)}});
    }
    if (accept("{")) return make(listOf(sequence("}")));
    if (accept("[")) return record();
    if (accept(".")) return make(Selection{make(Name{"root", nameHash("root")}), name()});
    expected("a value");
  }

  Expr literal() {
    Value value = take().value;
    if (value.as<std::string>() == nullptr || token_.value.as<std::string>() == nullptr)
      return make(std::move(value));
    // Adjacent strings are one, as in C.
    std::string joined = *value.string();
    while (token_.kind == Token::Kind::literal && token_.value.as<std::string>() != nullptr) {
      joined += *take().value.string();
    }
    return make(Value(std::move(joined)));
  }

  std::vector<Expr> sequence(std::string_view close) {
    std::vector<Expr> items;
    while (!accept(close)) {
      items.push_back(expression());
      if (!token_.is(close) && !accept(",")) expected(fmt::format("a comma or {}", close));
    }
    return items;
  }

  Expr record() {
    auto ad = std::make_shared<Ad>();
    for (std::size_t count = 0; !accept("]");) {
      if (accept(";")) continue;
      if (++count > maxAttributes) fail(fmt::format("an ad has at most {} attributes", maxAttributes));
      const std::string attribute = name();
      require("=");
      ad->set(attribute, expression());
      if (!token_.is("]") && !token_.is(";")) expected("; or ]");
    }
    return make(Value(NestedAd(std::move(ad))));
  }

  Lexer lexer_;
  Token token_;
  std::size_t nesting_ = 0;
  std::size_t terms_ = 0;
};

// Most of what is parsed is a column's plain string or small integer.
std::optional<Value> plainLiteral(std::string_view text) {
  if (text.size() >= 2 && text.front() == '"' && text.find('"', 1) == text.size() - 1 &&
      text.find('\\') == std::string_view::npos) {
    return std::string(text.substr(1, text.size() - 2));
  }
  if (!text.empty() && isDigit(text.front())) {
    if (const auto number = parseInteger(text)) return *number;
  }
  return std::nullopt;
}

}  // namespace

Expr Expr::parse(std::string_view text, Syntax syntax) {
  if (text.size() > maxExpressionBytes) {
    throw SyntaxError(fmt::format("the expression is longer than {} MiB", maxExpressionBytes >> 20U), 0);
  }
  WorkMeter::add(4 + text.size() / bytesPerStep);
  if (auto value = plainLiteral(text)) return Expr(std::move(*value));
  WorkMeter::add(2 * text.size());
  return Parser(text, syntax).whole();
}

}  // namespace gangway::classad
