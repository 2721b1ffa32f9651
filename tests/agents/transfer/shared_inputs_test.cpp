// Inputs that several jobs or nodes want: the real server, and nodes with their caches, on real directories.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <list>
#include <thread>

#include "agents/transfer/inputs.hpp"
#include "agents/transfer/peer_inputs.hpp"
#include "agents/transfer/server.hpp"
#include "core/classad/value.hpp"
#include "core/os/files.hpp"
#include "core/os/system.hpp"
#include "core/text/strings.hpp"
#include "core/transport/network.hpp"

namespace gangway::transfer {
namespace {

constexpr std::size_t inputBytes = 300'000;

std::string inputOf(char letter) {
  std::string text(inputBytes, letter);
  return text;
}

class SharedInputs : public testing::Test {
 protected:
  struct Node {
    Node(SharedInputs& test, const std::string& itsName)
        : name(itsName),
          address(test.root + "/" + itsName + ".sock"),
          credentials(Credentials::issuedBy(test.authority, {itsName, Role::node})),
          cache({[&test] { return test.root; }, [this] { return room.load(); }}),
          peers(test.loop, cache),
          listener(test.loop, listenOn(address), credentials, [this](Accepted peer) {
            EXPECT_EQ(peer.session.service(), inputService);
            ++calls;
            peers.accept(std::move(peer));
          }) {}

    std::string name;
    std::string address;
    Credentials credentials;
    std::atomic<std::int64_t> room = std::int64_t{1} << 30;
    // From its peers.
    std::atomic<int> calls = 0;
    InputCache cache;
    PeerInputs peers;
    TlsListener listener;
  };

  SharedInputs() {
    if (::mkdtemp(root.data()) == nullptr) throw systemError("cannot make " + root);
    replaceFile(root + "/in", inputOf('a'));
    const auto ask = [this](const wire::ToNegotiator& message) {
      if (const auto* query = std::get_if<wire::PlacementQuery>(&message)) server->receive(answer(*query));
    };
    server.emplace(loop, listenOn(root + "/login.sock"),
                   Credentials::issuedBy(authority, {"login", Role::submit}), Server::Setting{root, {}, ask});
    for (int index = 0; index < 7; ++index)
      nodes.push_back(&owned.emplace_back(*this, "n" + std::to_string(index)));
    serving = std::thread([this] { loop.run(); });
  }
  ~SharedInputs() override {
    loop.post([this] { loop.stop(); });
    serving.join();
    server.reset();
    owned.clear();
    removeTree(root);
  }

  wire::PlacementAnswer answer(const wire::PlacementQuery& query) const {
    AdText ad{{"TransferExecutable", "false"}, {"MaxTransferInputMB", std::to_string(limit)}};
    for (const auto& [name, text] : {std::pair<std::string, std::string>{"Cmd", "/bin/true"},
                                     {"Iwd", root},
                                     {"TransferInput", join(listed, ",")}}) {
      ad[name] = classad::Value(text).text();
    }
    wire::Start start{.attempt = query.attempt, .parts = {{ad}}, .slots = {{query.node, 0}}};
    start.inPlace = false;
    return {query.id, std::move(start), true};
  }

  Source sourceOf(const std::string& name) const {
    return {root + "/" + name, name.ends_with('/') ? "" : name};
  }

  TransferClient clientOf(const Node& node) {
    return {node.credentials, {"login", [this] {
                                 ++sessions;
                                 return root + "/login.sock";
                               }}};
  }

  // Gives the job's scratch directory. `address` is the node's, for a gang.
  std::string fetch(Node& node, JobId job, const std::string& address = "") {
    std::string scratch = root + "/scratch-" + node.name + "-" + job.text();
    makeDirectories(scratch);
    TransferPlan plan{.origin = {{job, 1}, node.name}, .slots = {{.scratch = scratch}}};
    for (const std::string& name : listed) plan.slots.front().inputs.push_back(sourceOf(name));
    TransferClient client = clientOf(node);
    --sessions;
    fetchInputs(client, plan, {node.cache, address});
    return scratch;
  }
  std::string inputOfJob(ProcId proc) { return readFile(fetch(*nodes[0], {sweep, proc}) + "/in"); }
  std::string inputOfGang(Node& node) { return readFile(fetch(node, gang, node.address) + "/in"); }

