// A node's side against the real server, over TLS, on real directories.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "agents/transfer/consoles.hpp"
#include "agents/transfer/file_receiver.hpp"
#include "agents/transfer/input_cache.hpp"
#include "agents/transfer/inputs.hpp"
#include "agents/transfer/output_list.hpp"
#include "agents/transfer/outputs.hpp"
#include "agents/transfer/paths.hpp"
#include "agents/transfer/sender.hpp"
#include "agents/transfer/server.hpp"
#include "core/classad/value.hpp"
#include "core/os/files.hpp"
#include "core/text/strings.hpp"
#include "core/transport/network.hpp"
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

using namespace std::chrono_literals;

// Job 7.0 is a gang with rank 0 on n1, 2 on n2 and 4 on n3. This stands in for the negotiator.
class Transfer : public testing::Test {
 protected:
  Transfer() {
    makeDirectories(iwd);
    for (const auto& [name, text] : {std::pair{"Cmd", "/bin/true"},
                                     {"Iwd", iwd.c_str()},
                                     {"Out", "out"},
                                     {"ShouldTransferFiles", "YES"},
                                     {"TransferInput", "large,loop,deep,big"}}) {
      set(name, text);
    }
    restartServer();
  }
  ~Transfer() override {
    stopServer();
    removeTree(root);
  }

  void set(const std::string& name, const std::string& text) { ad[name] = classad::Value(text).text(); }

  wire::PlacementAnswer answer(const wire::PlacementQuery& query) const {
    const std::map<std::string, std::uint32_t> ranks{{"n1", 0}, {"n2", 2}, {"n3", 4}};
    if (!placed || !ranks.contains(query.node) || query.attempt.job != attempt(1).attempt.job)
      return {query.id};
    wire::Start start{
        .attempt = query.attempt, .parts = {{ad}}, .slots = {{query.node, ranks.at(query.node)}}};
    start.gang.emplace();
    start.inPlace = false;
    return {query.id, std::move(start)};
  }

  void restartServer() {
    stopServer();
    loop.emplace();
    const auto ask = [this](const wire::ToNegotiator& message) {
      if (const auto* query = std::get_if<wire::PlacementQuery>(&message)) {
        ++questions;
        server->receive(answer(*query));
      } else if (!placed) {
        server->receive(wire::QueueAnswer{std::get<wire::QueueQuery>(message).ranges});
      }
    };
    server.emplace(*loop, listenOn(address), host, Server::Setting{root, {}, ask});
    serving = std::thread([this] { loop->run(); });
  }

  void stopServer() {
    if (!server) return;
    loop->post([this] { loop->stop(); });
    serving.join();
    server.reset();
  }

  Credentials credentialsOf(const std::string& name, Role role = Role::node) const {
    return Credentials::issuedBy(authority, {name, role});
  }

  TransferClient callerOf(const std::string& node) const {
    return {credentialsOf(node), {"login", [this] { return address; }}};
  }

  Link linkOver(const Descriptor& socket, Role role = Role::node) const {
    return {socket.get(), Session::calling(credentialsOf("n1", role), {Role::submit, "login"}), 60s};
  }

  // A plan for one slot of each rank.
  TransferPlan planOf(std::uint32_t ranks, const std::vector<Source>& inputs = {}) const {
    TransferPlan plan{.origin = attempt(1), .directory = root};
    for (std::uint32_t rank = 0; rank < ranks; ++rank) {
      plan.slots.push_back(
          {.rank = rank, .scratch = root + "/scratch/" + std::to_string(rank), .inputs = inputs, .iwd = iwd});
      makeDirectories(plan.slots.back().scratch);
    }
    return plan;
  }

  std::int64_t append(const Origin& origin, std::int64_t offset, const std::string& bytes) {
    std::int64_t position = -1;
    callerOf(origin.node).call([&](const Link& link) {
      link.send(Append{origin, iwd + "/out", offset, bytes});
      position = link.receiveOnly<Position>().offset;
      link.send(End{});
    });
    return position;
  }

  void deliver(const Deliver& delivery, const Entry& entry, const std::string& bytes) {
    callerOf(delivery.origin.node).call([&](const Link& link) {
      for (const Message& message : {Message(delivery), Message(entry), Message(Data{bytes}), Message(End{})})
        link.send(message);
      const auto receipt = link.receiveOnly<Receipt>();
      End{receipt.problem}.raise();
    });
  }

