// protocol-N.txt, keeper-N.txt and spawn-N.txt have the bytes of every message of version N of their link,
// with no member left empty. Once a version is released its file is fixed, and other bytes need a new
// version.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <boost/core/demangle.hpp>
#include <fstream>
#include <sstream>
#include <typeinfo>

#include "agents/chirp/request.hpp"
#include "agents/daemon/routed_message.hpp"
#include "agents/keeper/greeting.hpp"
#include "agents/keeper/messages.hpp"
#include "agents/transfer/link.hpp"
#include "core/tls/session.hpp"
#include "core/wire/archive.hpp"
#include "core/wire/joining.hpp"
#include "mpi/exchange/fences.hpp"
#include "mpi/link/reports.hpp"

namespace gangway::wire {
namespace {

// An archive that gives each member a value of its own.
class Filler {
 public:
  template <class T>
  Filler& operator&(T& value) {
    fill(value);
    return *this;
  }

 private:
  template <class T>
  void fill(T& value) {
    if constexpr (std::is_enum_v<T>) {
      value = static_cast<T>(1);
    } else if constexpr (std::is_arithmetic_v<T>) {
      value = static_cast<T>(++count_);
    } else {
      value.serialize(*this, boost::serialization::version<T>::value);
    }
  }
  void fill(std::string& text) { text = "t" + std::to_string(++count_); }
  template <class Rep, class Period>
  void fill(std::chrono::duration<Rep, Period>& duration) {
    duration = std::chrono::duration<Rep, Period>(++count_);
  }
  void fill(Time& time) { time = Time(Duration(++count_)); }
  template <class T>
  void fill(std::optional<T>& optional) {
    fill(optional.emplace());
  }
  template <class T>
  void fill(std::vector<T>& items) {
    fill(items.emplace_back());
  }
  template <class Key, class T>
  void fill(std::map<Key, T>& items) {
    Key key{};
    fill(key);
    fill(items[key]);
  }

  int count_ = 0;
};

template <class Message>
Message filled() {
  Message message;
  Filler() & message;
  return message;
}

std::string goldenLine(std::string_view family, std::string_view name, std::string_view bytes) {
  return fmt::format("{} {} {:02x}\n", family, name,
                     fmt::join(std::vector<unsigned char>(bytes.begin(), bytes.end()), ""));
}

template <class... Messages>
std::string goldenLines(std::string_view family, std::variant<Messages...> message) {
  const auto lineOf = [&](auto alternative) {
    Filler() & alternative;
    message = alternative;
    const std::string bytes = pack(message);
    EXPECT_EQ(pack(unpack<decltype(message)>(bytes)), bytes);
    const std::string name = boost::core::demangle(typeid(alternative).name());
    return goldenLine(family, name.substr(name.rfind(':') + 1), bytes);
  };
  std::string lines;
  ((lines += lineOf(Messages{})), ...);
  return lines;
}

// All that two nodes' spawn layers send each other for one fence.
std::string fenceLines() {
  std::string lines;
  const auto record = [&](mpi::NodeIndex /*peer*/, std::string_view bytes) {
    lines += goldenLine("peer", "Fence", bytes);
  };
  mpi::Fences root(0, record);
  mpi::Fences leaf(1, [&](mpi::NodeIndex peer, std::string_view bytes) {
    record(peer, bytes);
    root.receive(bytes);
  });
  root.enter("t1", {0, 1}, "t2", [](const std::string& /*all*/) {});
  leaf.enter("t1", {0, 1}, "t3", [](const std::string& /*all*/) {});
  return lines;
}

std::string peerLines() {
  std::string lines;
  const auto ignore = [](mpi::NodeIndex /*peer*/, std::string_view /*bytes*/) {};
  mpi::ReliableChannel receiver(
      [&](mpi::NodeIndex /*peer*/, std::string_view bytes) {
        lines += goldenLine("peer", "Acknowledgement", bytes);
      },
      ignore);
  mpi::ReliableChannel sender(
      [&](mpi::NodeIndex /*peer*/, std::string_view bytes) {
        lines += goldenLine("peer", "Message", bytes);
        receiver.receive(0, bytes);
      },
      ignore);
  sender.post(1, "t1");
  // Unacknowledged, so a query and its receipt follow.
  for (int round = 0; round < 2; ++round) sender.repeat();
  return lines;
}

void expectGolden(std::string_view link, std::uint32_t version, const std::string& now) {
  const std::string path = fmt::format("tests/core/wire/{}-{}.txt", link, version);
  std::ostringstream golden;
  golden << std::ifstream(path).rdbuf();
  EXPECT_TRUE(golden.str() == now) << path << " differs from these messages:\n" << now;
}

TEST(Protocol, HasTheBytesOfItsVersion) {
  expectGolden("protocol", Protocols().newest,
               goldenLines("to-negotiator", ToNegotiator()) + goldenLines("to-agent", ToAgent()) +
                   goldenLines("join", std::variant<JoinRequest>()) + goldenLines("joined", JoinAnswer()) +
                   goldenLines("transfer", transfer::Message()) +
                   goldenLine("relay", "RoutedMessage", pack(filled<agent::RoutedMessage>())) + peerLines() +
                   fenceLines());
}

TEST(Protocol, OfTheKeeperHasTheBytesOfItsVersion) {
  expectGolden(
      "keeper", keeper::linkVersion,
      goldenLines("to-keeper", keeper::KeeperOrder()) + goldenLines("from-keeper", keeper::Report()));
}

TEST(Protocol, OfAJobsProcessesHasTheBytesOfItsVersion) {
  expectGolden("spawn", mpi::linkVersion,
               goldenLines("to-spawn", mpi::SpawnOrder()) +
                   goldenLine("from-spawn", "Status", mpi::encodeStatus(filled<Progress>())) +
                   goldenLine("from-spawn", "PeerMessage", mpi::encodePeerMessage(1, "t2")) +
                   goldenLine("chirp", "Request", chirp::Request{"t1", "t2", "t3", "t4"}.encode()) +
                   goldenLine("chirp", "Reply", chirp::Reply{true, "t1"}.encode()));
}

}  // namespace
}  // namespace gangway::wire
