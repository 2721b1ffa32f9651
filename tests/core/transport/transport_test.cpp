#include <gtest/gtest.h>
#include <sys/socket.h>

#include <array>
#include <csignal>
#include <thread>

#include "core/os/files.hpp"
#include "core/transport/channel.hpp"
#include "core/transport/http_connection.hpp"
#include "core/transport/socket.hpp"
#include "core/transport/worker.hpp"

namespace gangway {
namespace {

class Transport : public testing::Test {
 protected:
  Transport() {
    std::array<int, 2> ends{};
    EXPECT_EQ(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
    near = Descriptor(ends[0]);
    far = Descriptor(ends[1]);
  }

  // What a server that echoes each request's target and body answers to `bytes`.
  std::string exchange(const std::string& bytes) {
    std::optional<HttpConnection> server;
    server.emplace(loop, std::move(near),
                   HttpConnection::Handlers{[&](const HttpRequest& request) {
                                              server->respond({200, request.target + request.body});
                                            },
                                            [&] { server.reset(); }});
    std::string answer;
    Stream client(loop, std::move(far),
                  {[&](std::string_view got) { return answer += got, got.size(); },
                   [&](const std::string&) { loop.stop(); }});
    client.write(bytes);
    loop.run();
    return answer;
  }

  Loop loop;
  Descriptor near;
  Descriptor far;
};

TEST_F(Transport, FramesArriveWholeAndInOrderWhateverTheirSize) {
  const std::vector<std::string> sent{"a", "", std::string(3 << 20, 'x'), "b"};
  std::vector<std::string> received;
  std::optional<Channel> sender(std::in_place, loop, std::move(near), Channel::Handlers{});
  const Channel receiver(loop, std::move(far),
                         {[&](std::string_view payload) { received.emplace_back(payload); },
                          [&](const std::string&) { loop.stop(); }});
  for (const std::string& payload : sent) sender->send(payload);
  EXPECT_GT(sender->unsent(), 0U);
  sender->whenSent([&] { sender.reset(); });
  loop.run();
  EXPECT_TRUE(received == sent);
}

TEST_F(Transport, AFrameOverTheLimitClosesTheChannelBeforeItArrives) {
  std::string reason;
  const Channel receiver(
      loop, std::move(far),
      {[](std::string_view) { ADD_FAILURE(); }, [&](const std::string& why) { reason = why, loop.stop(); }},
      100);
  ASSERT_TRUE(writeAll(near.get(), frame(std::string(101, 'x')).substr(0, 4)));
  loop.run();
  EXPECT_EQ(reason, "a frame of 101 bytes is over the limit of 100");
}

TEST_F(Transport, AChannelDestroyedInItsHandlerDeliversNothingMore) {
  int frames = 0;
  std::optional<Channel> receiver;
  receiver.emplace(loop, std::move(far), Channel::Handlers{[&](std::string_view) {
                     ++frames;
                     receiver.reset();
                     loop.post([&] { loop.stop(); });
                   }});
  ASSERT_TRUE(writeAll(near.get(), frame("one") + frame("two")));
  loop.run();
  EXPECT_EQ(frames, 1);
}

TEST_F(Transport, APausedChannelKeepsItsFramesUntilItResumes) {
  std::string story;
  std::optional<Channel> receiver;
  receiver.emplace(loop, std::move(far),
                   Channel::Handlers{[&](std::string_view payload) {
                                       story += payload;
                                       receiver->pause();
                                       loop.post([&] { story += "-", receiver->resume(); });
                                     },
                                     [&](const std::string&) { loop.stop(); }});
  ASSERT_TRUE(writeAll(near.get(), frame("a") + frame("b")));
  near.close();
  loop.run();
  EXPECT_EQ(story, "a-b-");
}

TEST_F(Transport, AReplacedOrDestroyedTimerDoesNotFire) {
  std::string fired;
  Timer kept(loop);
  kept.after(Duration(0), [&] { fired += "replaced"; });
  kept.after(Duration(1), [&] { fired += "kept", loop.stop(); });
  Timer(loop).after(Duration(0), [&] { fired += "destroyed"; });
  loop.run();
  EXPECT_EQ(fired, "kept");
}

TEST_F(Transport, AWorkerWorksOffTheLoopAndAnswersOnIt) {
  std::thread::id worked;
  std::thread::id answered;
  Worker worker(loop);
  worker.run([] { throw Error("a failure that is only logged"); });
  worker.run([&] { worked = std::this_thread::get_id(); },
             [&] { answered = std::this_thread::get_id(), loop.stop(); });
  loop.run();
  EXPECT_NE(worked, std::this_thread::get_id());
  EXPECT_EQ(answered, std::this_thread::get_id());
}

TEST_F(Transport, PipelinedAndChunkedRequestsAreAnsweredInTurn) {
  const std::string answer = exchange(
      "GET /one HTTP/1.1\r\n\r\n"
      "POST /two HTTP/1.1\r\nConnection: close\r\nTransfer-Encoding: "
      "chunked\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\n\r\n");
  EXPECT_NE(answer.find("\r\n\r\n/oneHTTP/1.1 200"), std::string::npos) << answer;
  EXPECT_TRUE(answer.ends_with("\r\n\r\n/twoabc")) << answer;
}

TEST_F(Transport, ABodyOverTheLimitIsRefusedFromItsHeader) {
  EXPECT_TRUE(exchange("POST / HTTP/1.1\r\nContent-Length: 999999999\r\n\r\n").starts_with("HTTP/1.1 413"));
}

TEST_F(Transport, AHeaderOverTheLimitIsRefused) {
  EXPECT_TRUE(exchange("GET /" + std::string(maxRequestHeaderBytes, 'a')).starts_with("HTTP/1.1 431"));
}

TEST_F(Transport, AFieldOverTheLimitIsRefused) {
  const std::string request = "GET / HTTP/1.1\r\nCookie: " + std::string(70'000, 'a') + "\r\n\r\n";
  EXPECT_TRUE(exchange(request).starts_with("HTTP/1.1 431"));
}

TEST_F(Transport, TheAnswerToHeadHasNoBody) {
  const std::string answer =
      exchange("HEAD /one HTTP/1.1\r\n\r\nGET /two HTTP/1.1\r\nConnection: close\r\n\r\n");
  EXPECT_NE(answer.find("\r\n\r\nHTTP/1.1 200"), std::string::npos) << answer;
  EXPECT_TRUE(answer.ends_with("\r\n\r\n/two")) << answer;
}

TEST_F(Transport, ASignalReachesTheLoopAndFailsNoBlockingCall) {
  int heard = 0;
  const Signals signals(loop, {SIGUSR2}, [&](int signal) { heard = signal, loop.stop(); });
  struct sigaction action{};
  ASSERT_EQ(::sigaction(SIGUSR2, nullptr, &action), 0);
  EXPECT_NE(action.sa_flags & SA_RESTART, 0);
  ASSERT_EQ(std::raise(SIGUSR2), 0);
  loop.run();
  EXPECT_EQ(heard, SIGUSR2);
}

TEST_F(Transport, WhatIsNotHttpIsRefused) {
  EXPECT_TRUE(exchange("\x01\x02 nonsense\r\n\r\n").starts_with("HTTP/1.1 400"));
}

TEST(Target, AnyTextSurvivesAQuery) {
  const Target target{"/v1/jobs", {{"constraint", "a + b == \"x&y=%\xC3\xA9\"\r\n"}, {"ids", "1,2"}}};
  EXPECT_EQ(Target::parse(target.text()).query, target.query);
  EXPECT_EQ(target.text().find_first_of(" \r\n"), std::string::npos);
  EXPECT_THROW(Target::parse("/x?a=%4"), Error);
}

TEST(Socket, APathLongerThanSockaddrWorks) {
  const std::string top = testing::TempDir() + "gangway-socket-" + std::to_string(::getpid());
  const std::string directory = top + "/" + std::string(150, 'd');
  makeDirectories(directory);
  const Descriptor listening = listenAt(directory + "/s.sock");
  const Descriptor connected = connectTo(directory + "/s.sock");
  removeTree(top);
  ASSERT_TRUE(connected);
  EXPECT_EQ(peerUser(connected.get()), ::geteuid());
}

}  // namespace
}  // namespace gangway
