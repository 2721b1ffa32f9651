// A message ends with its remedy, after a semicolon: "there is no node "n9"; did you mean "n1"?".
#pragma once

#include <string_view>

namespace gangway {

struct MessageParts {
  // With its place.
  std::string_view cause;
  // Empty if the message names none.
  std::string_view remedy;
};

// A semicolon within double quotes is a user's text, and lines after the first show the place.
MessageParts partsOfMessage(std::string_view message);

}  // namespace gangway
