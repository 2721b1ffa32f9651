#include "agents/transfer/kept_connections.hpp"

#include <utility>

#include "core/os/system.hpp"

namespace gangway::transfer {

std::optional<Connection> KeptConnections::take(const Agent& host) {
  const std::lock_guard lock(mutex_);
  const Duration tooOld = timeSinceBoot() - keptConnectionLife + std::chrono::seconds(1);
  for (auto& [each, connections] : idle_) {
    while (!connections.empty() && connections.front().idleSince < tooOld) connections.pop_front();
  }
  std::erase_if(idle_, [](const auto& entry) { return entry.second.empty(); });
  const auto found = idle_.find(host);
  if (found == idle_.end()) return std::nullopt;
  Connection connection = std::move(found->second.back());
  found->second.pop_back();
  return connection;
}

void KeptConnections::keep(const Agent& host, Connection connection) {
  constexpr std::size_t mostForHost = 64;
  const std::lock_guard lock(mutex_);
  connection.idleSince = timeSinceBoot();
  std::deque<Connection>& connections = idle_[host];
  connections.push_back(std::move(connection));
  if (connections.size() > mostForHost) connections.pop_front();
}

}  // namespace gangway::transfer
