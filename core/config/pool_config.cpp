#include "core/config/pool_config.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "core/attributes/node.hpp"
#include "core/classad/ad.hpp"
#include "core/classad/value.hpp"
#include "core/config/setting.hpp"
#include "core/os/files.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

using namespace std::chrono_literals;

std::set<std::string> nameSet(const Setting& setting) {
  const auto names = setting.names();
  return {names.begin(), names.end()};
}

std::string expressionText(const Setting& setting, const std::string& text) {
  return setting.locate([&] { return classad::Expr::parse(text).text(); });
}

// Strings are literals, but for HTCondor's "/Expr(…)/".
std::string attributeText(const Setting& setting) {
  const toml::node& node = setting.node();
  if (node.is_boolean()) return classad::Value(setting.boolean()).text();
  if (node.is_integer()) return classad::Value(node.as_integer()->get()).text();
  if (node.is_floating_point()) return classad::Value(node.as_floating_point()->get()).text();
  if (node.is_array()) {
    std::vector<std::string> items;
    for (const auto& element : setting.elements()) items.push_back(attributeText(element));
    return "{" + join(items, ", ") + "}";
  }
  const std::string text = setting.string();
  constexpr std::string_view opening = "/Expr(";
  if (!text.starts_with(opening) || !text.ends_with(")/")) return classad::Value(text).text();
  return expressionText(setting, text.substr(opening.size(), text.size() - opening.size() - 2));
}

// The name of an attribute or a resource that an admin may give to a node.
const std::string& adminsName(const Setting& setting) {
  constexpr std::array counted{"cpus", "memory", "disk", "gpus", "machine", "name", "state"};
  if (!classad::isAttributeName(setting.name())) {
    setting.failName(
        fmt::format("\"{}\" cannot be an attribute's name; use letters, digits and _", setting.name()));
  }
  const std::string name = lowerCase(setting.name());
  if (std::ranges::any_of(counted,
                          [&](const std::string& own) { return name == own || name == "total" + own; })) {
    setting.failName(fmt::format("{} comes from the node itself; choose another name", setting.name()));
  }
  return setting.name();
}

NodeRule readNodeRule(const Setting& table) {
  NodeRule rule;
  table.read({
      {"names", [&](const Setting& s) { rule.names = nameSet(s); }},
      {"count_threads", [&](const Setting& s) { rule.countThreads = s.boolean(); }},
      {"start",
       [&](const Setting& s) {
         rule.attributes[node_attr::start] =
             s.node().is_boolean() ? attributeText(s) : expressionText(s, s.string());
       }},
      {"resources",
       [&](const Setting& s) {
         for (const auto& entry : s.entries()) rule.resources[adminsName(entry)] = entry.count();
       }},
      {"attributes",
       [&](const Setting& s) {
         for (const auto& entry : s.entries()) {
           if (equalIgnoringCase(entry.name(), "start")) {
             entry.failName("Start is an expression; write start = \"…\" beside `attributes` instead");
           }
           rule.attributes[adminsName(entry)] = attributeText(entry);
         }
       }},
  });
  return rule;
}

void readScheduling(const Setting& table, SchedulingConfig& config) {
  table.read({
      {"policy",
       [&](const Setting& s) {
         const std::string name = s.string();
         config.policy = s.locate([&] { return parsePolicyKind(name); });
       }},
      {"half_life", [&](const Setting& s) { config.halfLife = s.duration(1s); }},
      {"overdue_after", [&](const Setting& s) { config.overdueAfter = s.duration(1s); }},
      {"make_room",
       [&](const Setting& s) {
         const std::string how = lowerCase(s.string());
         if (how != "drain" && how != "evict") s.fail("make_room must be \"drain\" or \"evict\"");
         config.evict = how == "evict";
       }},
      {"evict_gangs", [&](const Setting& s) { config.evictGangs = s.boolean(); }},
      {"overrun_grace", [&](const Setting& s) { config.overrunGrace = s.duration(); }},
      {"retirement", [&](const Setting& s) { config.retirement = s.duration(); }},
  });
}

// [limits] may say sw.matlab = 4, which TOML reads as a table.
void readLimits(const Setting& table, const std::string& prefix, PoolConfig& config) {
  for (const auto& entry : table.entries()) {
    const std::string name = prefix + lowerCase(entry.name());
    if (entry.node().is_table()) {
      readLimits(entry, name + ".", config);
    } else {
      config.concurrencyLimits[name] = entry.count();
    }
  }
}

void hangSwitch(const Setting& where, const std::string& child, const std::string& parent, SwitchTree& tree) {
  const auto found = tree.parents.find(child);
  if (found == tree.parents.end()) {
    where.fail(fmt::format("there is no switch \"{0}\"; add [switches.{0}], or correct the name", child));
  }
  if (!found->second.empty() && found->second != parent) {
    where.fail(fmt::format("switch {} is under both {} and {}; keep one", child, found->second, parent));
  }
  for (std::string above = parent; !above.empty(); above = tree.parents.at(above)) {
    if (above == child) where.fail(fmt::format("switch {} would be under itself; break the loop", child));
  }
  found->second = parent;
}

