// The forms of output that HTCondor's listing tools share: -af, -format, -long and -json.
#pragma once

#include <string>
#include <vector>

#include "core/classad/ad.hpp"
#include "launcher/compat/flags.hpp"

namespace gangway::compat {

class AdPrinter {
 public:
  // Whether the next flag was one of these.
  bool takeFlag(Flags& flags);
  // If not, the tool prints its own table.
  bool chosen() const { return form_ != Form::none; }
  // The attributes that are printed or named; empty for all.
  std::vector<std::string> attributes() const;
  // Whether printing `ad`, which holds only those, could need others.
  bool needsMoreOf(const classad::Ad& ad) const;

  void add(const classad::Ad& ad);
  void finish();

 private:
  enum class Form { none, columns, formats, whole, json, jsonLines };
  struct Field {
    // The heading of a column, or a format.
    std::string text;
    classad::Expr expr;
  };

  bool has(char modifier) const { return modifiers_.find(modifier) != std::string::npos; }
  std::vector<std::string> cells(const classad::Ad& ad) const;
  void printRow(const std::vector<std::string>& row) const;
  void printFormats(const classad::Ad& ad) const;

  Form form_ = Form::none;
  std::string modifiers_;
  std::vector<Field> fields_;
  std::vector<std::string> shown_;
  // Kept only under headings, which need the columns' widths.
  std::vector<std::vector<std::string>> rows_;
  std::size_t printed_ = 0;
};

// As -long prints it, with the blank line that ends it.
std::string longForm(const classad::Ad& ad);

// "1+02:03:04", and " 3/5  14:05" in local time.
std::string spanText(std::int64_t seconds);
std::string dateText(std::int64_t unixSeconds);

}  // namespace gangway::compat