  void deliverResult(const Origin& origin, std::uint32_t rank, const std::string& bytes) {
    deliver({origin}, {rank, "result", false, 0644}, bytes);
  }

  // Stands in for the submit host for one session.
  std::jthread serveOnce(std::function<void(const Link&)> session) {
    stopServer();
    return std::jthread([this, listener = listenAt(address), session = std::move(session)] {
      pollfd entry{listener.get(), POLLIN};
      ::poll(&entry, 1, -1);
      const Descriptor socket(::accept(listener.get(), nullptr, nullptr));
      session(Link(socket.get(), Session::answering(host), 60s));
    });
  }

  std::string failureOfFetch(const Origin& origin, const Source& source) const {
    return failureOf([&] {
      callerOf(origin.node).call([&](const Link& link) {
        link.send(Fetch{origin, {source}});
        link.receiveOnly<Entry>();
      });
    });
  }

  std::string root = newDirectory();
  std::string iwd = root + "/iwd";
  std::string address = root + "/transfer.sock";
  Authority authority = Authority::create();
  Credentials host = credentialsOf("login", Role::submit);
  // Change it only before the first session.
  AdText ad;
  std::atomic<int> questions = 0;
  std::atomic<bool> placed = true;
  std::optional<Loop> loop;
  std::optional<Server> server;
  std::thread serving;
  TransferClient client = callerOf("n1");
  InputCache cache{{[this] { return root; }, [] { return 0; }}};
};

TEST_F(Transfer, ANodeGetsOnlyTheInputsThatTheJobNames) {
  for (const char* name : {"/big", "/secret"}) replaceFile(iwd + name, "text");
  EXPECT_EQ(failureOfFetch(attempt(1), {iwd + "/big", "big"}), "no failure");
  for (const std::string& path : {iwd + "/secret", iwd + "/big/../secret", iwd})
    EXPECT_NE(failureOfFetch(attempt(1), {path, "big"}).find("does not name"), std::string::npos) << path;
}

TEST_F(Transfer, ANodeGetsNothingOfAnAttemptThatIsPlacedElsewhere) {
  replaceFile(iwd + "/big", "text");
  EXPECT_NE(failureOfFetch(attempt(1, "n9"), {iwd + "/big", "big"}).find("not placed on n9"),
            std::string::npos);
  // What it says of itself counts for nothing.
  const auto asAnother = [&](const Link& link) {
    link.send(Fetch{attempt(1, "n1")});
    link.receiveOnly<End>();
  };
  EXPECT_NE(failureOf([&] { callerOf("n9").call(asAnother); }).find("not placed on n9"), std::string::npos);
}

TEST_F(Transfer, OnlyANodeIsServed) {
  const Descriptor socket = dial(address, 60s);
  const auto enquire = [&] {
    const Link link = linkOver(socket, Role::submit);
    link.send(Fetch{attempt(1)});
    link.receive();
  };
  EXPECT_THROW(enquire(), LinkLost);
  EXPECT_EQ(questions, 0);
}

TEST_F(Transfer, ANodeWritesOnlyTheOutputsThatTheJobNames) {
  set("TransferOutput", "result,plots");
  for (const std::string& name : Names{"other", "results", "plots/../other", "../result", iwd + "/other"}) {
    EXPECT_NE(failureOf([&] { deliver({attempt(1)}, {0, name}, "text"); }).find("does not name"),
              std::string::npos)
        << name;
  }
  EXPECT_NE(failureOf([&] { deliverResult(attempt(1, "n2"), 0, "text"); }).find("rank 0 does not run on n2"),
            std::string::npos);
  const auto appendElsewhere = [&](const Link& link) {
    link.send(Append{attempt(1), iwd + "/other", 0, "text"});
    link.receiveOnly<Position>();
  };
  EXPECT_NE(failureOf([&] { client.call(appendElsewhere); }).find("does not name"), std::string::npos);
  EXPECT_EQ(namesIn(iwd), Names{});
  deliver({attempt(1)}, {0, "plots/a", false, 0644}, "text");
  EXPECT_EQ(readFile(iwd + "/plots/a"), "text");
}

