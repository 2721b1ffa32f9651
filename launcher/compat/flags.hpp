// A command line as HTCondor's tools read it: a flag has one dash or two, and may be cut short.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gangway::compat {

class Flags {
 public:
  Flags(std::string usage, std::vector<std::string> words)
      : usage_(std::move(usage)), words_(std::move(words)) {}

  bool done() const { return next_ == words_.size(); }
  bool atFlag() const { return !done() && words_[next_].size() > 1 && words_[next_].starts_with('-'); }

  // Takes the next word if it is `name`, or at least its first `shortest` letters.
  bool flag(std::string_view name, std::size_t shortest);
  void ignoreCase() { ignoresCase_ = true; }
  // What followed a colon in the last flag, as in -af:jh.
  const std::string& modifiers() const { return modifiers_; }

  // The next word. These throw UsageError.
  std::string value();
  std::int64_t count();
  // The same, as a ClassAd expression in the current syntax.
  std::string expression();

  // For a flag that the tool does not take itself. Shows -help and -version and throws HelpShown, passes over
  // -debug, and refuses the rest.
  void other();

 private:
  std::string usage_;
  std::vector<std::string> words_;
  std::size_t next_ = 0;
  std::string modifiers_;
  bool ignoresCase_ = false;
};

// From the old syntax to the current. Throws UsageError, which calls the text `place`.
std::string translated(const std::string& place, const std::string& expression);

}  // namespace gangway::compat
