// What only the store in etcd must do: fence, repeat, follow, and stay within etcd's limits.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <optional>

#include "core/config/host_config.hpp"
#include "negotiator/etcd/housekeeper.hpp"
#include "negotiator/store/history.hpp"
#include "tests/negotiator/store/etcd_server.hpp"
#include "tests/negotiator/store/sample_jobs.hpp"

namespace gangway {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

std::string complaintOf(etcd::Client& client) {
  try {
    client.get({"none"});
    return "";
  } catch (const Error& failure) {
    return failure.what();
  }
}

class InEtcd : public SampleJobs {
 protected:
  void SetUp() override {
    if (!etcd::findEtcd()) GTEST_SKIP() << "etcd is not installed";
    server.emplace(directory,
                   std::vector<std::string>{"--quota-backend-bytes=" + std::to_string(quota.count << 20)});
    server->config.quota = quota;
    journal.emplace(server->config, etcd::bulkTimeout);
  }

  void follow(SqliteStore& copy) {
    eventually([&] { return journal->follow(copy, journal->overview().head, currentTime()), true; });
  }
  // As the negotiator does.
  static void commit(Store& store, const Changes& changes) {
    eventually([&] { return store.commit(changes), true; });
  }

  static constexpr MiB quota{12};
  std::optional<EtcdServer> server;
  std::optional<etcd::Journal> journal;
  SqliteStore first{path + "1"};
  SqliteStore second{path + "2"};
};

TEST_F(InEtcd, OnlyOneLeadsAndItsEndLetsTheNextBegin) {
  auto leader = server->elect();
  EXPECT_EQ(etcd::Leadership::campaign(server->config, "other"), nullptr);
  leader.reset();
  EXPECT_NE(etcd::Leadership::campaign(server->config, "other"), nullptr);
}

TEST_F(InEtcd, ADeposedLeaderStoresNothing) {
  const auto deposed = server->lead(first);
  journal->client().transact({.then = {etcd::Erase{etcd::leaderKey(server->config)}}});
  const auto successor = server->lead(second);
  EXPECT_THROW(deposed->commit(submitOf(cluster)), etcd::Deposed);
  EXPECT_FALSE(deposed->exclusive());
  EXPECT_TRUE(deposed->over());
  // The successor's batch of the same number is not taken for its own.
  successor->commit(submitOf(clusterOf(8, 1)));
  EXPECT_THROW(deposed->commit(submitOf(cluster)), etcd::Deposed);
  follow(first);
  ASSERT_EQ(first.load().spans.size(), 1U);
  EXPECT_EQ(first.load().spans[0].range.cluster, ClusterId{8});
}

TEST_F(InEtcd, ALeaderThatCannotReachEtcdStopsBeingCertain) {
  const auto leader = server->elect();
  eventually([&] { return leader->certain(); });
  server->signal(SIGSTOP);
  std::this_thread::sleep_for(etcd::leaderLease);
  EXPECT_FALSE(leader->certain());
  server->signal(SIGCONT);
}

TEST_F(InEtcd, ABatchWhoseAnswerWasLostIsStoredOnce) {
  const auto leader = server->elect();
  const Origin head = journal->begin(leader->fence(), first.database());
  const etcd::ChunkedValue chunkedValue = etcd::pack(editsOf(submitOf(cluster)));
  journal->append(leader->fence(), head, chunkedValue);
  journal->append(leader->fence(), head, chunkedValue);
  EXPECT_EQ(journal->overview().head.batch, head.batch + 1);
  follow(second);
  EXPECT_EQ(second.load().receipts.size(), 1U);
}

TEST_F(InEtcd, AStandbyThatMissedBatchesTakesTheSnapshotAndKeepsItsHistory) {
  const auto leader = server->elect();
  Origin head = journal->begin(leader->fence(), first.database());
  const auto append = [&](const Changes& changes) {
    journal->append(leader->fence(), head, etcd::pack(editsOf(changes)));
    ++head.batch;
  };
  append(submitOf(clusterOf(1, 1)));
  append(removalOf(clusterOf(1, 1)));
  append(submitOf(clusterOf(2, 1)));
  follow(second);
  append(removalOf(clusterOf(2, 1)));
  append(submitOf(cluster));
  follow(first);
  journal->snapshot(leader->fence(), first.database());
  journal->trim(leader->fence(), head.identity, head.batch);
  append({.facts = {{"after", "the snapshot"}}});

  follow(second);
  const Stored stored = second.load();
  ASSERT_EQ(stored.spans.size(), 1U);
  EXPECT_EQ(stored.spans[0].range.cluster, cluster->id);
  EXPECT_EQ(stored.facts.size(), 1U);
  EXPECT_EQ(second.database().integer("SELECT count(*) FROM history"), 2);
  EXPECT_EQ(second.database().integer("SELECT count(*) FROM finished"), 2);
}

TEST_F(InEtcd, TwiceTheQuotaPassesThrough) {
  const auto store = server->lead(first);
  // It is all but incompressible.
  const std::string noise = etcd::pack(editsOf(submitOf(distinctCluster(1, 20'000)))).first;
  for (std::size_t sent = 0; sent < 2 * (std::size_t{quota.count} << 20); sent += noise.size()) {
    commit(*store, {.facts = {{"noise", noise}}});
    eventually([&] { return journal->client().space().bytesInUse < (quota.count << 20) / 2; });
    ASSERT_FALSE(journal->client().space().full);
  }
  eventually([&] { return !store->lackOfRoom(0); });
  follow(second);
  EXPECT_TRUE(second.load().facts.at("noise") == noise);
}

TEST_F(InEtcd, AFullEtcdRefusesAndIsReclaimed) {
  // Each under its own key, or the leader's compactions could keep pace.
  const auto fill = [&] {
    for (int puts = 0; puts < 500; ++puts) {
      journal->client().transact(
          {.then = {etcd::Put{"/other/" + std::to_string(puts), std::string(etcd::pieceBytes, 'x')}}});
    }
  };
  const auto store = server->lead(first);
  EXPECT_THROW(fill(), etcd::Full);
  journal->client().transact({.then = {etcd::Erase{"/other/", etcd::endOf("/other/")}}});
  commit(*store, submitOf(cluster));
  follow(second);
  EXPECT_EQ(second.load().spans.size(), 1U);
}

TEST_F(InEtcd, ACopyIsNotOverwrittenByAnEtcdThatLostItsStore) {
  server->lead(first)->commit(submitOf(cluster));
  journal->client().transact({.then = {etcd::Erase{"/gangway/", etcd::endOf("/gangway/")}}});
  EXPECT_THROW(server->lead(first), etcd::Conflict);
  EXPECT_EQ(first.load().spans.size(), 1U);
}

TEST_F(InEtcd, ALoneNegotiatorsQueueMovesIntoAnEmptyEtcdOnly) {
  first.commit(submitOf(cluster));
  second.commit(submitOf(clusterOf(8, 1)));
  server->lead(first);
  EXPECT_THROW(server->lead(second), etcd::Conflict);
  SqliteStore third(path + "3");
  EXPECT_EQ(server->lead(third)->load().spans.at(0).range.cluster, cluster->id);
}

TEST_F(InEtcd, AnotherAuthoritysCertificateIsTurnedAway) {
  const LocalEtcd other(Home{directory + "/other"});
  makeDirectories(other.directory);
  etcd::makeCertificates(other);
  EtcdConfig stranger = server->config;
  stranger.certificate = stranger.key = other.config().certificate;
  EXPECT_THROW(etcd::Client(stranger, etcd::bulkTimeout).get({"none"}), Error);
  EtcdConfig wary = server->config;
  wary.authority = other.config().authority;
  EXPECT_THROW(etcd::Client(wary, etcd::bulkTimeout).get({"none"}), Error);
}

TEST_F(InEtcd, ARotatedCertificateIsTakenUpAndARefusedOneIsNamed) {
  const LocalEtcd other(Home{directory + "/other"});
  makeDirectories(other.directory);
  etcd::makeCertificates(other);
  EtcdConfig config = server->config;
  config.certificate = config.key = other.config().certificate;
  etcd::Client client(config, etcd::bulkTimeout);
  // Under TLS 1.3 the member may hang up before its alert is read.
  eventually(
      [&] { return complaintOf(client).find("refuses this host's certificate") != std::string::npos; });
  replaceFile(config.certificate, readFile(server->config.certificate));
  EXPECT_EQ(complaintOf(client), "");
  replaceFile(config.certificate, "half written");
  EXPECT_FALSE(client.isBusy(0));
  EXPECT_EQ(complaintOf(client), "");
}

TEST_F(InEtcd, AnotherProgramsRevisionsAreNotCompactedButAnotherPoolsAre) {
  etcd::Client& client = journal->client();
  client.transact({.then = {etcd::Put{"/a/head", "0123456789abcdef 7"}, etcd::Put{"/a/leader", "x"}}});
  const auto store = server->lead(first);
  EXPECT_TRUE(etcd::mayCompact(client, server->config));
  for (const char* key : {"/", "/gangway-notes", "/registry/head", "zzz"}) {
    client.transact({.then = {etcd::Put{key, "old"}}});
    EXPECT_FALSE(etcd::mayCompact(client, server->config)) << key;
    EXPECT_THAT([&] { etcd::Housekeeper(server->config).reclaim(); },
                ThrowsMessage<Error>(HasSubstr("compact = true")));
    client.transact({.then = {etcd::Erase{key}}});
  }
  EtcdConfig told = server->config;
  told.compact = false;
  EXPECT_FALSE(etcd::mayCompact(client, told));
}

TEST(ChunkedValues, DamageAndNewerFormatsAreReported) {
  const std::string sound = etcd::pack({{Edit::Kind::putPolicy, {std::string(100, 'x')}}}).first;
  const auto open = [](const std::string& bytes) {
    return etcd::unpack(bytes, [](const auto&) { return std::string(); });
  };
  EXPECT_EQ(open(sound).size(), 1U);
  for (std::size_t size = 0; size < sound.size(); ++size) EXPECT_THROW(open(sound.substr(0, size)), Error);
  std::string flipped = sound;
  flipped.back() ^= 1;
  EXPECT_THAT([&] { open(flipped); }, ThrowsMessage<Error>(HasSubstr("damaged")));
  EXPECT_THAT([&] { open("2" + sound.substr(1)); }, ThrowsMessage<Error>(HasSubstr("newer Gangway")));
}

TEST(EtcdSettings, EndpointsAreReadInEverySpellingButWithoutTls) {
  const auto read = [](const std::string& endpoints) {
    return parseHostConfig(
               "\xef\xbb\xbf[ETCD]\r\nauthority = '/a'\r\ncertificate = '/c'\r\nKey = '/k'\r\n" + endpoints,
               "host.toml")
        .etcd;
  };
  EXPECT_THAT(read("endpoints = ['HTTPS://a:1/', ' b ', 'https://[fd00::1]:2']").endpoints,
              testing::ElementsAre("a:1", "b:2379", "[fd00::1]:2"));
  EXPECT_THAT([&] { read("endpoints = ['http://a']"); }, ThrowsMessage<Error>(HasSubstr("host.toml:5")));
  EXPECT_THAT([&] { read(""); }, ThrowsMessage<Error>(HasSubstr("no endpoints")));
}

}  // namespace
}  // namespace gangway
