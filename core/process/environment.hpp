// A process's environment while it is being put together.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gangway {

class Environment {
 public:
  Environment() = default;
  explicit Environment(const std::vector<std::string>& entries) { add(entries); }

  // NAME=value entries, which replace what was there. One without "=" is skipped.
  void add(const std::vector<std::string>& entries);
  void set(std::string name, std::string value);
  // Leaves a value that is already there.
  void suggest(std::string name, std::string value);
  void erase(const std::string& name) { values_.erase(name); }
  void eraseStartingWith(std::string_view prefix);

  std::optional<std::string> find(std::string_view name) const;
  std::vector<std::string> entries() const;

 private:
  std::map<std::string, std::string, std::less<>> values_;
};

// A variable of this process; empty if it is not set.
std::string ownVariable(const char* name);

}  // namespace gangway
