#include "core/process/environment.hpp"

#include <cstdlib>

namespace gangway {

void Environment::add(const std::vector<std::string>& entries) {
  for (const std::string& entry : entries) {
    const auto equals = entry.find('=');
    if (equals != std::string::npos) set(entry.substr(0, equals), entry.substr(equals + 1));
  }
}

void Environment::set(std::string name, std::string value) {
  values_.insert_or_assign(std::move(name), std::move(value));
}

void Environment::suggest(std::string name, std::string value) {
  values_.insert({std::move(name), std::move(value)});
}

void Environment::eraseStartingWith(std::string_view prefix) {
  auto entry = values_.lower_bound(prefix);
  while (entry != values_.end() && entry->first.starts_with(prefix)) entry = values_.erase(entry);
}

std::optional<std::string> Environment::find(std::string_view name) const {
  const auto entry = values_.find(name);
  if (entry == values_.end()) return std::nullopt;
  return entry->second;
}

std::vector<std::string> Environment::entries() const {
  std::vector<std::string> result;
  result.reserve(values_.size());
  for (const auto& [name, value] : values_) result.emplace_back(name).append("=").append(value);
  return result;
}

std::string ownVariable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace gangway
