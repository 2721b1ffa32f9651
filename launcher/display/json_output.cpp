#include "launcher/display/json_output.hpp"

#include <nlohmann/json.hpp>

#include "launcher/display/terminal.hpp"

namespace gangway {
namespace {

std::string dump(const nlohmann::json& json, int indent) {
  return json.dump(indent, ' ', true, nlohmann::json::error_handler_t::replace);
}

}  // namespace

void printJson(const nlohmann::json& json) {
  printLine(dump(json, 2));
}

void JsonArrayPrinter::add(const nlohmann::json& element) {
  print(std::exchange(opened_, true) ? ",\n" : "[\n");
  print(dump(element, -1));
}

void JsonArrayPrinter::close() {
  printLine(std::exchange(opened_, false) ? "\n]" : "[]");
}

}  // namespace gangway
