// One command's words. The command declares what it takes, calls parse(), and finds its variables filled in.
// CLI11 does the parsing and is compiled only behind this header.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/text/error.hpp"
#include "core/text/quantities.hpp"

namespace gangway {

// The command was called wrongly. The frame points to --help and exits with status 2.
class UsageError : public Error {
 public:
  using Error::Error;
};

// Ends a command whose --help has been printed.
struct HelpShown {};

class CommandLine {
 public:
  // `name` is the whole command, such as "gangway pool start"; `words` are what follows it.
  CommandLine(std::string name, const std::string& summary, std::vector<std::string> words);
  ~CommandLine();

  const std::string& name() const;
  const std::vector<std::string>& words() const;

  // `names` is like "-N,--nodes", and `placeholder` like "COUNT".
  void flag(const std::string& names, bool& value, const std::string& help);
  void option(const std::string& names, const std::string& placeholder, std::optional<std::string>& value,
              const std::string& help);
  // May be given several times.
  void option(const std::string& names, const std::string& placeholder, std::vector<std::string>& values,
              const std::string& help);
  void option(const std::string& names, const std::string& placeholder, std::optional<std::int64_t>& value,
              const std::string& help, std::int64_t least = 1, std::int64_t most = 1'000'000'000);
  void option(const std::string& names, std::optional<MiB>& value, const std::string& help);
  void option(const std::string& names, std::optional<Duration>& value, const std::string& help);
  // --json
  void json(bool& value);
  // What another tool calls one of these options. It is refused, with `meant` as the suggestion.
  void misnomer(const std::string& word, const std::string& meant);

  // Positional words, in order: a required one, an optional one, and all the rest.
  void argument(const std::string& placeholder, std::string& value, const std::string& help);
  void argument(const std::string& placeholder, std::optional<std::string>& value, const std::string& help);
  void argument(const std::string& placeholder, std::vector<std::string>& values, const std::string& help);

  // The words after "--", untouched. Where no argument is declared, the "--" may be left out.
  void command(std::vector<std::string>& values, const std::string& help);

  // Shown under --help: a paragraph, which is wrapped, and a whole command with what it does.
  void note(const std::string& paragraph);
  void example(const std::string& command, const std::string& meaning);

  // Throws UsageError or HelpShown.
  void parse();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gangway
