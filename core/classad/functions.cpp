#include "core/classad/functions.hpp"

#include <algorithm>
#include <array>

#include "core/text/strings.hpp"

namespace gangway::classad {

bool Arguments::anyUndefined() const {
  return std::any_of(values.begin(), values.end(), [](const Value& value) { return value.isUndefined(); });
}

bool Arguments::anyError() const {
  return std::any_of(values.begin(), values.end(), [](const Value& value) { return value.isError(); });
}

namespace {

auto families() {
  return std::array{controlFunctions(), numberFunctions(),  stringFunctions(),
                    listFunctions(),    patternFunctions(), timeFunctions()};
}

}  // namespace

std::vector<std::string> functionNames() {
  std::vector<std::string> names;
  for (const auto family : families()) {
    for (const Function& function : family) names.emplace_back(function.name);
  }
  return names;
}

const Function* findFunction(std::string_view name) {
  for (const auto family : families()) {
    for (const Function& function : family) {
      if (equalIgnoringCase(function.name, name)) return &function;
    }
  }
  return nullptr;
}

}  // namespace gangway::classad
