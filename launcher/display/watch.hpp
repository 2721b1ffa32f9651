// A report that keeps itself up to date.
#pragma once

#include <functional>
#include <string>

namespace gangway {

// Asks for the report every second until a signal ends the process. A terminal is redrawn in place, and
// anything else gets each report that differs from the last. An Error from the first report is thrown; later
// ones are shown in its place, so that a watch outlasts a restart of the pool.
[[noreturn]] void watchScreen(const std::function<std::string()>& report);

}  // namespace gangway
