// Mistakes in an expression that parse, and then silently give `error`.
#pragma once

#include <string>
#include <vector>

#include "core/classad/expr.hpp"

namespace gangway::classad {

// In words, the first few calls of an unknown function, or with the wrong number of arguments.
std::vector<std::string> wrongCalls(const Expr& expr);

}  // namespace gangway::classad
