#include "core/classad/unparse.hpp"

#include <fmt/core.h>

#include <cmath>

#include "core/classad/ad.hpp"
#include "core/classad/budget.hpp"
#include "core/classad/characters.hpp"
#include "core/classad/node.hpp"
#include "core/classad/times.hpp"

namespace gangway::classad {
namespace {

void appendQuoted(std::string& out, std::string_view text, char quote) {
  static constexpr std::string_view escaped = "\a\b\f\n\r\t\v\\";
  static constexpr std::string_view letters = "abfnrtv\\";
  out += quote;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    const auto byte = static_cast<unsigned char>(c);
    if (c == quote) {
      (out += '\\') += c;
    } else if (byte >= 0x20 && byte < 0x7F && c != '\\') {
      out += c;
    } else if (const std::size_t index = escaped.find(c); index != std::string_view::npos) {
      (out += '\\') += letters[index];
    } else if (const std::size_t length = utf8Length(text.substr(at)); length > 1) {
      out += text.substr(at, length);
      at += length - 1;
    } else {
      out += fmt::format("\\{:03o}", byte);
    }
  }
  out += quote;
}

class Writer {
 public:
  explicit Writer(Style style) : style_(style) {}

  std::string take() {
    WorkMeter::add(out_.size() / 4);
    return std::move(out_);
  }

  void write(const Value& value) {
    if (const auto* text = value.as<std::string>()) {
      writeString(*text);
    } else if (const auto* whole = value.as<std::int64_t>()) {
      out_ += std::to_string(*whole);
    } else if (const auto* boolean = value.as<bool>()) {
      out_ += *boolean ? "true" : "false";
    } else if (const auto* real = value.as<double>()) {
      writeReal(*real);
    } else if (const auto* list = value.as<List>()) {
      writeAll("{ ", **list, ",", " }");
    } else if (const auto* ad = value.as<NestedAd>()) {
      writeAll("[ ", (*ad)->attributes(), "; ", " ]");
    } else if (const auto* moment = value.as<AbsoluteTime>()) {
      out_ += "absTime(\"" + timeText(*moment) + "\")";
    } else if (const auto* span = value.as<RelativeTime>()) {
      out_ += "relTime(\"" + timeText(*span) + "\")";
    } else {
      out_ += value.isError() ? "error" : "undefined";
    }
  }

  void write(const Expr& expr) {
    std::visit([this](const auto& content) { this->write(content); }, expr.node().data);
  }

 private:
  void write(const Attribute& attribute) {
    writeName(attribute.name);
    out_ += " = ";
    write(attribute.expr);
  }

  void write(const Name& name) {
    if (name.scope != Scope::either) out_ += name.scope == Scope::my ? "MY." : "TARGET.";
    writeName(name.text);
  }

  void write(const Selection& selection) {
    write(selection.base);
    // A dot right after a digit would read as a decimal point. An infinity is written as a call.
    const Value* literal = selection.base.literal();
    out_ += literal != nullptr && literal->number() && out_.back() != ')' ? " ." : ".";
    writeName(selection.name);
  }

  void write(const Call& call) {
    writeName(call.name);
    writeAll("(", call.arguments, ",", ")");
  }

  void write(const Operation& operation) {
    const std::vector<Expr>& operands = operation.operands;
    if (operation.op == Op::list) {
      writeAll("{ ", operands, ",", " }");
    } else if (operation.op == Op::parentheses) {
      writeAll("(", operands, "", ")");
    } else if (operation.op == Op::subscript) {
      writeAll("", operands, "[", "]");
    } else if (operation.op == Op::conditional) {
      write(operands[0]);
      out_ += " ? ";
      write(operands[1]);
      out_ += " : ";
      write(operands[2]);
    } else if (operands.size() == 1) {
      writeAll(symbol(operation.op), operands, "", "");
    } else {
      writeAll("", operands, fmt::format(" {} ", symbol(operation.op)), "");
    }
  }

  template <class Item>
  void writeAll(std::string_view open, const std::vector<Item>& items, std::string_view between,
                std::string_view close) {
    out_ += open;
    for (const Item& item : items) {
      if (&item != items.data()) out_ += between;
      write(item);
    }
    out_ += close;
  }

  void writeName(const std::string& name) {
    if (isAttributeName(name)) {
      out_ += name;
    } else {
      appendQuoted(out_, name, '\'');
    }
  }

  void writeString(const std::string& text) {
    if (style_ != Style::old) return appendQuoted(out_, text, '"');
    out_ += '"';
    for (const char c : text) {
      if (c == '"' || c == '\n') out_ += '\\';
      out_ += c == '\n' ? 'n' : c;
    }
    out_ += '"';
  }

  void writeReal(double real) {
    if (std::isnan(real)) {
      out_ += "real(\"NaN\")";
    } else if (std::isinf(real)) {
      out_ += real > 0 ? "real(\"INF\")" : "real(\"-INF\")";
    } else if (style_ == Style::converted && real != 0) {
      out_ += fmt::format("{:.15E}", real);
    } else {
      const std::string digits =
          style_ == Style::old ? fmt::format("{:.16G}", real) : fmt::format("{}", real);
      out_ += digits;
      if (digits.find_first_of(".eE") == std::string::npos) out_ += ".0";
    }
  }

  Style style_;
  std::string out_;
};

}  // namespace

std::string_view symbol(Op op) {
  switch (op) {
    case Op::logicalOr:
      return "||";
    case Op::logicalAnd:
      return "&&";
    case Op::orElse:
      return "?:";
    case Op::bitOr:
      return "|";
    case Op::bitXor:
      return "^";
    case Op::bitAnd:
      return "&";
    case Op::equal:
      return "==";
    case Op::notEqual:
      return "!=";
    case Op::identical:
      return "=?=";
    case Op::notIdentical:
      return "=!=";
    case Op::less:
      return "<";
    case Op::lessOrEqual:
      return "<=";
    case Op::greater:
      return ">";
    case Op::greaterOrEqual:
      return ">=";
    case Op::shiftLeft:
      return "<<";
    case Op::shiftRight:
      return ">>";
    case Op::shiftRightUnsigned:
      return ">>>";
    case Op::add:
    case Op::plus:
      return "+";
    case Op::subtract:
    case Op::negate:
      return "-";
    case Op::multiply:
      return "*";
    case Op::divide:
      return "/";
    case Op::modulo:
      return "%";
    case Op::logicalNot:
      return "!";
    case Op::bitNot:
      return "~";
    default:
      return "";
  }
}

std::string unparse(const Expr& expr, Style style) {
  Writer writer(style);
  writer.write(expr);
  return writer.take();
}

std::string unparse(const Value& value, Style style) {
  Writer writer(style);
  writer.write(value);
  return writer.take();
}

std::string stringLiteral(std::string_view text) {
  std::string out;
  out.reserve(text.size() + 2);
  appendQuoted(out, text, '"');
  return out;
}

}  // namespace gangway::classad
