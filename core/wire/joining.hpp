// What a host that shows a join token and the negotiator say to each other: one request, and one answer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "core/config/role.hpp"
#include "core/wire/messages.hpp"

namespace gangway::wire {

inline constexpr std::size_t maxJoinRequestBytes = 4096;

struct JoinRequest {
  std::string name;
  Role role = Role::node;
  std::string publicKey;
  // A further manager's.
  std::uint16_t port = 0;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & name & role & publicKey & port;
  }
};

struct JoinGrant {
  // In PEM. A manager gets no certificate, and the authority with its key.
  std::string certificate;
  std::string authority;
  // The other managers' addresses.
  std::vector<std::string> negotiators;
  // Only for a manager: the text of pool.toml.
  std::string poolConfig;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & certificate & authority & negotiators & poolConfig;
  }
};

using JoinAnswer = std::variant<JoinGrant, Refusal>;

}  // namespace gangway::wire
