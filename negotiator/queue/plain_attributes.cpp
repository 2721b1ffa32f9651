#include "negotiator/queue/plain_attributes.hpp"

#include <fmt/core.h>

#include <string_view>

#include "core/attributes/table.hpp"

namespace gangway {
namespace {

void requireLiteral(std::string_view name, const classad::Expr& expr) {
  if (expr.literal() != nullptr) return;
  throw Error(
      fmt::format("{} cannot be an expression; give its value, with a string in double quotes", name));
}

}  // namespace

void checkPlainAttributes(const classad::Ad& ad) {
  for (const auto& [name, expr] : ad.attributes()) {
    if (attr::hasTrait(name, attr::Facts::plain)) requireLiteral(name, expr);
  }
}

void checkPlainAttributes(const Cluster& cluster) {
  checkPlainAttributes(*cluster.common);
  for (const Column& column : cluster.columns) {
    if (!attr::hasTrait(column.name, attr::Facts::plain)) continue;
    for (const std::string& text : column.values) {
      const bool isString = text.starts_with('"') && text.find('"', 1) == text.size() - 1;
      if (!text.empty() && !isString) requireLiteral(column.name, classad::Expr::parse(text));
    }
  }
}

}  // namespace gangway
