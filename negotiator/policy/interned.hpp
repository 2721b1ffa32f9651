// Shares one value among all who ask for the same key, for as long as any of them holds it.
#pragma once

#include <memory>
#include <string>
#include <unordered_map>

namespace gangway::policy {

// Must outlive the values.
template <class T>
class Interned {
 public:
  // `make` returns a T, and runs only if the key is new.
  template <class Make>
  std::shared_ptr<T> get(const std::string& key, Make make) {
    if (const auto known = values_.find(key); known != values_.end()) return known->second.lock();
    auto made = std::make_unique<T>(make());
    auto& entry = *values_.try_emplace(key).first;
    std::shared_ptr<T> value(made.release(), [this, stored = &entry.first](T* unused) {
      values_.erase(values_.find(*stored));
      delete unused;
    });
    entry.second = value;
    return value;
  }

 private:
  std::unordered_map<std::string, std::weak_ptr<T>> values_;
};

}  // namespace gangway::policy
