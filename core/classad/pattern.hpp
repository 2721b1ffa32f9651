// A Perl-compatible regular expression (PCRE2) whose work is counted, so that no pattern can backtrack for
// long.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/classad/evaluator.hpp"

namespace gangway::classad {

class Pattern {
 public:
  // Nothing if it does not compile. Of the `options`, the letters i, m, s and x count, in either case.
  static std::optional<Pattern> compile(const std::string& text, std::string_view options,
                                        Evaluator& evaluator);

  // The first match from `start` on, then its first nine groups, as views of `subject`. Empty if there is no
  // match.
  std::vector<std::string_view> find(std::string_view subject, std::size_t start, Evaluator& evaluator) const;

 private:
  struct Code;
  explicit Pattern(std::shared_ptr<const Code> code) : code_(std::move(code)) {}

  std::shared_ptr<const Code> code_;
};

}  // namespace gangway::classad
