#include "core/classad/ad.hpp"

#include <algorithm>
#include <array>

#include "core/classad/budget.hpp"
#include "core/classad/characters.hpp"
#include "core/classad/evaluator.hpp"
#include "core/text/strings.hpp"

namespace gangway::classad {
namespace {

// The first eight letters, in lower case, as a number that sorts as they do.
std::uint64_t initialsOf(std::string_view name) {
  std::uint64_t initials = 0;
  for (std::size_t at = 0; at < sizeof initials; ++at) {
    const unsigned letter = at < name.size() ? static_cast<unsigned char>(name[at]) : 0U;
    initials = initials << 8U | (letter >= 'A' && letter <= 'Z' ? letter | 0x20U : letter);
  }
  return initials;
}

}  // namespace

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
  struct Listed {
    std::uint64_t initials;
    std::size_t depth;
    const Entry* entry;
  };
  std::vector<Listed> all;
  std::size_t depth = 0;
  for (const Ad* ad = this; ad != nullptr; ad = ad->parent_.get(), ++depth) {
    all.reserve(all.size() + ad->own_.size());
    for (const Entry& entry : ad->own_) all.push_back({initialsOf(entry.attribute.name), depth, &entry});
  }
  std::sort(all.begin(), all.end(), [](const Listed& a, const Listed& b) {
    if (a.initials != b.initials) return a.initials < b.initials;
    const int order = compareIgnoringCase(a.entry->attribute.name, b.entry->attribute.name);
    return order != 0 ? order < 0 : a.depth < b.depth;
  });
  std::vector<Attribute> result;
  result.reserve(all.size());
  const Entry* last = nullptr;
  for (const Listed& listed : all) {
    const Entry& entry = *listed.entry;
    const bool hidden = last != nullptr && last->hash == entry.hash &&
                        equalIgnoringCase(last->attribute.name, entry.attribute.name);
    if (!hidden) result.push_back(entry.attribute);
    last = &entry;
  }
  WorkMeter::add(8 * result.size());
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
