// A node's side against the real server, over its socket, on real directories.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "agents/transfer/arrival.hpp"
#include "agents/transfer/inputs.hpp"
#include "agents/transfer/outputs.hpp"
#include "agents/transfer/paths.hpp"
#include "agents/transfer/sender.hpp"
#include "agents/transfer/server.hpp"
#include "core/os/files.hpp"
#include "core/text/strings.hpp"
#include "core/transport/socket.hpp"

namespace gangway::transfer {
namespace {

using Names = std::vector<std::string>;

std::string newDirectory() {
  std::string path = testing::TempDir() + "transfer-XXXXXX";
  if (::mkdtemp(path.data()) == nullptr) throw systemError("cannot make " + path);
  return path;
}

template <class Work>
std::string failureOf(const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "no failure";
}

Origin attempt(std::uint32_t number, std::string node = "n1") {
  return {{{ClusterId{7}, 0}, number}, std::move(node), true};
}

class Transfer : public testing::Test {
 protected:
  Transfer() {
    for (const std::string& directory : {home.agentDirectory(submitAgentName), iwd})
      makeDirectories(directory);
    server.emplace(home, 1);
  }
  ~Transfer() override {
    server.reset();
    removeTree(home.root);
  }

  // A plan for one slot of each rank.
  Plan planOf(std::uint32_t ranks, const std::vector<Source>& inputs = {}) const {
    Plan plan{attempt(1)};
    for (std::uint32_t rank = 0; rank < ranks; ++rank) {
      plan.slots.push_back({.rank = rank,
                            .scratch = home.root + "/scratch/" + std::to_string(rank),
                            .inputs = inputs,
                            .iwd = iwd});
      makeDirectories(plan.slots.back().scratch);
    }
    return plan;
  }

  std::int64_t append(const Origin& origin, std::int64_t offset, const std::string& bytes) {
    std::int64_t position = -1;
    caller.call([&](const Link& link) {
      link.send(Append{origin, iwd + "/out", offset, bytes});
      position = link.receiveOnly<Position>().offset;
      link.send(End{});
    });
    return position;
  }

  void deliver(const Deliver& delivery, const Entry& entry, const std::string& bytes) {
    caller.call([&](const Link& link) {
      for (const Message& message : {Message(delivery), Message(entry), Message(Data{bytes}), Message(End{})})
        link.send(message);
      link.receiveOnly<End>();
    });
  }

  void deliverResult(const Origin& origin, std::uint32_t rank, const std::string& bytes) {
    deliver({origin}, {rank, iwd + "/result", false, 0644}, bytes);
  }

  // Stands in for the submit host for one session.
  std::jthread serveOnce(std::function<void(const Link&)> session) {
    server.reset();
    return std::jthread([listener = listenAt(serverAddress(home)), session = std::move(session)] {
      pollfd entry{listener.get(), POLLIN};
      ::poll(&entry, 1, -1);
      const Descriptor socket(::accept(listener.get(), nullptr, nullptr));
      session(Link(socket.get()));
    });
  }

