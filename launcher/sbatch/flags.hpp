// Words as Slurm's commands read them: GNU options, which may be cut short, and of which the last counts.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "launcher/frame/command_line.hpp"

namespace gangway::slurm {

enum class Takes : std::uint8_t { nothing, value, optionalValue };

struct Flag {
  const char* name;
  Takes takes = Takes::value;
  char letter = 0;
  // The flag of which this is another spelling.
  const char* sameAs = nullptr;
};

// One flag that was given.
struct Option {
  std::string name;
  std::string value;
  // Such as "job.sh:3: " for a directive, and empty on a command line.
  std::string place;

  // Throws UsageError, which names the place and the option.
  [[noreturn]] void refuse(std::string_view why) const;
  std::string note(std::string_view text) const;
  // Throws UsageError.
  std::int64_t count(std::int64_t least = 1, std::int64_t most = 1'000'000'000) const;
};

class Options {
 public:
  void add(Option option) { given_.push_back(std::move(option)); }
  // `later` holds against these.
  void add(const Options& later) { given_.insert(given_.end(), later.given_.begin(), later.given_.end()); }

  // The last with that name, or null. One whose flag needs a value and has an empty one counts as absent.
  const Option* find(std::string_view name) const;
  // The last that has any of these names, for flags that exclude each other.
  const Option* lastOf(std::initializer_list<std::string_view> names) const;
  bool has(std::string_view name) const { return find(name) != nullptr; }
  std::optional<std::string> text(std::string_view name) const;
  std::optional<std::int64_t> count(std::string_view name, std::int64_t least = 1) const;
  // The items of all with that name, where commas separate items.
  std::vector<std::string> list(std::string_view name) const;

  const std::vector<Option>& all() const { return given_; }
  void erase(std::string_view name);

 private:
  std::vector<Option> given_;
};

struct Parsed {
  Options options;
  std::vector<std::string> arguments;
};

// Whether the first argument ends the options, as a script's or a program's name does.
enum class Order : std::uint8_t { optionsFirst, any };

// Throws UsageError.
Parsed parseFlags(std::vector<std::string> words, std::span<const Flag> flags, Order order,
                  const std::string& place = "");

}  // namespace gangway::slurm