TEST_F(Transfer, WithoutAListOnlyPlainNamesReturn) {
  EXPECT_NE(failureOf([&] { deliver({attempt(1)}, {0, ".ssh/keys"}, "text"); }).find("does not name"),
            std::string::npos);
  EXPECT_EQ(namesIn(iwd), Names{});
}

TEST_F(Transfer, AnInputCrossesOnceForAllOfANodesSlots) {
  const TransferPlan plan = planOf(3, {{"/data/in", "in"}});
  const auto host = serveOnce([](const Link& link) {
    EXPECT_EQ(link.receiveOnly<Fetch>().sources.size(), 1U);
    for (const Message& message :
         {Message(Entry{0, "in", false, 0644}), Message(Data{"text"}), Message(End{})})
      link.send(message);
  });
  fetchInputs(client, plan, {cache});
  for (const SlotPlan& slot : plan.slots) {
    EXPECT_EQ(readFile(slot.scratch + "/in"), "text");
    EXPECT_TRUE(listOutputs(plan, slot, false).outputs.empty());
  }
}

TEST_F(Transfer, ANodeRefusesNamesThatLeaveItsSandbox) {
  for (const std::string& name :
       Names{"../escaped", "a/../../escaped", root + "/scratch/escaped", ".", std::string("a\0b", 3)}) {
    const auto host = serveOnce([&](const Link& link) {
      link.receive();
      for (const Message& message : {Message(Entry{0, name}), Message(Data{"text"}), Message(End{})})
        link.send(message);
    });
    EXPECT_NE(failureOf([&] { fetchInputs(client, planOf(1, {{"/in", "in"}}), {cache}); }), "no failure")
        << name;
    EXPECT_EQ(namesIn(root + "/scratch"), Names{"0"});
    EXPECT_EQ(namesIn(root + "/scratch/0"), Names{});
  }
}

TEST_F(Transfer, KeptFilesCannotLeaveTheirDirectory) {
  set("WhenToTransferOutput", "ON_EXIT_OR_EVICT");
  EXPECT_NE(
      failureOf([&] { deliver({attempt(1), true}, {0, "0/../../../escaped"}, "text"); }).find("outside"),
      std::string::npos);
}

