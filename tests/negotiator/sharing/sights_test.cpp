#include "negotiator/sharing/sights.hpp"

#include <gtest/gtest.h>

#include <random>

namespace gangway::sharing {
namespace {

using namespace std::chrono_literals;
using Kind = Finding::Kind;
using Marker = wire::Look::Marker;

// Hosts on which every directory exists. Each mounts directories of volumes, and answers in any order.
class Hosts {
 public:
  explicit Hosts(unsigned seed = 0) : random(seed) {}

  // The volume and the path in it.
  std::string truthOf(const std::string& host, const std::string& path) const {
    const wire::Sighting sighting = sightingOf(host, path);
    return sighting.mount + sighting.directory;
  }

  Finding find(const std::string& node, const std::string& path, Time since, const std::string& owner = "a") {
    return sights.find(sights.placeOf({"home", owner, {{JobPath::Use::directory, path}}}, now), node,
                       {since, since}, now);
  }

  Kind settle(const std::string& node, const std::string& path, const std::string& owner = "a") {
    const Time since = now += 1ms;
    while (find(node, path, since, owner).kind == Kind::awaited && !asked.empty()) answerOne();
    return find(node, path, since, owner).kind;
  }

  void answerOne() {
    std::swap(asked[random() % asked.size()], asked.back());
    const auto [host, look] = asked.back();
    asked.pop_back();
    wire::Seen seen{look.id, {sightingOf(host, look.paths.front())}};
    const std::string directory = truthOf(host, look.paths.front());
    if (look.action == Marker::put) markers[seen.marker = std::to_string(++markersMade)] = directory;
    if (look.action == Marker::find && markers.contains(look.marker) && markers.at(look.marker) == directory)
      seen.marker = look.marker;
    if (look.action == Marker::remove && markers.erase(look.marker) > 0) seen.marker = look.marker;
    sights.hear(host, seen, now);
  }

  // By host, and then by mount point, of which the root's is "".
  std::map<std::string, std::map<std::string, std::string>> mounts{
      {"home", {{"", "disk"}}}, {"n1", {{"", "disk1"}, {"/home", "disk/home"}}}};
  std::map<std::string, std::string> markers;
  int markersMade = 0;
  std::vector<std::pair<std::string, wire::Look>> asked;
  std::mt19937 random;
  Time now{1h};
  Sights sights{[this](const std::string& host, wire::Look look) {
    asked.emplace_back(host, std::move(look));
    return true;
  }};

 private:
  wire::Sighting sightingOf(const std::string& host, const std::string& path) const {
    std::string point = path;
    while (!mounts.at(host).contains(point)) point.resize(point.rfind('/'));
    return {.mount = mounts.at(host).at(point),
            .directory = path.substr(point.size()),
            .exists = true,
            .writable = true};
  }
};

TEST(Sights, OneMarkerSettlesAFileSystemForOneOwner) {
  Hosts hosts;
  for (const char* path : {"/home/a", "/home/a/x", "/home/b"})
    EXPECT_EQ(hosts.settle("n1", path), Kind::shared);
  EXPECT_EQ(hosts.markersMade, 1);
  for (const char* path : {"/tmp/a", "/tmp/b"}) EXPECT_EQ(hosts.settle("n1", path), Kind::unshared);
  EXPECT_EQ(hosts.markersMade, 2);
  EXPECT_EQ(hosts.settle("n1", "/home/a", "another"), Kind::shared);
  EXPECT_EQ(hosts.markersMade, 3);
  EXPECT_TRUE(hosts.markers.empty());
}

TEST(Sights, AMarkerThatWasDeletedDisprovesNothing) {
  Hosts hosts;
  const Time since = hosts.now;
  while (hosts.find("n1", "/home/a", since).kind == Kind::awaited) {
    hosts.answerOne();
    hosts.markers.clear();
  }
  EXPECT_EQ(hosts.find("n1", "/home/a", since).kind, Kind::stuck);
  hosts.now += 1min;
  hosts.find("n1", "/home/a", since);
  while (!hosts.asked.empty()) hosts.answerOne();
  EXPECT_EQ(hosts.settle("n1", "/home/a"), Kind::shared);
}

TEST(Sights, ASilentHostIsStuckAndIsNotAskedAgain) {
  Hosts hosts;
  const Time since = hosts.now;
  EXPECT_EQ(hosts.find("n1", "/home/a", since).kind, Kind::awaited);
  hosts.now += answerTimeout;
  EXPECT_EQ(hosts.find("n1", "/home/a", hosts.now).kind, Kind::stuck);
  EXPECT_EQ(hosts.asked.size(), 2);
}

TEST(Sights, AMarkerGoesThoughANodeNeverLooksForIt) {
  Hosts hosts;
  const Time since = hosts.now;
  while (hosts.markers.empty()) {
    hosts.find("n1", "/home/a", since);
    hosts.answerOne();
  }
  hosts.asked.clear();
  hosts.sights.advance(hosts.now += answerTimeout);
  hosts.answerOne();
  EXPECT_TRUE(hosts.markers.empty());
  EXPECT_EQ(hosts.find("n1", "/home/a", since).host, "n1");
}

// Many questions are open at once, and hosts drop out in the middle of them.
TEST(Sights, AgreeWithTheTruthUnderRandomMounts) {
  const std::vector<std::string> paths{"/a", "/b", "/a/a", "/a/b", "/b/a", "/a/b/a", "/b/b/b"};
  const std::vector<std::string> names{"home", "n1", "n2", "n3"};
  for (unsigned seed = 0; seed < 50; ++seed) {
    Hosts hosts(seed);
    const auto pick = [&](const std::vector<std::string>& from) {
      return from[hosts.random() % from.size()];
    };
    for (const std::string& host : names) {
      hosts.mounts[host] = {{"", host}};
      for (int count = 0; count < 3; ++count) {
        const std::string point = pick(paths);
        hosts.mounts[host][point] = pick({"home", "server"}) + pick({point, point, pick(paths)});
      }
    }
    const Time since = hosts.now;
    for (int step = 0; step == 0 || !hosts.asked.empty(); ++step) {
      if (step > 0) hosts.answerOne();
      if (step < 100 && hosts.random() % 20 == 0) {
        const std::string lost = pick(names);
        std::erase_if(hosts.asked, [&](const auto& entry) { return entry.first == lost; });
        if (lost == "home") hosts.markers.clear();
        hosts.sights.lose(lost, hosts.now += 1ms);
      }
      for (const std::string& path : paths) {
        for (const char* node : {"n1", "n2", "n3"}) hosts.find(node, path, since);
      }
    }
    for (const std::string& path : paths) {
      for (const char* node : {"n1", "n2", "n3"}) {
        const bool same = hosts.truthOf("home", path) == hosts.truthOf(node, path);
        ASSERT_EQ(hosts.find(node, path, since).kind, same ? Kind::shared : Kind::unshared)
            << "seed " << seed << ", " << node << ":" << path;
      }
    }
    ASSERT_TRUE(hosts.markers.empty()) << "seed " << seed;
  }
}

}  // namespace
}  // namespace gangway::sharing
