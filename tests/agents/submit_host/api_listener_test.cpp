// The limits of api.sock, made small enough to reach.
#include "agents/submit_host/api_listener.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <thread>
#include <tuple>

#include "core/os/files.hpp"

namespace gangway {
namespace {

using namespace std::chrono_literals;

std::string readToEnd(const Descriptor& socket) {
  std::string text;
  std::array<char, 4096> chunk{};
  for (ssize_t got = 0; (got = ::read(socket.get(), chunk.data(), chunk.size())) > 0;)
    text.append(chunk.data(), static_cast<std::size_t>(got));
  return text;
}

// Answers /late after three turns, and all else at once.
class Door {
 public:
  explicit Door(ApiLimits limits)
      : late_(loop_),
        door_(loop_, path, {},
              {[this, limits](std::uint64_t id, const std::string& /*user*/, const HttpRequest& request) {
                 if (request.target != "/late") return door_.respond(id, {});
                 late_.after(3 * limits.turn, [this, id] { door_.respond(id, {}); });
               },
               [](std::uint64_t /*id*/) {}},
              limits),
        thread_([this] { loop_.run(); }) {}
  ~Door() {
    loop_.post([this] { loop_.stop(); });
    thread_.join();
    ::unlink(path.c_str());
  }

  const std::string path = testing::TempDir() + "door-" + std::to_string(::getpid());

 private:
  Loop loop_;
  Timer late_;
  ApiListener door_;
  std::thread thread_;
};

TEST(ApiListener, HangsUpOnAClientThatIsSilentOrStopsHalfWay) {
  const Door door({.turn = 20ms});
  for (const char* said : {"", "GET / HTTP/1.1\r\nhost"}) {
    const Descriptor socket = connectTo(door.path);
    ASSERT_TRUE(socket);
    std::ignore = writeAll(socket.get(), said);
    EXPECT_EQ(readToEnd(socket), "");
  }
}

TEST(ApiListener, LetsAnAnswerTakeLongerThanATurn) {
  const Door door({.turn = 500ms});
  EXPECT_EQ(httpCall(door.path, {"GET", "/late"}).status, 200);
}

TEST(ApiListener, TurnsAwayAConnectionBeyondTheLimit) {
  const Door door({.connections = 1});
  const Descriptor first = connectTo(door.path);
  const HttpResponse refusal = httpCall(door.path, {"GET", "/"});
  EXPECT_EQ(refusal.status, 429);
  EXPECT_NE(refusal.body.find("its limit"), std::string::npos);
}

TEST(ApiListener, CountsOnlyTheBytesThatAreUnderWay) {
  const Door door({.bytesPerUser = 1000});
  for (int call = 0; call < 5; ++call)
    EXPECT_EQ(httpCall(door.path, {"POST", "/", std::string(800, 'x')}).status, 200);
  EXPECT_EQ(httpCall(door.path, {"POST", "/", std::string(1001, 'x')}).status, 429);
  EXPECT_EQ(httpCall(door.path, {"GET", "/"}).status, 200);
}

}  // namespace
}  // namespace gangway
