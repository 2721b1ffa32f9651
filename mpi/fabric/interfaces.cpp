#include "mpi/fabric/interfaces.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <ifaddrs.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <netdb.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <bit>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <tuple>

#include "core/os/files.hpp"
#include "core/text/error.hpp"
#include "core/text/host_port.hpp"
#include "core/text/strings.hpp"

namespace gangway::mpi {
namespace {

using Role = Interface::Role;

std::uint32_t maskOf(std::uint32_t prefixBits) {
  return prefixBits == 0 ? 0 : ~std::uint32_t{0} << (32 - std::min(prefixBits, 32U));
}

std::uint32_t ipv4Of(const sockaddr* address) {
  return ntohl(reinterpret_cast<const sockaddr_in*>(address)->sin_addr.s_addr);
}

bool sameIp(const sockaddr* a, const sockaddr* b) {
  if (a == nullptr || a->sa_family != b->sa_family) return false;
  if (a->sa_family == AF_INET) return ipv4Of(a) == ipv4Of(b);
  return a->sa_family == AF_INET6 && IN6_ARE_ADDR_EQUAL(&reinterpret_cast<const sockaddr_in6*>(a)->sin6_addr,
                                                        &reinterpret_cast<const sockaddr_in6*>(b)->sin6_addr);
}

// The address from which this host would call `peer`; of no family if there is none.
sockaddr_storage sourceToward(const std::string& peer) {
  sockaddr_storage source{};
  if (peer.empty() || isSocketPath(peer)) return source;
  const addrinfo hints{.ai_socktype = SOCK_DGRAM};
  addrinfo* list = nullptr;
  if (::getaddrinfo(HostPort::parse(peer).host.c_str(), "9", &hints, &list) != 0) return source;
  const std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)> owned(list, ::freeaddrinfo);
  for (const addrinfo* entry = list; entry != nullptr; entry = entry->ai_next) {
    const Descriptor probe(::socket(entry->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    socklen_t size = sizeof source;
    if (::connect(probe.get(), entry->ai_addr, entry->ai_addrlen) == 0 &&
        ::getsockname(probe.get(), reinterpret_cast<sockaddr*>(&source), &size) == 0) {
      break;
    }
  }
  return source;
}

// Zeroed, if the driver does not answer.
template <class Answer>
Answer askDriver(const std::string& interface, std::uint32_t command) {
  Answer answer{.cmd = command};
  ifreq request{};
  interface.copy(request.ifr_name, IFNAMSIZ - 1);
  request.ifr_data = reinterpret_cast<char*>(&answer);
  const Descriptor socket(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  return ::ioctl(socket.get(), SIOCETHTOOL, &request) == 0 ? answer : Answer{};
}

bool staysInThisHost(const std::string& interface) {
  const std::string driver = askDriver<ethtool_drvinfo>(interface, ETHTOOL_GDRVINFO).driver;
  if (driver == "bridge")
    return std::ranges::all_of(namesIn("/sys/class/net/" + interface + "/brif"), staysInThisHost);
  return driver == "veth" || driver == "tun" || driver == "dummy";
}

std::uint32_t speedOf(const std::string& interface) {
  const auto link = askDriver<ethtool_cmd>(interface, ETHTOOL_GSET);
  const std::uint32_t speed = ethtool_cmd_speed(&link);
  return speed == static_cast<std::uint32_t>(SPEED_UNKNOWN) ? 0 : speed;
}

bool isNamedBy(const Interface& interface, const std::string& word) {
  const std::vector<std::string> parts = split(word, "/");
  in_addr network{};
  if (parts.size() != 2 || ::inet_pton(AF_INET, parts[0].c_str(), &network) != 1)
    return interface.name == word;
  const auto bits = static_cast<std::uint32_t>(parseInteger(parts[1]).value_or(32));
  return ((interface.address ^ ntohl(network.s_addr)) & maskOf(bits)) == 0;
}

// What the gang's nodes have in one subnet, dead ends aside.
struct SubnetUse {
  std::set<std::size_t> nodes;
  std::set<std::uint32_t> addresses;
  bool repeatsAnAddress = false;
  std::uint32_t leastSpeed = UINT32_MAX;
};

std::map<std::string, SubnetUse> subnetsOf(const std::vector<Interfaces>& nodes) {
  std::map<std::string, SubnetUse> subnets;
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    for (const Interface& interface : nodes[node]) {
      if (interface.role == Role::deadEnd) continue;
      SubnetUse& use = subnets[interface.subnet()];
      use.nodes.insert(node);
      if (!use.addresses.insert(interface.address).second) use.repeatsAnAddress = true;
      use.leastSpeed = std::min(use.leastSpeed, interface.speed);
    }
  }
  return subnets;
}

}  // namespace

std::string Interface::subnet() const {
  const std::uint32_t network = address & maskOf(prefixBits);
  return fmt::format("{}.{}.{}.{}/{}", network >> 24, network >> 16 & 255, network >> 8 & 255, network & 255,
                     prefixBits);
}

Interfaces readInterfaces(const std::string& peer) {
  ifaddrs* list = nullptr;
  if (::getifaddrs(&list) != 0) return {};
  const std::unique_ptr<ifaddrs, decltype(&::freeifaddrs)> owned(list, ::freeifaddrs);
  const sockaddr_storage source = sourceToward(peer);
  std::string route;
  Interfaces interfaces;
  for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
    if (sameIp(entry->ifa_addr, reinterpret_cast<const sockaddr*>(&source))) route = entry->ifa_name;
    if (entry->ifa_addr == nullptr || entry->ifa_addr->sa_family != AF_INET ||
        (entry->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP) {
      continue;
    }
    const bool deadEnd = (entry->ifa_flags & IFF_RUNNING) == 0 || staysInThisHost(entry->ifa_name);
    interfaces.push_back({entry->ifa_name, ipv4Of(entry->ifa_addr),
                          static_cast<std::uint32_t>(std::popcount(ipv4Of(entry->ifa_netmask))),
                          speedOf(entry->ifa_name), deadEnd ? Role::deadEnd : Role::other});
  }
  for (Interface& interface : interfaces) {
    if (interface.name == route) interface.role = Role::route;
  }
  return interfaces;
}

void markNamed(Interfaces& interfaces, const std::string& setting) {
  const std::vector<std::string> words = split(setting, ", ");
  std::vector<std::string> present;
  for (Interface& interface : interfaces) {
    if (std::ranges::any_of(words, [&](const std::string& word) { return isNamedBy(interface, word); }))
      interface.role = Role::named;
    present.push_back(fmt::format("{} ({})", interface.name, interface.subnet()));
  }
  if (std::ranges::count(interfaces, Role::named, &Interface::role) > 0) return;
  throw Error(
      fmt::format("mpi_interface = \"{}\" names no interface of this node, which has {}; correct or remove "
                  "it in the node's host.toml, and restart its agent",
                  setting, present.empty() ? "only loopback" : join(present, ", ")));
}

std::vector<Interfaces> chooseInterfaces(const std::vector<Interfaces>& nodes) {
  const std::map<std::string, SubnetUse> subnets = subnetsOf(nodes);
  const auto isShared = [&](const Interface& interface) {
    const SubnetUse& use = subnets.at(interface.subnet());
    return use.nodes.size() > 1 && !use.repeatsAnAddress;
  };
  // Some libraries take only the first, so all nodes must put the same network there.
  const auto merit = [&](const Interface& interface) {
    const SubnetUse& use = subnets.at(interface.subnet());
    return std::tuple(use.nodes.size() == nodes.size() ? use.leastSpeed : 0, interface.role,
                      interface.subnet());
  };
  bool needed = false;
  std::vector<Interfaces> chosen = nodes;
  for (Interfaces& own : chosen) {
    const bool named = std::ranges::count(own, Role::named, &Interface::role) > 0;
    const auto dropped = std::erase_if(own, [&](const Interface& interface) {
      if (named) return interface.role != Role::named;
      return interface.role == Role::deadEnd || (interface.role == Role::other && !isShared(interface));
    });
    if (own.empty()) return {};
    needed = needed || named || dropped > 0;
    std::ranges::stable_sort(own, std::greater(), merit);
  }
  return needed ? chosen : std::vector<Interfaces>();
}

}  // namespace gangway::mpi
