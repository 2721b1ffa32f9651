#include "core/text/remedy.hpp"

namespace gangway {

MessageParts partsOfMessage(std::string_view message) {
  const std::string_view line = message.substr(0, message.find('\n'));
  MessageParts parts{.cause = line};
  bool quoted = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] == '"') quoted = !quoted;
    if (!quoted && line.substr(at).starts_with("; ")) parts = {line.substr(0, at), line.substr(at + 2)};
  }
  return parts;
}

}  // namespace gangway
