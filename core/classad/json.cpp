#include "core/classad/json.hpp"

#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "core/classad/characters.hpp"
#include "core/classad/node.hpp"
#include "core/classad/unparse.hpp"

namespace gangway::classad {
namespace {

using nlohmann::json;

constexpr std::string_view opening = "/Expr(";
constexpr std::string_view closing = ")/";

bool holdsExpression(std::string_view text) {
  return text.starts_with(opening) && text.ends_with(closing);
}

json wrapped(const std::string& text) {
  return std::string(opening).append(text).append(closing);
}

json valueToJson(const Value& value) {
  if (const auto* text = value.as<std::string>(); text != nullptr && isUtf8(*text) && !holdsExpression(*text))
    return *text;
  if (const auto* whole = value.as<std::int64_t>()) return *whole;
  if (const auto* boolean = value.as<bool>()) return *boolean;
  if (const auto* real = value.as<double>(); real != nullptr && std::isfinite(*real)) return *real;
  if (value.isUndefined()) return nullptr;
  if (const auto* list = value.as<List>()) {
    json items = json::array();
    for (const Value& item : **list) items.push_back(valueToJson(item));
    return items;
  }
  if (const auto* ad = value.as<NestedAd>()) {
    const std::vector<Attribute> attributes = (*ad)->attributes();
    if (std::all_of(attributes.begin(), attributes.end(),
                    [](const Attribute& one) { return isUtf8(one.name); })) {
      return toJson(**ad);
    }
  }
  return wrapped(value.text());
}

Ad readAd(const json& object, std::size_t depth);

Expr read(const json& value, std::size_t depth) {
  if (depth > maxExpressionDepth) throw Error("the value is nested too deeply");
  if (value.is_string()) {
    const std::string_view text = value.get_ref<const std::string&>();
    if (!holdsExpression(text)) return Expr(std::string(text));
    return Expr::parse(text.substr(opening.size(), text.size() - opening.size() - closing.size()));
  }
  if (value.is_boolean()) return Expr(value.get<bool>());
  const bool huge =
      value.is_number_unsigned() && value.get<std::uint64_t>() > std::numeric_limits<std::int64_t>::max();
  if (value.is_number_float() || huge) return Expr(value.get<double>());
  if (value.is_number()) return Expr(value.get<std::int64_t>());
  if (value.is_array()) {
    std::vector<Expr> items;
    for (const json& item : value) items.push_back(read(item, depth + 1));
    return makeExpr(listOf(std::move(items)));
  }
  if (value.is_object()) return Expr(NestedAd(std::make_shared<const Ad>(readAd(value, depth))));
  return Expr(Value());
}

// What is accepted here is stored and sent as text, so that text must be within the parser's limits.
Expr readWithinLimits(const json& value) {
  Expr expr = read(value, 1);
  const bool small = expr.node().depth == 1 && expr.node().weight < maxExpressionBytes / bytesPerStep / 8;
  return small ? expr : Expr::parse(expr.text());
}

Ad readAd(const json& object, std::size_t depth) {
  if (!object.is_object()) throw Error("an ad must be a JSON object");
  if (object.size() > maxAttributes)
    throw Error("an ad has at most " + std::to_string(maxAttributes) + " attributes");
  Ad ad;
  for (const auto& [name, value] : object.get_ref<const json::object_t&>()) {
    if (depth > 0) {
      ad.set(name, read(value, depth + 1));
      continue;
    }
    try {
      ad.set(name, readWithinLimits(value));
    } catch (const Error& error) {
      throw Error("attribute " + stringLiteral(name.substr(0, 100)) + ": " + error.what());
    }
  }
  return ad;
}

}  // namespace

json toJson(const Expr& expr) {
  if (const Value* literal = expr.literal()) return valueToJson(*literal);
  const auto* operation = std::get_if<Operation>(&expr.node().data);
  if (operation == nullptr || operation->op != Op::list) return wrapped(expr.text());
  json items = json::array();
  for (const Expr& item : operation->operands) items.push_back(toJson(item));
  return items;
}

json toJson(const Ad& ad) {
  json object = json::object();
  for (Attribute& attribute : ad.attributes())
    object.emplace(std::move(attribute.name), toJson(attribute.expr));
  return object;
}

Expr exprFromJson(const json& json) {
  return readWithinLimits(json);
}

Ad adFromJson(const json& json) {
  return readAd(json, 0);
}

}  // namespace gangway::classad
