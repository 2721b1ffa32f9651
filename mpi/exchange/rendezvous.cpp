#include "mpi/exchange/rendezvous.hpp"

#include <utility>

#include "core/text/stable_hash.hpp"
#include "mpi/link/fields.hpp"

namespace gangway::mpi {
namespace {

// By their hashes, which keep the fence small. A file that a node collects for transfer has a path of its
// own.
std::map<std::uint64_t, std::string> sharedFilesOf(const GangPlan& plan) {
  std::map<std::uint64_t, std::string> files;
  const auto add = [&](const std::string& path, bool shared) {
    const bool ofClient = plan.attached && (path == stream::outputPath || path == stream::errorPath);
    if (shared && (ofClient || !path.starts_with("/dev/"))) files.emplace(stableHash(path), path);
  };
  for (const RankPlan& rank : plan.ranks) {
    add(rank.process.output, rank.sharesOutput);
    add(rank.process.error, rank.sharesError);
  }
  return files;
}

bool isLoopbackAddress(std::string_view address) {
  return address.starts_with("127.") || address.starts_with("::ffff:127.") || address == "::1";
}

}  // namespace

std::string introduction(const GangPlan& plan, std::uint16_t port) {
  std::string hashes;
  for (const auto& [hash, path] : sharedFilesOf(plan)) hashes += fields(hash);
  return fields(plan.self, port, plan.firstAddress, hashes);
}

Rendezvous rendezvousOf(const GangPlan& plan, std::string_view introductions) {
  const auto files = sharedFilesOf(plan);
  Rendezvous result;
  std::map<std::string, std::set<NodeIndex>> namedBy;
  // A node on the manager's host knows itself only by loopback, so another node's word comes first.
  std::map<std::pair<bool, NodeIndex>, std::string_view> addresses;
  for (FieldReader reader(introductions); !reader.rest().empty();) {
    const auto node = reader.number<NodeIndex>();
    const auto port = reader.number<std::uint16_t>();
    if (node == 0) result.port = port;
    if (const std::string_view address = reader.text(); !address.empty())
      addresses[{isLoopbackAddress(address), node}] = address;
    for (FieldReader hashes(reader.text()); !hashes.rest().empty();) {
      if (const auto file = files.find(hashes.number()); file != files.end())
        namedBy[file->second].insert(node);
    }
  }
  result.address = addresses.empty() ? "127.0.0.1" : addresses.begin()->second;
  for (const auto& [path, nodes] : namedBy) {
    if (*nodes.begin() == plan.self) {
      result.senders.insert(std::next(nodes.begin()), nodes.end());
    } else {
      result.writers[path] = *nodes.begin();
    }
  }
  return result;
}

}  // namespace gangway::mpi