void readSwitches(const Setting& table, SwitchTree& tree) {
  const auto entries = table.entries();
  for (const auto& entry : entries) {
    if (entry.name().empty()) entry.failName("a switch needs a name");
    tree.parents[entry.name()] = "";
  }
  for (const auto& entry : entries) {
    entry.read({
        {"nodes",
         [&](const Setting& s) {
           for (const auto& node : s.names()) {
             const std::string& under = tree.switchOfNode.emplace(node, entry.name()).first->second;
             if (under != entry.name()) {
               s.fail(fmt::format("{} is under both {} and {}; keep one", node, under, entry.name()));
             }
           }
         }},
        {"switches",
         [&](const Setting& s) {
           for (const auto& child : s.names()) hangSwitch(s, child, entry.name(), tree);
         }},
    });
  }
}

// Attribute and resource names hold in any letter case.
template <class Value>
void layOver(std::map<std::string, Value>& below, const std::map<std::string, Value>& above) {
  for (const auto& entry : above) {
    std::erase_if(below, [&](const auto& old) { return equalIgnoringCase(old.first, entry.first); });
    below.insert(entry);
  }
}

}  // namespace

NodeConfig PoolConfig::node(const std::string& name) const {
  NodeConfig config;
  if (!fileSystemDomain.empty())
    config.attributes[node_attr::fileSystemDomain] = classad::Value(fileSystemDomain).text();
  for (const auto& rule : nodeRules) {
    if (!rule.names.empty() && !rule.names.contains(name)) continue;
    config.countThreads = rule.countThreads.value_or(config.countThreads);
    layOver(config.resources, rule.resources);
    layOver(config.attributes, rule.attributes);
  }
  return config;
}

SchedulingConfig::Kind parsePolicyKind(std::string_view name) {
  if (equalIgnoringCase(name, "default")) return SchedulingConfig::Kind::fairShare;
  if (equalIgnoringCase(name, "easy")) return SchedulingConfig::Kind::easy;
  if (equalIgnoringCase(name, "fcfs")) return SchedulingConfig::Kind::fcfs;
  throw Error(fmt::format("there is no policy \"{}\"; choose default, easy or fcfs", name));
}

PoolConfig parsePoolConfig(std::string_view text, const std::string& path) {
  const SettingsFile file(path, text);
  const toml::table root = file.parse();
  PoolConfig config;
  Setting(file, root)
      .refuse({"run_as_root", "network", "hardware", "isolation", "scratch", "health", "etcd"},
              "the host.toml of each host");
  // First, since users and queues name them.
  for (const auto& entry : Setting(file, root).entries()) {
    if (equalIgnoringCase(entry.name(), "groups")) config.groups = readGroups(entry);
  }
  Setting(file, root)
      .read({
          {"admins", [&](const Setting& s) { config.admins = nameSet(s); }},
          {"jobs",
           [&](const Setting& table) {
             table.read({
                 {"lease", [&](const Setting& s) { config.jobLease = s.duration(1s); }},
                 {"kill_grace", [&](const Setting& s) { config.killGrace = s.duration(); }},
                 {"max_per_user", [&](const Setting& s) { config.maxJobsPerUser = s.count(1); }},
             });
           }},
          {"history",
           [&](const Setting& table) {
             table.read({
                 {"max_age", [&](const Setting& s) { config.historyAge = s.duration(1s); }},
                 {"max_jobs", [&](const Setting& s) { config.historyJobs = s.count(1); }},
             });
           }},
          {"mpi",
           [&](const Setting& table) {
             table.read(
                 {{"tune", [&](const Setting& s) { config.tuneMpi = s.boolean(); }},
                  {"notice_after", [&](const Setting& s) { config.watch.noticeAfter = s.duration(); }},
                  {"stop_hung_after", [&](const Setting& s) { config.watch.stopHungAfter = s.duration(); }}});
           }},
          {"transfer",
           [&](const Setting& table) {
             table.read(
                 {{"concurrent", [&](const Setting& s) { config.concurrentTransfers = s.count(1, 1000); }},
                  {"file_system_domain",
                   [&](const Setting& s) { config.fileSystemDomain = trim(s.string()); }}});
           }},
          {"security",
           [&](const Setting& table) {
             table.read(
                 {{"certificate_life", [&](const Setting& s) { config.certificateLife = s.duration(4s); }}});
           }},
          {"portal", [&](const Setting& table) { config.portal = readPortal(table); }},
          {"scheduling", [&](const Setting& table) { readScheduling(table, config.scheduling); }},
          {"users", [&](const Setting& table) { config.users = readUsers(table, config.groups); }},
          {"groups", [](const Setting& /*table*/) {}},
          {"queues", [&](const Setting& table) { config.queues = readQueues(table, config.groups); }},
          {"limits", [&](const Setting& table) { readLimits(table, "", config); }},
          {"switches", [&](const Setting& table) { readSwitches(table, config.switches); }},
          {"nodes",
           [&](const Setting& tables) {
             for (const auto& table : tables.elements()) config.nodeRules.push_back(readNodeRule(table));
           }},
      });
  return config;
}

PoolConfig loadPoolConfig(const std::string& path) {
  if (access(path.c_str(), F_OK) != 0 && errno == ENOENT) return {};
  return parsePoolConfig(readFile(path, maxConfigBytes), path);
}

}  // namespace gangway
