// What --json prints. It is pure ASCII, so that a user's text cannot control a terminal that shows it.
#pragma once

#include <nlohmann/json_fwd.hpp>

namespace gangway {

// Indented, with a last newline.
void printJson(const nlohmann::json& json);

// Prints an array as its elements come, one to a line. An array that is not closed stays visibly incomplete.
class JsonArrayPrinter {
 public:
  void add(const nlohmann::json& element);
  void close();

 private:
  bool opened_ = false;
};

}  // namespace gangway