  // Takes a place in the gang's tree under `address`, and fetches nothing.
  Offer offerTo(const Node& node, JobId job, const std::string& address) {
    Offer offer;
    --sessions;
    clientOf(node).call([&](const Link& link) {
      link.send(Fetch{{{job, 1}}, {sourceOf("in")}, false, address});
      offer = link.receiveOnly<Offer>();
      link.receiveOnly<End>();
    });
    return offer;
  }

  static constexpr ClusterId sweep{7};
  static constexpr JobId gang{ClusterId{8}, 0};
  // /tmp may be a tmpfs, of which a sweep keeps nothing.
  std::string root = "/var/tmp/gangway-inputs-XXXXXX";
  Authority authority = Authority::create();
  // Change these only between fetches.
  std::vector<std::string> listed{"in"};
  std::atomic<int> limit = -1;
  // With the submit host, but for each job's first: so how often it has sent an input that it had offered.
  std::atomic<int> sessions = 0;
  Loop loop;
  std::optional<Server> server;
  std::list<Node> owned;
  std::vector<Node*> nodes;
  std::thread serving;
};

TEST_F(SharedInputs, JobsThatStartTogetherShareOneTransfer) {
  std::vector<std::jthread> jobs;
  jobs.reserve(8);
  for (ProcId proc = 0; proc < 8; ++proc)
    jobs.emplace_back([this, proc] { EXPECT_TRUE(inputOfJob(proc) == inputOf('a')); });
  jobs.clear();
  EXPECT_EQ(sessions, 1);
}

TEST_F(SharedInputs, AChangeThatKeepsTheSizeAndTheTimeIsNoticed) {
  const std::string path = root + "/in";
  for (const char letter : {'a', 'b', 'c'}) {
    const auto before = std::filesystem::last_write_time(path);
    ASSERT_TRUE(writeAll(openFile(path, O_WRONLY).get(), inputOf(letter)));
    std::filesystem::last_write_time(path, before);
    for (const int job : {0, 100})
      EXPECT_TRUE(inputOfJob(static_cast<ProcId>(letter + job)) == inputOf(letter));
  }
  EXPECT_EQ(sessions, 3);
}

TEST_F(SharedInputs, AChangeThroughAMappingIsNoticed) {
  const std::string inMemory = "/dev/shm/" + std::filesystem::path(root).filename().string();
  ProcId proc = 0;
  for (const std::string& path : {root + "/on-disk", inMemory}) {
    replaceFile(path, inputOf('a'));
    removeTree(root + "/in");
    std::filesystem::create_symlink(path, root + "/in");
    void* mapping = ::mmap(nullptr, inputBytes, PROT_WRITE, MAP_SHARED, openFile(path, O_RDWR).get(), 0);
    ASSERT_NE(mapping, MAP_FAILED);
    for (const char letter : {'x', 'y', 'z'}) {
      *static_cast<char*>(mapping) = letter;
      EXPECT_EQ(inputOfJob(proc++).front(), letter) << path;
    }
    ::munmap(mapping, inputBytes);
    removeTree(path);
  }
}

TEST_F(SharedInputs, WhatHasChangedSinceItsOfferIsNotKept) {
  const Offer offer = offerTo(*nodes[0], {sweep, 0}, "");
  for (const bool changed : {false, true}) {
    if (changed) replaceFile(root + "/in", inputOf('b'));
    clientOf(*nodes[0]).call([&](const Link& link) {
      link.send(FetchOffered{{{{sweep, 0}, 1}}, sourceOf("in"), offer.key});
      Message last;
      for (Message next; !std::holds_alternative<End>(next = link.receive());) last = next;
      EXPECT_EQ(std::holds_alternative<Changed>(last), changed);
    });
  }
}

TEST_F(SharedInputs, AKeyServesOneClusterOrOneGangAndOpensNoOtherFile) {
  const std::string key = offerTo(*nodes[0], {sweep, 0}, "").key;
  EXPECT_EQ(offerTo(*nodes[1], {sweep, 1}, "").key, key);
  EXPECT_NE(offerTo(*nodes[0], {ClusterId{9}, 0}, "").key, key);
  EXPECT_NE(offerTo(*nodes[0], {sweep, 0}, "/a").key, offerTo(*nodes[0], {sweep, 1}, "/a").key);
  inputOfJob(0);
  EXPECT_FALSE(nodes[0]->cache.openForPeer(key, {}));

  replaceFile(root + "/secret", "text");
  const auto askForAnother = [&](const Link& link) {
    link.send(FetchOffered{{{{sweep, 0}, 1}}, sourceOf("secret"), key});
    link.receiveOnly<Entry>();
  };
  EXPECT_THROW(clientOf(*nodes[0]).call(askForAnother), FileError);
}

TEST_F(SharedInputs, ATreeIsKeptUntilAFileInItComesOrGoes) {
  listed = {"tree"};
  makeDirectories(root + "/tree/empty");
  replaceFile(root + "/tree/large", inputOf('a'), 0750);
  ProcId proc = 0;
  const auto names = [&] { return namesIn(fetch(*nodes[0], {sweep, proc++}) + "/tree").size(); };
  EXPECT_EQ(names(), 2U);
  const std::string copy = fetch(*nodes[0], {sweep, proc++}) + "/tree/large";
  EXPECT_EQ(std::filesystem::status(copy).permissions(),
            std::filesystem::status(root + "/tree/large").permissions());
  EXPECT_EQ(std::filesystem::last_write_time(copy), std::filesystem::last_write_time(root + "/tree/large"));
  EXPECT_EQ(sessions, 1);
  replaceFile(root + "/tree/new", "");
  EXPECT_EQ(names(), 3U);
  removeTree(root + "/tree/empty");
  EXPECT_EQ(names(), 2U);
}

TEST_F(SharedInputs, OfTwoFilesOfOneNameTheLaterListedStaysWhicheverIsOffered) {
  makeDirectories(root + "/small");
  replaceFile(root + "/small/in", "small");
  listed = {"in", "small/"};
  EXPECT_EQ(inputOfJob(0), "small");
  listed = {"small/", "in"};
  EXPECT_TRUE(inputOfJob(1) == inputOf('a'));
  EXPECT_EQ(sessions, 1);
}

TEST_F(SharedInputs, AnInputOfOneLaterJobIsNotKept) {
  inputOfJob(0);
  const std::int64_t kept = nodes[0]->cache.bytes();
  replaceFile(root + "/own", inputOf('o'));
  listed = {"own", "in"};
  EXPECT_TRUE(readFile(fetch(*nodes[0], {sweep, 1}) + "/own") == inputOf('o'));
  EXPECT_EQ(nodes[0]->cache.bytes(), kept);
}

TEST_F(SharedInputs, WhatIsOfferedCountsAgainstTheJobsLimit) {
  listed = {"0", "1", "2", "3"};
  for (const std::string& name : listed) replaceFile(root + "/" + name, inputOf('a'));
  limit = 1;
  EXPECT_THROW(fetch(*nodes[0], {sweep, 0}), FileError);
}

TEST_F(SharedInputs, TheCacheKeepsToAQuarterOfTheRoomAndYieldsItToJobs) {
  Node& node = *nodes[0];
  node.room = 3 * inputBytes;
  for (ProcId proc = 0; proc < 2; ++proc) EXPECT_TRUE(inputOfJob(proc) == inputOf('a'));
  EXPECT_EQ(node.cache.bytes(), 0);

  // With what the copies take, that is room for two and not for three.
  node.room = 9 * inputBytes;
  for (const std::uint32_t cluster : {20U, 21U, 20U, 22U}) {
    // No two uses may fall in one tick of the cache's clock.
    for (const Duration before = timeSinceBoot(); timeSinceBoot() == before;) std::this_thread::yield();
    fetch(node, {ClusterId{cluster}, 0});
  }
  EXPECT_EQ(node.cache.bytes() / static_cast<std::int64_t>(inputBytes), 2);
  sessions = 0;
  for (const std::uint32_t cluster : {20U, 22U}) fetch(node, {ClusterId{cluster}, 1});
  EXPECT_EQ(sessions, 0);

  node.room = 0;
  while (node.cache.bytes() > 0) std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

TEST_F(SharedInputs, AGangGetsItOnceAndNoNodeSendsItMoreThanTwice) {
  {
    std::list<std::jthread> all;
    for (Node* node : nodes)
      all.emplace_back([this, node] { EXPECT_TRUE(inputOfGang(*node) == inputOf('a')); });
  }
  EXPECT_EQ(sessions, 1);
  for (const Node* node : nodes) EXPECT_LE(node->calls, 2);
}

TEST_F(SharedInputs, ANodeThatIsGoneOrHasNoRoomIsPassedBy) {
  inputOfGang(*nodes[0]);
  offerTo(*nodes[1], gang, root + "/gone.sock");
  nodes[2]->room = 0;
  for (std::size_t index = 2; index < nodes.size(); ++index)
    EXPECT_TRUE(inputOfGang(*nodes[index]) == inputOf('a'));
  EXPECT_EQ(sessions, 1);
  EXPECT_EQ(nodes[0]->calls, 5);
}

TEST_F(SharedInputs, WhatANodeSentBeforeItDiedIsVoid) {
  const Descriptor listening = listenOn(root + "/dying.sock");
  offerTo(*nodes[0], gang, root + "/dying.sock");
  const std::jthread dying([&] {
    pollfd entry{listening.get(), POLLIN};
    ::poll(&entry, 1, -1);
    const Descriptor socket(::accept(listening.get(), nullptr, nullptr));
    const Link link(socket.get(), Session::answering(nodes[0]->credentials), std::chrono::minutes(1));
    link.receiveOnly<FetchFromPeer>();
    link.send(Entry{0, "half", false, 0644});
    link.send(Data{std::string(inputBytes / 2, 'x')});
  });
  const std::string scratch = fetch(*nodes[1], gang, nodes[1]->address);
  EXPECT_TRUE(readFile(scratch + "/in") == inputOf('a'));
  EXPECT_NE(::access((scratch + "/half").c_str(), F_OK), 0);
  // This one's place is below the node that had to begin again.
  offerTo(*nodes[2], gang, nodes[2]->address);
  EXPECT_TRUE(inputOfGang(*nodes[3]) == inputOf('a'));
  EXPECT_EQ(sessions, 1);
}

TEST_F(SharedInputs, AReaderFollowsItsWriterAndLearnsWhenThatBeginsAgainOrGivesUp) {
  InputCache& cache = nodes[0]->cache;
  const Offer offer{.key = "key", .bytes = 2 * inputBytes};
  auto writer = std::get<InputCache::Writer>(cache.open(offer, false, 1));
  auto reader = std::get<InputCache::Reader>(cache.open(offer, false, 1));
  const auto isRestarted = [&]() -> std::optional<bool> {
    try {
      reader.next({});
      return std::nullopt;
    } catch (const InputCache::Void& lost) {
      return lost.restarted;
    }
  };
  EXPECT_FALSE(reader.next({}));
  writer.add(Data{inputOf('a')});
  EXPECT_TRUE(std::get<Data>(reader.next({}).value()).bytes == inputOf('a'));
  writer.restart();
  writer.add(Data{inputOf('b')});
  EXPECT_EQ(isRestarted(), true);
  EXPECT_TRUE(std::get<Data>(reader.next({}).value()).bytes == inputOf('b'));
  // It is more than was offered.
  writer.add(Data{inputOf('c')});
  EXPECT_EQ(isRestarted(), false);
  EXPECT_TRUE(std::holds_alternative<InputCache::Writer>(cache.open(offer, false, 1)));
}

TEST_F(SharedInputs, AJobThatWaitsForAnothersTransferTakesItOver) {
  const Offer offer = offerTo(*nodes[0], {sweep, 0}, "");
  std::optional writer = nodes[0]->cache.open(offer, false, 1);
  std::get<InputCache::Writer>(*writer).add(Entry{0, "in"});
  std::get<InputCache::Writer>(*writer).add(Data{std::string(inputBytes / 2, 'x')});
  const std::jthread job([this] { EXPECT_TRUE(inputOfJob(1) == inputOf('a')); });
  while (::access((root + "/scratch-n0-7.1/in").c_str(), F_OK) != 0)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  writer.reset();
}

}  // namespace
}  // namespace gangway::transfer
