// Which network interfaces a gang's TCP traffic can use. MPI libraries try every interface, and hang on one
// that leads to no other node, such as a container bridge.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace gangway::mpi {

// One IPv4 address of an interface that is up, other than loopback.
struct Interface {
  enum class Role : std::uint8_t {
    deadEnd,  // it has no carrier, or leads only to containers and guests of this host
    other,
    route,  // the node's agent reaches other nodes through it
    named,  // by the node's mpi_interface
  };

  std::string name;
  // In host order.
  std::uint32_t address = 0;
  std::uint32_t prefixBits = 0;
  // In Mb/s; 0 if unknown.
  std::uint32_t speed = 0;
  Role role = Role::other;

  // Such as "10.1.0.0/16".
  std::string subnet() const;
};

using Interfaces = std::vector<Interface>;

// This node's. `peer` is the address of another node's agent, whose name may be looked up; nothing is sent to
// it.
Interfaces readInterfaces(const std::string& peer);

// Marks those that `setting` names, a list of names and subnets. Throws Error if there is none.
void markNamed(Interfaces& interfaces, const std::string& setting);

// For each node, the interfaces to use, the best first. Empty if the libraries may as well try all.
std::vector<Interfaces> chooseInterfaces(const std::vector<Interfaces>& nodes);

}  // namespace gangway::mpi
