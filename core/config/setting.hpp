// One value of a TOML file, read as the type that its setting needs. Whatever is wrong with it is an Error
// that shows its line. For core/config alone: toml++ is heavy.
#pragma once

#include <toml++/toml.h>

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/text/error.hpp"
#include "core/text/quantities.hpp"

namespace gangway {

struct SettingsFile {
  // Skips a byte order mark.
  SettingsFile(std::string itsPath, std::string_view itsText);

  std::string path;
  std::string_view text;

  toml::table parse() const;
  [[noreturn]] void fail(const toml::source_region& where, std::string_view message) const;
};

class Setting {
 public:
  // Names that a table may hold, each with what reads its value.
  using Readers = std::vector<std::pair<std::string, std::function<void(const Setting&)>>>;

  Setting(const SettingsFile& file, const toml::node& node, std::string name = "",
          toml::source_region nameAt = {})
      : file_(&file), node_(&node), name_(std::move(name)), nameAt_(std::move(nameAt)) {}

  const std::string& name() const { return name_; }
  const toml::node& node() const { return *node_; }

  [[noreturn]] void fail(std::string_view message) const { file_->fail(node_->source(), message); }
  [[noreturn]] void failName(std::string_view message) const { file_->fail(nameAt_, message); }

  bool boolean() const;
  std::int64_t count(std::int64_t least = 0, std::int64_t largest = 1'000'000'000) const;
  double positive() const;
  std::string string() const;
  Duration duration(Duration least = {}) const;
  MiB size() const;
  // A node list, or an array of them, expanded.
  std::vector<std::string> names() const;

  // A table's entries.
  std::vector<Setting> entries() const;
  // An array's elements; any other value is its own one element.
  std::vector<Setting> elements() const;
  // Fails if the table has one of `names`, which are another file's.
  void refuse(std::initializer_list<std::string_view> names, std::string_view theirPlace) const;
  // Names match in any letter case, and an unknown one is an error.
  void read(const Readers& readers) const;

  // Runs `parse`, giving its Error this value's place.
  template <class Parse>
  auto locate(Parse parse) const {
    try {
      return parse();
    } catch (const Error& error) {
      fail(name_ + ": " + error.what());
    }
  }

 private:
  const SettingsFile* file_;
  const toml::node* node_;
  std::string name_;
  toml::source_region nameAt_;
};

}  // namespace gangway
