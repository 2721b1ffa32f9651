#include "core/text/error.hpp"

#include <cerrno>
#include <system_error>

namespace gangway {

Error systemError(std::string_view action) {
  const std::string cause = std::generic_category().message(errno);
  return Error(std::string(action) + ": " + cause);
}

}  // namespace gangway
