// Ads in HTCondor's JSON form: literals as JSON values, any other expression as the string "/Expr(…)/".
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "core/classad/ad.hpp"

namespace gangway::classad {

// Loses nothing and always dumps: a string that is not UTF-8, or that looks like "/Expr(…)/", is written as
// an expression.
nlohmann::json toJson(const Expr& expr);
nlohmann::json toJson(const Ad& ad);

// Throw Error.
Expr exprFromJson(const nlohmann::json& json);
Ad adFromJson(const nlohmann::json& json);

}  // namespace gangway::classad
