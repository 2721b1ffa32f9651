#include "core/classad/ad.hpp"

#include <algorithm>
#include <array>

#include "core/classad/budget.hpp"
#include "core/classad/characters.hpp"
#include "core/classad/evaluator.hpp"
#include "core/text/strings.hpp"

namespace gangway::classad {

std::uint32_t nameHash(std::string_view name) {
  std::uint32_t hash = 2166136261U;  // FNV-1a
  for (const char c : name) hash = (hash ^ (static_cast<unsigned char>(c) | 0x20U)) * 16777619U;
  return hash;
}

std::size_t Ad::position(std::string_view name, std::uint32_t hash) const {
  const Entry* const entries = own_.data();
  const std::size_t size = own_.size();
  std::size_t low = 0;
  for (std::size_t high = size; low < high;) {
    const std::size_t middle = (low + high) / 2;
    if (entries[middle].hash < hash) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  for (; low < size && entries[low].hash == hash; ++low) {
    const std::string& candidate = entries[low].attribute.name;
    if (candidate == name || equalIgnoringCase(candidate, name)) return low;
  }
  return size;
}

void Ad::set(std::string_view name, Expr expr) {
  const std::uint32_t hash = nameHash(name);
  if (const std::size_t at = position(name, hash); at < own_.size()) {
    own_[at].attribute.expr = std::move(expr);
    return;
  }
  const auto next =
      std::partition_point(own_.begin(), own_.end(), [&](const Entry& entry) { return entry.hash <= hash; });
  own_.insert(next, Entry{hash, {std::string(name), std::move(expr)}});
}

void Ad::merge(const Ad& other) {
  if (&other == this) return;
  if (other.parent_) merge(*other.parent_);
  WorkMeter::add(4 * other.own_.size());
  for (const Entry& entry : other.own_) set(entry.attribute.name, entry.attribute.expr);
}

void Ad::erase(std::string_view name) {
  const std::size_t at = position(name, nameHash(name));
  if (at < own_.size()) own_.erase(own_.begin() + static_cast<std::ptrdiff_t>(at));
}

const Expr* Ad::find(std::string_view name, std::uint32_t hash) const {
  for (const Ad* ad = this; ad != nullptr; ad = ad->parent_.get()) {
    if (const std::size_t at = ad->position(name, hash); at < ad->own_.size())
      return &ad->own_[at].attribute.expr;
  }
  return nullptr;
}

std::vector<Attribute> Ad::attributes() const {
  std::vector<const Attribute*> visible;
  for (const Ad* ad = this; ad != nullptr; ad = ad->parent_.get()) {
    for (const Entry& entry : ad->own_) {
      if (ad == this || find(entry.attribute.name, entry.hash) == &entry.attribute.expr) {
        visible.push_back(&entry.attribute);
      }
    }
  }
  std::sort(visible.begin(), visible.end(),
            [](const Attribute* a, const Attribute* b) { return compareIgnoringCase(a->name, b->name) < 0; });
  WorkMeter::add(8 * visible.size());
  std::vector<Attribute> result;
  result.reserve(visible.size());
  for (const Attribute* attribute : visible) result.push_back(*attribute);
  return result;
}

Value Ad::get(std::string_view name, const Context& context) const {
  const Expr* expr = find(name);
  if (expr == nullptr) return {};
  if (expr->literal() != nullptr || Budget::isExceeded()) return evaluate(*expr, context);
  Value value = evaluate(*expr, context);
  Budget::blame(name);
  return value;
}

Value Ad::evaluate(const Expr& expr, const Context& context) const {
  const Value* literal = expr.literal();
  if (literal == nullptr) return Evaluator::run(expr, *this, context);
  if (const auto* text = literal->as<std::string>()) WorkMeter::add(text->size() / bytesPerStep);
  return *literal;
}

bool isAttributeName(std::string_view name) {
  static constexpr std::array<std::string_view, 6> reserved{"true",  "false", "undefined",
                                                            "error", "is",    "isnt"};
  return !name.empty() && !isDigit(name.front()) && std::all_of(name.begin(), name.end(), isNameCharacter) &&
         std::none_of(reserved.begin(), reserved.end(),
                      [&](std::string_view word) { return equalIgnoringCase(word, name); });
}

}  // namespace gangway::classad
