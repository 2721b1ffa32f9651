// Visits every node of an expression's tree, those of nested ads too, parents first.
#pragma once

#include <functional>

#include "core/classad/node.hpp"

namespace gangway::classad {

void walk(const Expr& expr, const std::function<void(const Node&)>& visit);

}  // namespace gangway::classad
