// Which attributes an expression's value can depend on. Code that lets one evaluation stand for many jobs or
// nodes must ask here, because Expr::references() lists only the names that the text spells out.
#pragma once

#include <vector>

#include "core/classad/ad.hpp"

namespace gangway::classad {

struct ExprInputs {
  // What it reads directly, perhaps more than once. These attributes may refer to others.
  std::vector<Reference> references;
  // The expression may also read any other attribute of either ad, as TARGET[name] and eval(TARGET.Rule) do.
  bool unbounded = false;
};

// `my` is the ad in which `expr` is evaluated. Where `my` alone settles the text of an eval(), as in
// eval(strcat("Has", MY.Program)), the result names what that text reads. It then holds for every ad that
// agrees with `my` in `references` and in all that those refer to.
ExprInputs inputsOf(const Expr& expr, const Ad& my);

// Whether the value of `expr` in `my` is the same at any time and against any target.
bool isSettledBy(const Ad& my, const Expr& expr);

}  // namespace gangway::classad
