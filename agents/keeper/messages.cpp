#include "agents/keeper/messages.hpp"

#include <filesystem>

#include "core/wire/archive.hpp"

namespace gangway::keeper {

std::string scratchRoot(const std::string& agentDirectory) {
  std::error_code noLink;
  const std::filesystem::path elsewhere = std::filesystem::read_symlink(scratchLink(agentDirectory), noLink);
  return noLink ? agentDirectory + "/scratch" : elsewhere.string();
}

std::string encodeOrder(const KeeperOrder& order) {
  return wire::pack(order);
}

std::string encodeReport(const Report& report) {
  return wire::pack(report);
}

KeeperOrder decodeOrder(std::string_view bytes) {
  return wire::unpack<KeeperOrder>(bytes);
}

Report decodeReport(std::string_view bytes) {
  return wire::unpack<Report>(bytes);
}

}  // namespace gangway::keeper
