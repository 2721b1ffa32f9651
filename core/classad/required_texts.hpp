// Finds the few targets that an expression can be true for, without evaluating it against the others.
#pragma once

#include <initializer_list>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "core/classad/ad.hpp"

namespace gangway::classad {

// In `my`, `expr` is true only against a target in which one of the `attributes` is one of these texts, in
// any letter case. They are in lower case. The target must have all the `attributes`, as strings.
//
// It sees through `&&`, `||` and references within `my` to `==`, `=?=`, member() and stringListMember().
// So `Memory > 4 && (Machine == "A" || Machine == MY.Spare)` gives "a" and the value of Spare. It gives
// nothing for an expression of any other form.
std::optional<std::set<std::string>> requiredTexts(const Expr& expr, const Ad& my,
                                                   std::initializer_list<std::string_view> attributes);

}  // namespace gangway::classad
