#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/socket.h>

#include <array>
#include <future>
#include <optional>

#include "core/tls/tls_channel.hpp"
#include "core/tls/tls_connection.hpp"
#include "core/transport/network.hpp"

namespace gangway {
namespace {

using namespace std::chrono_literals;

class Connections : public testing::Test {
 protected:
  // It echoes each frame.
  void serve(Admission admission = {}, ChannelLimits limits = {}) {
    Descriptor socket = listenOn("127.0.0.1:0");
    port = std::to_string(ownEnd(socket.get()).port);
    const auto onCaller = [this, limits](Accepted caller) {
      server.emplace(loop, std::move(caller),
                     TlsChannel::Handlers{[this](std::string_view frame) { server->send(frame); },
                                          [this](const std::string& reason) { stopFor(reason); }},
                     limits);
    };
    listener.emplace(loop, std::move(socket), manager, onCaller, std::move(admission));
  }

  void stopFor(const std::string& text) {
    heard = text;
    loop.stop();
  }

  // The echo, or why one end closed.
  std::string ask(const std::string& payload, const std::string& host = "127.0.0.1", Duration timeout = 60s) {
    client.emplace(loop, host + ":" + port, node, Expected{}, timeout,
                   TlsChannel::Handlers{[this](std::string_view frame) { stopFor(std::string(frame)); },
                                        [this](const std::string& reason) { stopFor(reason); }});
    client->send(payload);
    loop.run();
    return heard;
  }

  const Authority pool = Authority::create();
  const Credentials manager = Credentials::issuedBy(pool, {"head", Role::negotiator});
  const Credentials node = Credentials::issuedBy(pool, {"n1"});
  Loop loop;
  std::string port;
  std::string heard;
  std::optional<TlsListener> listener;
  std::optional<TlsChannel> server;
  std::optional<TlsChannel> client;
};

TEST_F(Connections, CarryALargeFrameThatWasSentBeforeTheHandshakeToAHostByName) {
  serve();
  const std::string large(3 << 20, 'x');
  EXPECT_TRUE(ask(large, "localhost") == large) << heard.substr(0, 200);
  EXPECT_EQ(server->peer().name, "n1");
}

TEST_F(Connections, CloseOnAFrameOverTheLimit) {
  serve({}, {.frame = 100});
  EXPECT_THAT(ask(std::string(101, 'x')), testing::HasSubstr("over the limit of 100"));
}

TEST_F(Connections, CloseOnAPeerThatTakesNothing) {
  serve({}, {.unsent = 1 << 20});
  ASSERT_EQ(ask("open"), "open");
  for (int sent = 0; sent < 64; ++sent) server->send(std::string(1 << 20, 'x'));
  EXPECT_LT(server->unsent(), 3U << 20);
  while (server->isOpen()) loop.run();
}

TEST_F(Connections, GiveUpOnAPeerThatAcceptsAndSaysNothing) {
  const Descriptor silent = listenOn("127.0.0.1:0");
  port = std::to_string(ownEnd(silent.get()).port);
  EXPECT_THAT(ask("hello", "127.0.0.1", 50ms), testing::HasSubstr("answer within"));
}

TEST_F(Connections, LetAHostInWhileSilentCallersHoldEveryPlace) {
  serve({.timeout = 1h, .places = 4});
  std::vector<Descriptor> silent(12);
  for (Descriptor& socket : silent) socket = dial("127.0.0.1:" + port, 60s);
  EXPECT_EQ(ask("hello"), "hello");
  char byte = 0;
  EXPECT_EQ(::recv(silent.front().get(), &byte, 1, 0), 0);
  EXPECT_EQ(::recv(silent.back().get(), &byte, 1, MSG_DONTWAIT), -1);
}

TEST_F(Connections, SpareAHandshakeUnderWayWhenEveryPlaceIsTaken) {
  serve({.timeout = 1h, .grace = 1h, .places = 1});
  const Descriptor slow = dial("127.0.0.1:" + port, 60s);
  const std::string hello = Session::calling(node, {}).takeOutput();
  ASSERT_EQ(::send(slow.get(), hello.data(), hello.size(), 0), std::ssize(hello));
  const Descriptor newcomer = dial("127.0.0.1:" + port, 60s);
  Watch watch(loop, newcomer.get());
  watch.whenReadable([this] { loop.stop(); });
  loop.run();
  std::array<char, 16384> answer{};
  EXPECT_EQ(::recv(newcomer.get(), answer.data(), answer.size(), 0), 0);
  EXPECT_GT(::recv(slow.get(), answer.data(), answer.size(), MSG_DONTWAIT), 0);
  EXPECT_EQ(::recv(slow.get(), answer.data(), answer.size(), MSG_DONTWAIT), -1);
}

TEST_F(Connections, DropACallerThatStaysSilent) {
  serve({.timeout = 20ms});
  const Descriptor silent = dial("127.0.0.1:" + port, 60s);
  Watch watch(loop, silent.get());
  watch.whenReadable([this] { loop.stop(); });
  loop.run();
  char byte = 0;
  EXPECT_EQ(::recv(silent.get(), &byte, 1, 0), 0);
}

TEST_F(Connections, ServeAThreadThatBlocks) {
  serve();
  auto echoes = std::async(std::launch::async, [this] {
    const Descriptor socket = dial("127.0.0.1:" + port, 60s);
    TlsConnection connection(socket.get(), Session::calling(node, {}), 60s);
    connection.sendFrame("one");
    connection.sendFrame("two");
    const std::string first = connection.receiveFrame(3);
    return first + connection.receiveFrame(3);
  });
  loop.run();
  EXPECT_EQ(echoes.get(), "onetwo");
}

TEST(Addresses, AreReadAsPeopleWriteThem) {
  const std::pair<const char*, const char*> cases[] = {{"head", "head:7"},
                                                       {" Head.example:80 ", "Head.example:80"},
                                                       {"10.0.0.1", "10.0.0.1:7"},
                                                       {"fd00::1", "[fd00::1]:7"},
                                                       {"[fd00::1]", "[fd00::1]:7"},
                                                       {"[::1]:80", "[::1]:80"},
                                                       {":80", ":80"}};
  for (const auto& [written, meant] : cases) EXPECT_EQ(HostPort::parse(written, 7).text(), meant);
  for (const char* wrong :
       {"", "head:", "head:65536", "head:x", "[::1", "[::1]80", "two words", "https://head"})
    EXPECT_THROW(HostPort::parse(wrong), Error) << wrong;
}

}  // namespace
}  // namespace gangway