  Home home{newDirectory()};
  std::string iwd = home.root + "/iwd";
  std::optional<Server> server;
  Caller caller{serverAddress(home)};
};

TEST_F(Transfer, AnInputCrossesOnceForAllOfANodesSlots) {
  const Plan plan = planOf(3, {{"/data/in", "in"}});
  const auto host = serveOnce([](const Link& link) {
    EXPECT_EQ(link.receiveOnly<Fetch>().sources.size(), 1U);
    for (const Message& message :
         {Message(Entry{0, "in", false, 0644}), Message(Data{"text"}), Message(End{})})
      link.send(message);
  });
  fetchInputs(caller, plan);
  for (const SlotPlan& slot : plan.slots) {
    EXPECT_EQ(readFile(slot.scratch + "/in"), "text");
    EXPECT_EQ(newFiles(slot), Names{});
  }
}

TEST_F(Transfer, ANodeRefusesNamesThatLeaveItsSandbox) {
  for (const std::string& name :
       Names{"../escaped", "a/../../escaped", home.root + "/scratch/escaped", ".", std::string("a\0b", 3)}) {
    const auto host = serveOnce([&](const Link& link) {
      link.receive();
      for (const Message& message : {Message(Entry{0, name}), Message(Data{"text"}), Message(End{})})
        link.send(message);
    });
    EXPECT_NE(failureOf([&] { fetchInputs(caller, planOf(1, {{"/in", "in"}})); }), "no failure") << name;
    EXPECT_EQ(namesIn(home.root + "/scratch"), Names{"0"});
    EXPECT_EQ(namesIn(home.root + "/scratch/0"), Names{});
  }
}

TEST_F(Transfer, KeptFilesCannotLeaveTheirDirectory) {
  EXPECT_NE(failureOf([&] { deliver({attempt(1), true}, {0, "../../escaped"}, "text"); }).find("outside"),
            std::string::npos);
}

TEST_F(Transfer, ALargeFileTravelsInBoundedChunks) {
  constexpr off_t size = off_t{20} << 20;
  ASSERT_EQ(::ftruncate(openFile(iwd + "/large", O_WRONLY | O_CREAT).get(), size), 0);
  off_t total = 0;
  caller.call([&](const Link& link) {
    link.send(Fetch{attempt(1), {{iwd + "/large", "large"}}});
    link.receiveOnly<Entry>();
    for (Message message = link.receive(); const auto* data = std::get_if<Data>(&message);
         message = link.receive()) {
      EXPECT_LE(data->bytes.size(), chunkBytes);
      if (total == 0) {
        EXPECT_NE(server->report().find(R"("direction":"input","job":"7.0")"), std::string::npos);
      }
      total += std::ssize(data->bytes);
    }
  });
  EXPECT_EQ(total, size);
}

TEST_F(Transfer, ASessionBeyondTheLimitWaitsItsTurn) {
  Descriptor first = connectTo(serverAddress(home));
  Link(first.get()).send(Append{attempt(1), iwd + "/out"});
  Link(first.get()).receiveOnly<Position>();
  const Descriptor second = connectTo(serverAddress(home));
  Link(second.get()).send(Enquiry{attempt(1)});
  pollfd answer{second.get(), POLLIN};
  EXPECT_EQ(::poll(&answer, 1, 100), 0);
  first.close();
  EXPECT_EQ(Link(second.get()).receiveOnly<Enquiry>().finished, std::nullopt);
}

TEST_F(Transfer, ACutDeliveryLeavesTheOldFileAndNoDraft) {
  replaceFile(iwd + "/result", "old");
  caller.call([&](const Link& link) {
    for (const Message& message :
         {Message(Deliver{attempt(1)}), Message(Entry{0, iwd + "/result"}), Message(Data{"new"}),
          Message(Entry{0, iwd + "/dir/second"}), Message(Data{"half"})}) {
      link.send(message);
    }
  });
  // The only thread is done with that session once it serves the next.
  caller.call([&](const Link& link) {
    link.send(Enquiry{attempt(1)});
    link.receive();
  });
  EXPECT_EQ(namesIn(iwd), Names{"result"});
  EXPECT_EQ(readFile(iwd + "/result"), "old");
}

TEST_F(Transfer, TheLowestRanksFileStandsWhicheverComesFirst) {
  deliverResult(attempt(1, "n3"), 4, "four");
  deliverResult(attempt(1, "n1"), 0, "zero");
  server.emplace(home, 1);
  deliverResult(attempt(1, "n2"), 2, "two");
  EXPECT_EQ(readFile(iwd + "/result"), "zero");
  EXPECT_EQ(namesIn(iwd), Names{"result"});
}

TEST_F(Transfer, WhatAnEarlierAttemptSendsLateIsDropped) {
  deliverResult(attempt(2), 0, "second");
  append(attempt(2), 0, "second");
  server.emplace(home, 1);
  deliverResult(attempt(1), 0, "first");
  append(attempt(1), 0, "first");
  EXPECT_EQ(readFile(iwd + "/result"), "second");
  EXPECT_EQ(readFile(iwd + "/out"), "second");
}

TEST_F(Transfer, AppendsAreTakenOnceAndEachAttemptStartsAnew) {
  replaceFile(iwd + "/out", "from an earlier job\n");
  EXPECT_EQ(append(attempt(1, "n1"), 0, "a1\n"), 3);
  EXPECT_EQ(append(attempt(1, "n2"), 0, "b1\n"), 3);
  server.emplace(home, 1);
  EXPECT_EQ(append(attempt(1, "n1"), 0, "a1\n"), 3);
  EXPECT_EQ(append(attempt(1, "n1"), 9, "gap\n"), 3);
  EXPECT_EQ(append(attempt(1, "n1"), 3, "a2\n"), 6);
  EXPECT_EQ(readFile(iwd + "/out"), "a1\nb1\na2\n");
  EXPECT_EQ(append(attempt(2, "n2"), 0, "again\n"), 6);
  EXPECT_EQ(readFile(iwd + "/out"), "again\n");
}

TEST_F(Transfer, AnAppendThatDiedHalfWayIsUndone) {
  append(attempt(1), 0, "whole\n");
  const std::string record = home.agentDirectory(submitAgentName) + "/transfers/7.0.json";
  replaceFile(record, replaceAll(readFile(record), R"("undoTo":-1)", R"("undoTo":6)"));
  replaceFile(iwd + "/out", "whole\nhal");
  append(attempt(1), 6, "half\n");
  EXPECT_EQ(readFile(iwd + "/out"), "whole\nhalf\n");
}

TEST_F(Transfer, LoopsDepthAndSizeAreRefusedWithTheFile) {
  makeDirectories(iwd + "/loop");
  ASSERT_EQ(::symlink(".", (iwd + "/loop/self").c_str()), 0);
  makeDirectories(iwd + "/deep/" + join(Names(maxTreeDepth + 1, "d"), "/"));
  replaceFile(iwd + "/big", "12345");
  for (const auto& [name, cause] : {std::pair{"loop", "loop/self is a symbolic link"},
                                    {"deep", "directories deep"},
                                    {"big", "big the files exceed"}}) {
    Plan plan = planOf(1, {{below(iwd, name), name}});
    plan.inputByteLimit = 4;
    EXPECT_NE(failureOf([&] { fetchInputs(caller, plan); }).find(cause), std::string::npos) << name;
  }
}

TEST_F(Transfer, ACallerThatWaitsForTheSubmitHostCanBeCancelled) {
  server.reset();
  const std::jthread canceller([this] { caller.cancel(); });
  EXPECT_THROW(fetchInputs(caller, planOf(1)), Cancelled);
}

TEST(Remaps, FollowTheLongestLeadingDirectory) {
  const SlotPlan slot{
      .iwd = "/iwd",
      .remaps = parseRemaps(R"(a = b; d=/abs; d/e = in/ ; x\;y\=z = "q" ; ./t/ = /dev/null;)")};
  for (const auto& [name, destination] : {std::pair{"a", "/iwd/b"},
                                          {"ab", "/iwd/ab"},
                                          {"d/f", "/abs/f"},
                                          {"d/e/g", "/iwd/in/e/g"},
                                          {"x;y=z", "/iwd/\"q\""},
                                          {"t/u", "/dev/null"}}) {
    EXPECT_EQ(slot.destinationOf(name), destination);
  }
  for (const char* wrong : {"a", "a =", "= b", "a = https://example.org/b"})
    EXPECT_THROW(parseRemaps(wrong), Error) << wrong;
}

}  // namespace
}  // namespace gangway::transfer
