#include "core/classad/functions.hpp"

#include <algorithm>

#include "core/text/strings.hpp"

namespace gangway::classad {

bool Arguments::anyUndefined() const {
  return std::any_of(values.begin(), values.end(), [](const Value& value) { return value.isUndefined(); });
}

bool Arguments::anyError() const {
  return std::any_of(values.begin(), values.end(), [](const Value& value) { return value.isError(); });
}

const Function* findFunction(std::string_view name) {
  for (const auto family : {controlFunctions()}) {
    for (const Function& function : family) {
      if (equalIgnoringCase(function.name, name)) return &function;
    }
  }
  return nullptr;
}

}  // namespace gangway::classad
