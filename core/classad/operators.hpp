// What the operators make of values that are already evaluated.
#pragma once

#include "core/classad/node.hpp"

namespace gangway::classad {

Value applyUnary(Op op, const Value& operand);

// Comparison, arithmetic and bit operators. Integers wrap around.
Value applyBinary(Op op, const Value& left, const Value& right);

}  // namespace gangway::classad
