#include "negotiator/policy/row_values.hpp"

#include <algorithm>
#include <charconv>
#include <utility>
#include <vector>

#include "core/classad/budget.hpp"
#include "core/text/strings.hpp"

namespace gangway::policy {

RowValues::RowValues(const Cluster& cluster, const classad::Ad* changes, std::string_view name)
    : cluster_(&cluster), changes_(changes), name_(name) {
  if (changes != nullptr) shared_ = changes->find(name);
  if (shared_ != nullptr) return;
  shared_ = cluster.common->find(name);
  for (const Column& column : cluster.columns) {
    if (equalIgnoringCase(column.name, name)) column_ = &column;
  }
}

std::optional<classad::Value> RowValues::literal(ProcId row) const {
  if (column_ == nullptr || column_->values[row].empty()) {
    if (shared_ == nullptr) return classad::Value();
    return shared_->literal() != nullptr ? std::optional(*shared_->literal()) : std::nullopt;
  }
  const std::string& text = column_->values[row];
  if (text.starts_with('"') && text.find_first_of("\"\\", 1) == text.size() - 1)
    return classad::Value(text.substr(1, text.size() - 2));
  if (text == "true" || text == "false") return classad::Value(text == "true");
  // A leading zero could mean another base.
  if (text.find_first_not_of("0123456789.") != std::string::npos || (text.size() > 1 && text[0] == '0'))
    return std::nullopt;
  if (const auto whole = parseInteger(text)) return classad::Value(*whole);
  double real = 0;
  const char* end = text.data() + text.size();
  return std::from_chars(text.data(), end, real).ptr == end ? std::optional(classad::Value(real))
                                                            : std::nullopt;
}

classad::Value RowValues::value(ProcId row, Time now) const {
  constexpr std::size_t stepsForAd = 50;
  if (auto plain = literal(row)) return *std::move(plain);
  if (classad::Budget::isExceeded()) return {};
  classad::Budget::spend(stepsForAd + cluster_->columns.size());
  classad::Ad ad = cluster_->ad(row);
  if (changes_ != nullptr) ad.merge(*changes_);
  classad::Value result = ad.get(name_, {.now = now});
  classad::Budget::blame(name_);
  return result;
}

void setForRow(Cluster& cluster, classad::Ad& common, ProcId row, const std::string& name, std::string text) {
  auto column =
      std::ranges::find_if(cluster.columns, [&](const Column& c) { return equalIgnoringCase(c.name, name); });
  if (column == cluster.columns.end()) {
    if (cluster.rows == 1 && !text.empty()) {
      common.set(name, classad::Expr::parse(text));
      return;
    }
    const classad::Expr* shared = common.find(name);
    if (shared == nullptr && text.empty()) return;
    column = cluster.columns.insert(
        column, {name, std::vector(cluster.rows, shared != nullptr ? shared->text() : "")});
  } else if (const classad::Expr* shared = common.find(name)) {
    std::ranges::replace(column->values, std::string(), shared->text());
  }
  common.erase(name);
  column->values[row] = std::move(text);
}

}  // namespace gangway::policy
