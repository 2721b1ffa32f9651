// Finds a study's figure in a program's output.
//
// "1.5e2" and "1.5D+02" are read. "1,500" and "01:30" are refused, since each has two readings.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace gangway::scale {

class Metric {
 public:
  // A PCRE2 pattern. Throws Error.
  explicit Metric(const std::string& pattern);

  // The number in the last line that matches: that of the pattern's first group, or else the match's last.
  // Throws Error if it could be read in two ways.
  std::optional<double> lastIn(std::string_view output) const;

 private:
  struct Compiled;
  std::shared_ptr<Compiled> compiled_;
};

}  // namespace gangway::scale
