// What a daemon is to its pool. Its certificate says so.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

namespace gangway {

// The negotiator's. Its successors are the first choices of a node's agent and of a submit host's.
inline constexpr std::uint16_t defaultPort = 7460;

enum class Role : std::uint8_t { negotiator, submit, node };

constexpr std::string_view roleName(Role role) {
  return role == Role::negotiator ? "negotiator" : role == Role::submit ? "submit" : "node";
}

constexpr std::optional<Role> roleNamed(std::string_view name) {
  for (const Role role : {Role::negotiator, Role::submit, Role::node}) {
    if (name == roleName(role)) return role;
  }
  return std::nullopt;
}

}  // namespace gangway
