// $ENV(), $INT(), $F…() and the other functions of the submit language.
#pragma once

#include <string>
#include <string_view>

namespace gangway::submit {

class Macros;

// `name` is what stands between the dollar and the bracket.
bool isMacroFunction(std::string_view name);

// `arguments` has had its own macros expanded. Throws Error.
std::string applyMacroFunction(std::string_view name, std::string_view arguments, Macros& macros);

}  // namespace gangway::submit
