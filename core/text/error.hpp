// The one error convention: what cannot be done throws Error. A command prints it and exits; a daemon catches
// it where the request or message came in, so that no input can end it.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace gangway {

// The message names the place, the cause and the remedy, in lower case and without a last full stop.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// "`action`: <what errno says>".
Error systemError(std::string_view action);

}  // namespace gangway
