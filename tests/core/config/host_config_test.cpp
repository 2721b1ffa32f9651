#include "core/config/host_config.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/config/pool_config.hpp"
#include "core/text/error.hpp"

namespace gangway {
namespace {

TEST(HostFile, ReadsAddressesOfBothFamiliesHoweverTheFileWasSaved) {
  const HostConfig host = parseHostConfig(
      "\xef\xbb\xbfName = \"n1\"\r\nROLES = \"Node\"\r\nnegotiators = [\"head\", \"fd00::1\", "
      "\"10.0.0.2:80\"]\r\n"
      "[Network]\r\nlisten = \"[fd00::2]\"\r\nagent_port = 9000\r\n[hardware]\r\nmemory = \"2G\"\r\n",
      "host.toml");
  EXPECT_TRUE(host.is(Role::node));
  EXPECT_THAT(negotiatorAddresses({"/home"}, host),
              testing::ElementsAre("head:7460", "[fd00::1]:7460", "10.0.0.2:80"));
  EXPECT_EQ(host.network.listen, "fd00::2");
  EXPECT_EQ(host.network.agentPort, 9000);
  EXPECT_EQ(host.hardware.memory, MiB{2048});
}

TEST(HostFile, IsNamedWhenOneOfItsTablesIsInThePoolsFile) {
  EXPECT_THAT(
      [] { parsePoolConfig("[health]\ncheck = \"/bin/true\"", "pool.toml"); },
      testing::ThrowsMessage<Error>(testing::HasSubstr("pool.toml:1: health belongs in the host.toml")));
}

TEST(HostFile, SaysWhatIsWrongAndWhere) {
  const std::pair<const char*, const char*> cases[] = {
      {"name = \"../n1\"", "host.toml:1: name: \"../n1\" cannot name a host"},
      {"\nroles = [\"worker\"]", "host.toml:2: a role is"},
      {"roles = [\"node\", \"submit\"]", "a node has no other role"},
      {"name = \"n1\"\nroles = \"node\"", "there are no negotiators"},
      {"negotiators = [\"head:port\"]", "has no usable port"},
      {"[network]\nlisen = \"::\"",
       "host.toml:2: unknown setting \"lisen\" in [network]; did you mean \"listen\"?"},
      {"[network]\nlisten = \"10.0.0.1:80\"", "listen takes no port"},
      {"[Jobs]\nlease = 60", "host.toml:1: Jobs belongs in the manager's pool.toml"},
      {"[hardware]\nmemory = \"0\"", "memory must be at least 1 MiB"},
      {"[isolation]\ngpu_devices = \"/dev/a,/dev/b\"", "one path in each pair of quotes"},
      {"[etcd]\nendpoints = \"https://a,https://b\"", "one address in each pair of quotes"},
      {"[etcd]\nquota = 536870912", "quota needs a unit"},
      {"[etcd]\nquota = \"8589934592\"", "quota needs a unit"},
      {"[network]\nport = 70000", "from 1 to 65535"}};
  for (const auto& mistake : cases) {
    EXPECT_THAT([&] { parseHostConfig(mistake.first, "host.toml"); },
                testing::ThrowsMessage<Error>(testing::HasSubstr(mistake.second)));
  }
}

}  // namespace
}  // namespace gangway