TEST_F(Transfer, ALargeFileTravelsInBoundedChunks) {
  constexpr off_t size = off_t{20} << 20;
  ASSERT_EQ(::ftruncate(openFile(iwd + "/large", O_WRONLY | O_CREAT).get(), size), 0);
  off_t total = 0;
  client.call([&](const Link& link) {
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

TEST_F(Transfer, ASessionBeyondTheLimitWaitsItsTurnButLiveOutputDoesNot) {
  Descriptor first = dial(address, 60s);
  linkOver(first).send(Deliver{attempt(1)});
  while (server->report().find("7.0") == std::string::npos) std::this_thread::sleep_for(1ms);
  const Descriptor second = dial(address, 60s);
  const Link waiting = linkOver(second);
  waiting.send(Fetch{attempt(1)});
  std::atomic<bool> served = false;
  std::thread reader([&] {
    waiting.receiveOnly<End>();
    served = true;
  });
  EXPECT_EQ(append(attempt(1), 0, "live\n"), 5);
  EXPECT_FALSE(served);
  first.close();
  reader.join();
}

TEST_F(Transfer, AConnectionServesOneSessionAfterAnotherUntilOneFails) {
  KeptConnections kept;
  TransferClient keeping(credentialsOf("n1"), {"login", [this] { return address; }}, &kept);
  const auto fetchNothing = [](const Link& link) {
    link.send(Fetch{attempt(1)});
    link.receiveOnly<End>();
  };
  keeping.call(fetchNothing);
  // No other connection can be made now. There is one turn, which each session must give back.
  ASSERT_EQ(std::rename(address.c_str(), (address + ".away").c_str()), 0);
  std::optional<Connection> connection = kept.take({"login", address});
  ASSERT_TRUE(connection);
  for (int session = 0; session < 3; ++session) fetchNothing(connection->link);
  connection->link.send(Ping{});
  connection->link.receiveOnly<Ping>();
  kept.keep({"login", address}, *std::move(connection));
  keeping.call(fetchNothing);

  const auto ofAnotherJob = [](const Link& link) {
    link.send(Fetch{{{{ClusterId{8}, 0}, 1}, "n1"}});
    link.receiveOnly<End>();
  };
  EXPECT_NE(failureOf([&] { keeping.call(ofAnotherJob); }).find("not placed"), std::string::npos);
  EXPECT_FALSE(kept.take({"login", address}));
}

TEST_F(Transfer, AKeptConnectionToAnAgentThatHasRestartedIsReplaced) {
  KeptConnections kept;
  TransferClient keeping(credentialsOf("n1"), {"login", [this] { return address; }}, &kept);
  int tries = 0;
  for (int round = 0; round < 2; ++round, restartServer()) {
    keeping.call([&](const Link& link) {
      ++tries;
      link.send(Fetch{attempt(1)});
      link.receiveOnly<End>();
    });
  }
  EXPECT_EQ(tries, 2);
}

TEST_F(Transfer, ACutDeliveryLeavesTheOldFileAndNoDraft) {
  replaceFile(iwd + "/result", "old");
  client.call([&](const Link& link) {
    for (const Message& message :
         {Message(Deliver{attempt(1)}), Message(Entry{0, "result"}), Message(Data{"new"}),
          Message(Entry{0, "second"}), Message(Data{"half"})}) {
      link.send(message);
    }
    while (namesIn(iwd).size() < 3) std::this_thread::sleep_for(1ms);
  });
  stopServer();
  EXPECT_EQ(namesIn(iwd), Names{"result"});
  EXPECT_EQ(readFile(iwd + "/result"), "old");
}

TEST_F(Transfer, TheLowestRanksFileHasTheNameWhicheverComesFirstAndTheOthersAreKept) {
  deliverResult(attempt(1, "n3"), 4, "four");
  deliverResult(attempt(1, "n1"), 0, "zero");
  restartServer();
  for (int repeat = 0; repeat < 2; ++repeat) deliverResult(attempt(1, "n2"), 2, "two");
  EXPECT_EQ(readFile(iwd + "/result"), "zero");
  EXPECT_EQ(readFile(iwd + "/result.rank2"), "two");
  EXPECT_EQ(readFile(iwd + "/result.rank4"), "four");
  EXPECT_EQ(namesIn(iwd).size(), 3U);
}

TEST_F(Transfer, StoredRecordsSayWhoWroteAFileAndWhatAnAttemptReturned) {
  stopServer();
  set("ShouldTransferFiles", "IF_NEEDED");
  set("TransferInput", "");
  replaceFile(iwd + "/result", "four");
  // As sha256sum gives it.
  const std::unique_ptr<FILE, int (*)(FILE*)> digest(
      ::popen(("printf %s " + iwd + "/result | sha256sum").c_str(), "r"), ::pclose);
  std::string hash(16, '0');
  ASSERT_EQ(std::fread(hash.data(), 1, hash.size(), digest.get()), hash.size());
  replaceFile(root + "/transfers/7.names", "\n" + std::to_string(std::stoull(hash, nullptr, 16)) + " 0 4 2");
  replaceFile(iwd + "/state", "saved");
  replaceFile(root + "/transfers/7.0.returned",
              join(Names{"0", "run/state", iwd + "/state", "1 5 0", ""}, std::string(1, '\0')));
  restartServer();

  TransferPlan plan = planOf(1);
  plan.origin = attempt(2);
  plan.returnsAll = true;
  fetchInputs(client, plan, {cache});
  EXPECT_EQ(readFile(plan.slots.front().scratch + "/run/state"), "saved");
  deliverResult(attempt(2), 0, "zero");
  EXPECT_EQ(readFile(iwd + "/result.rank4"), "four");
}

TEST_F(Transfer, FilesThatAreAlikeArriveOnce) {
  deliverResult(attempt(1, "n2"), 2, "same");
  deliverResult(attempt(1, "n1"), 0, "same");
  deliverResult(attempt(1, "n3"), 4, "same");
  EXPECT_EQ(namesIn(iwd), Names{"result"});
}

TEST_F(Transfer, NoLinkThatLeadsOutOfItsDirectoryIsMade) {
  set("TransferOutput", "plots");
  for (const char* target : {"/etc", "../..", "a/../.."}) {
    const auto send = [&] { deliver({attempt(1)}, {.name = "plots/link", .link = target}, ""); };
    EXPECT_NE(failureOf(send).find("leads out"), std::string::npos) << target;
  }
  EXPECT_EQ(namesIn(iwd), Names{});
}

TEST_F(Transfer, DraftsOfAKilledAgentAndRecordsOfJobsThatHaveLeftAreDeleted) {
  set("WhenToTransferOutput", "ON_EXIT_OR_EVICT");
  deliver({attempt(1), true}, {0, "0/state", false, 0644}, "text");
  deliverResult(attempt(1), 0, "text");
  stopServer();
  for (const char* name : {"/.gangway-7.0.1-n1-0.part", "/.gangway-7.0.1-n1-b-0.part"})
    replaceFile(iwd + name, "half");
  replaceFile(root + "/transfers/7.0.1-n1.drafts", '\0' + iwd + '\0');
  ASSERT_EQ(namesIn(root + "/transfers").size(), 3U);
  placed = false;
  restartServer();
  while (!namesIn(root + "/transfers").empty()) std::this_thread::sleep_for(1ms);
  Names left = namesIn(iwd);
  std::ranges::sort(left);
  EXPECT_EQ(left, (Names{".gangway-7.0.1-n1-b-0.part", "result"}));
}

TEST_F(Transfer, WhatAnEarlierAttemptSendsLateIsDropped) {
  deliverResult(attempt(2), 0, "second");
  append(attempt(2), 0, "second");
  restartServer();
  deliverResult(attempt(1), 0, "first");
  append(attempt(1), 0, "first");
  EXPECT_EQ(readFile(iwd + "/result"), "second");
  EXPECT_EQ(readFile(iwd + "/out"), "second");
}

TEST_F(Transfer, AnAttemptThatWasTakenAwayDoesNotReplaceWhatTheNextWritesInPlace) {
  EXPECT_EQ(append(attempt(1), 0, "first"), 5);
  placed = false;
  replaceFile(iwd + "/out", "second");
  const auto late = [&] { deliver({attempt(1), false, false}, {0, iwd + "/out", false, 0644}, "first"); };
  EXPECT_NE(failureOf(late).find("not placed on n1"), std::string::npos);
  EXPECT_EQ(readFile(iwd + "/out"), "second");
}

TEST_F(Transfer, AppendsAreTakenOnceAndEachAttemptStartsAnew) {
  replaceFile(iwd + "/out", "from an earlier job\n");
  EXPECT_EQ(append(attempt(1, "n1"), 0, "a1\n"), 3);
  EXPECT_EQ(append(attempt(1, "n2"), 0, "b1\n"), 3);
  restartServer();
  EXPECT_EQ(append(attempt(1, "n1"), 0, "a1\n"), 3);
  EXPECT_EQ(append(attempt(1, "n1"), 9, "gap\n"), 3);
  EXPECT_EQ(append(attempt(1, "n1"), 3, "a2\n"), 6);
  EXPECT_EQ(readFile(iwd + "/out"), "a1\nb1\na2\n");
  EXPECT_EQ(append(attempt(2, "n2"), 0, "again\n"), 6);
  EXPECT_EQ(readFile(iwd + "/out"), "again\n");
}

TEST_F(Transfer, ADeliveryThatIsRepeatedAfterTheSandboxHasGoneLeavesTheOutput) {
  TransferPlan plan = planOf(1);
  plan.inPlace = true;
  plan.consoles = {{.local = root + "/stdout", .destination = iwd + "/out"}};
  replaceFile(root + "/stdout", "result\n");
  deliverOutputs(client, plan, Disposal::deliver);
  ASSERT_EQ(readFile(iwd + "/out"), "result\n");

  // The next agent does not know that nothing was streamed.
  removeTree(root + "/stdout");
  plan.consoles.front().watched = true;
  deliverOutputs(client, plan, Disposal::deliver);
  EXPECT_EQ(readFile(iwd + "/out"), "result\n");
}

TEST_F(Transfer, AStreamedOutputThatTheJobHasEmptiedArrivesAsItIsAtTheEnd) {
  TransferPlan plan = planOf(1);
  plan.inPlace = true;
  plan.consoles = {{.local = root + "/stdout", .destination = iwd + "/out", .watched = true}};
  append(attempt(1), 0, "a long beginning\n");
  replaceFile(root + "/stdout", "fatal\n");
  deliverOutputs(client, plan, Disposal::deliver);
  EXPECT_EQ(readFile(iwd + "/out"), "fatal\n");
}

TEST_F(Transfer, ASharedOutputThatTheJobEmptiesLosesNothingThatItWritesAfterwards) {
  TransferPlan plan = planOf(1);
  plan.consoles = {{.local = root + "/stdout", .destination = iwd + "/out", .shared = true}};
  std::string all;
  for (const char* text : {"a warning\n", "short\n", "a last line that is longer than any before\n"}) {
    replaceFile(root + "/stdout", text);
    for (int repeat = 0; repeat < 2; ++repeat)
      EXPECT_TRUE(finishConsole(client, plan, plan.consoles.front()));
    EXPECT_EQ(readFile(iwd + "/out"), all += text);
  }
}

TEST_F(Transfer, AScratchDirectoryThatCannotBeReadDoesNotPassForEmpty) {
  TransferPlan plan = planOf(1);
  const std::string scratch = plan.slots.front().scratch;
  removeTree(scratch);
  ASSERT_EQ(::symlink(scratch.c_str(), scratch.c_str()), 0);
  const auto reason = [&] { return deliverOutputs(client, plan, Disposal::deliver).fault.value().reason; };
  EXPECT_NE(reason().find("cannot read the job's scratch directory"), std::string::npos);
  plan.consoles = {{.local = scratch + "/stdout", .destination = iwd + "/out"}};
  EXPECT_NE(reason().find("cannot read the job's stdout"), std::string::npos);
}

TEST_F(Transfer, AnAppendThatDiedHalfWayIsCompletedAndCostsNoOtherWriterALine) {
  for (const auto& [found, after] : {std::pair{"", "one\ntwo\n"},
                                     {"one\nt", "one\ntwo\n"},
                                     {"one\ntwo\nother\n", "one\ntwo\nother\n"},
                                     {"other\n", "other\none\ntwo\n"}}) {
    const std::string record = root + "/transfers/7.0.json";
    removeTree(record);
    append(attempt(1), 0, "whole\n");
    replaceFile(record, replaceAll(readFile(record), R"("pending":{})", R"("pending":{"n1":6})"));
    replaceFile(iwd + "/out", std::string("whole\n") + found);
    EXPECT_EQ(append(attempt(1), 6, "one\ntwo\n"), 14);
    EXPECT_EQ(readFile(iwd + "/out"), std::string("whole\n") + after);
  }
}

TEST_F(Transfer, LoopsDepthAndSizeAreRefusedWithTheFile) {
  makeDirectories(iwd + "/loop");
  ASSERT_EQ(::symlink(".", (iwd + "/loop/self").c_str()), 0);
  makeDirectories(iwd + "/deep/" + join(Names(maxTreeDepth + 1, "d"), "/"));
  replaceFile(iwd + "/big", std::string((1 << 20) + 1, 'x'));
  ad["MaxTransferInputMB"] = "1";
  for (const auto& [name, cause] : {std::pair{"loop", "loop/self is a symbolic link"},
                                    {"deep", "directories deep"},
                                    {"big", "big the files exceed"}}) {
    const TransferPlan plan = planOf(1, {{below(iwd, name), name}});
    EXPECT_NE(failureOf([&] { fetchInputs(client, plan, {cache}); }).find(cause), std::string::npos) << name;
  }
}

TEST_F(Transfer, ACallerThatWaitsForTheSubmitHostCanBeCancelled) {
  stopServer();
  const std::jthread canceller([this] { client.cancel(); });
  EXPECT_THROW(fetchInputs(client, planOf(1), {cache}), Cancelled);
}

TEST(Remaps, FollowTheLongestLeadingDirectory) {
  const OutputPlaces places{
      .directory = "/iwd",
      .remaps = parseRemaps(R"(a = b; d=/abs; d/e = in/ ; x\;y\=z = "q" ; ./t/ = /dev/null;)")};
  for (const auto& [name, destination] : {std::pair{"a", "/iwd/b"},
                                          {"ab", "/iwd/ab"},
                                          {"d/f", "/abs/f"},
                                          {"d/e/g", "/iwd/in/e/g"},
                                          {"x;y=z", "/iwd/\"q\""},
                                          {"t/u", "/dev/null"}}) {
    EXPECT_EQ(places.of(name), destination);
  }
  for (const char* wrong : {"a", "a =", "= b", "a = https://example.org/b"})
    EXPECT_THROW(parseRemaps(wrong), Error) << wrong;
}

}  // namespace
}  // namespace gangway::transfer
