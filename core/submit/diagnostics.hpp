// Errors and warnings about a submit file: the file and line, the cause, then the line with a caret under the
// spot.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/text/error.hpp"

namespace gangway::submit {

struct Place {
  std::string file;
  // From 1; 0 for what came from the command line.
  std::size_t line = 0;
  std::string text;
  // The part of `text` to underline.
  std::size_t column = 0;
  std::size_t length = std::string::npos;

  // `offset` counts from `column`.
  Place narrowed(std::size_t offset, std::size_t count = std::string::npos) const;
};

// An Error that already names its place.
class PlacedError : public Error {
 public:
  PlacedError(const Place& place, std::string_view cause);
};

class Warnings {
 public:
  static constexpr std::size_t mostInAll = 100;

  // Keeps a few for each line and a hundred in all, so that a warning about every job stays readable.
  void add(const Place& place, std::string_view cause);
  bool full() const { return count_ >= mostInAll; }
  // By file and line.
  std::vector<std::string> take();

 private:
  std::map<std::pair<std::string, std::size_t>, std::vector<std::string>> byLine_;
  std::size_t count_ = 0;
};

// A user's text in double quotes, shortened and safe for a terminal.
std::string shown(std::string_view text);

}  // namespace gangway::submit
