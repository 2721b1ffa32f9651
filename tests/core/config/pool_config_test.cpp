#include "core/config/pool_config.hpp"

#include <gtest/gtest.h>

#include <random>

#include "core/text/error.hpp"
#include "core/text/node_list.hpp"

namespace gangway {
namespace {

using namespace std::chrono_literals;
using Names = std::vector<std::string>;

std::string refusal(const std::string& text) {
  try {
    parsePoolConfig(text, "pool.toml");
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

TEST(PoolConfig, AnAbsentFileGivesTheDefaults) {
  EXPECT_EQ(loadPoolConfig("/no/such/pool.toml").jobLease, 5min);
}

TEST(PoolConfig, ReadsWindowsFilesInAnyLetterCase) {
  const auto config = parsePoolConfig(
      "\xef\xbb\xbf[Jobs]\r\n  LEASE='1h30m'\r\nkill_grace = 2.5\r\n[scheduling]\r\nmake_room = \"Evict\"",
      "");
  EXPECT_EQ(config.jobLease, 90min);
  EXPECT_EQ(config.killGrace, 2500ms);
  EXPECT_TRUE(config.scheduling.evict);
}

TEST(PoolConfig, ThePortalLeavesLoopbackOnlyWithTls) {
  const auto address = [](const std::string& lines) {
    return parsePoolConfig("[portal]\n" + lines, "").portal.listen.value().text();
  };
  const std::string tls = "\ncertificate = '/etc/cert.pem'\nkey = '/etc/key.pem'";
  EXPECT_EQ(address("listen = 8080"), "127.0.0.1:8080");
  EXPECT_EQ(address("Listen = ' LocalHost:8080 '"), "127.0.0.1:8080");
  EXPECT_EQ(address("listen = '[::1]:8080'"), "[::1]:8080");
  EXPECT_EQ(address("listen = '0.0.0.0:8443'" + tls), "0.0.0.0:8443");
  for (const auto& [lines, cause] : std::vector<std::pair<std::string, std::string>>{
           {"listen = '0.0.0.0:8443'", "only with TLS"},
           {"listen = '127.0.0.1'", "needs a port"},
           {"listen = 'head:8443'" + tls, "not an IP address"},
           {"listen = 8443\nkey = '/etc/key.pem'", "go together"},
           {"listen = 8443\ncertificate = 'cert.pem'", "absolute path"},
           {"listen = 8443\nhost = 'head'", "add certificate"},
           {tls, "no address"}}) {
    const std::string said = refusal("[portal]\n" + lines);
    EXPECT_TRUE(said.starts_with("pool.toml:") && said.find(cause) != std::string::npos) << said;
  }
}

TEST(PoolConfig, LaterNodeTablesLieOverEarlierOnes) {
  const auto config = parsePoolConfig(R"toml(
    [[nodes]]
    attributes = { Rack = "a", Fast = true, Twice = "/Expr(Cpus*2)/", Sizes = [1, 2] }
    [[nodes]]
    names = "n[2-3]"
    start = 'Owner == "ana"'
    count_threads = true
    attributes.rack = "b"
    resources.fpga = 2
  )toml",
                                      "");
  EXPECT_EQ(config.node("n1").attributes,
            AdText({{"Rack", "\"a\""}, {"Fast", "true"}, {"Twice", "Cpus * 2"}, {"Sizes", "{1, 2}"}}));
  const NodeConfig second = config.node("n2");
  EXPECT_EQ(second.attributes.at("rack"), "\"b\"");
  EXPECT_FALSE(second.attributes.contains("Rack"));
  EXPECT_EQ(second.attributes.at("Start"), "Owner == \"ana\"");
  EXPECT_EQ(second.resources.at("fpga"), 2);
  EXPECT_TRUE(second.countThreads);
}

TEST(PoolConfig, PointsAtATypo) {
  EXPECT_EQ(refusal("[scheduling]\nhalf_lif = \"1d\"\n"),
            "pool.toml:2: unknown setting \"half_lif\" in [scheduling]; did you mean \"half_life\"?\n"
            "    half_lif = \"1d\"\n"
            "    ^~~~~~~~");
}

TEST(PoolConfig, NamesTheLineAndCauseOfEachMistake) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"[jobs]\nlease = 5m", "in quotes"},
      {"[jobs]\nlease = 'soon'", "is not a duration"},
      {"[jobs]\nlease = 0", "at least 1s"},
      {"[mpi]\ntune = 'yes'", "true or false"},
      {"[scheduling]\npolicy = 'best'", "choose default, easy or fcfs"},
      {"[users.ana]\nfactor = nan", "must be a number"},
      {"[limits]\nmatlab = -1", "whole number"},
      {"[groups.a]\nwieght = 2", "did you mean \"weight\""},
      {"[[nodes]]\nstart = 'Owner =='", "start: "},
      {"[[nodes]]\nnames = 'n[3-1]'", "counts down"},
      {"[[nodes]]\nresources.Cpus = 3", "comes from the node itself"},
      {"[switches.a]\nswitches = 'b'", "there is no switch \"b\""},
      {"[switches]\na.switches = 'a'", "under itself"},
      {"switches.a.nodes = 'n1'\nswitches.b.nodes = 'n[1-2]'", "n1 is under both a and b"},
      {"\n" + std::string(100'000, '.'), "more than 1000 dots"},
      {"\nx = " + std::string(100'000, '['), "nested"},
  };
  for (const auto& [text, cause] : cases) {
    const std::string message = refusal(text);
    EXPECT_TRUE(message.starts_with("pool.toml:2: ") && message.find(cause) != std::string::npos) << message;
  }
}

TEST(NodeList, ExpandsRangesListsAndSeveralBrackets) {
  EXPECT_EQ(expandNodeList("n[08-10,3], login r[1-2]c[1-2]"),
            Names({"n08", "n09", "n10", "n3", "login", "r1c1", "r1c2", "r2c1", "r2c2"}));
  for (const char* wrong : {"n[1-", "n]", "n[]", "n[a-b]", "n[1-999999999]", "a[1-999]b[1-999]"}) {
    EXPECT_THROW(expandNodeList(wrong), Error) << wrong;
  }
}

TEST(NodeList, FoldsWhatItCanExpandAgain) {
  EXPECT_EQ(foldNodeList({"node003", "node001", "node002", "node096", "login", "n9", "n10", "n9"}),
            "login,n[9-10],node[001-003,096]");
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    std::set<std::string> names;
    for (int count = 0; count < 30; ++count) {
      names.insert(std::string(random() % 2, 'a') + std::string(random() % 2, '0') +
                   std::to_string(random() % 12) + std::string(random() % 2, 'z'));
    }
    const Names again = expandNodeList(foldNodeList({names.begin(), names.end()}));
    EXPECT_EQ(std::set(again.begin(), again.end()), names);
  }
}

}  // namespace
}  // namespace gangway
