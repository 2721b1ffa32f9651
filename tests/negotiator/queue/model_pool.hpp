// The real queue and store with model nodes, in one thread and on a clock of its own. Each step can be taken
// singly, so that a test can crash or cut anything between any two.
#pragma once

#include <gtest/gtest.h>

#include <deque>
#include <set>

#include "core/model/ad_text.hpp"
#include "core/text/overloaded.hpp"
#include "core/topology/topology.hpp"
#include "negotiator/queue/queue.hpp"
#include "negotiator/store/store.hpp"

namespace gangway {

using namespace std::chrono_literals;
using Phase = Progress::Phase;

class ModelPool {
 public:
  struct Node {
    std::optional<LinkId> link;
    std::uint64_t incarnation = 1;
    Time leaseEnd{};
    std::map<AttemptId, Progress> attempts;
    // The attempts whose rank 0 is here.
    std::set<AttemptId> leads;
    std::deque<wire::ToAgent> inbox;
    std::set<AttemptId> unreported;
  };

  explicit ModelPool(int nodeCount) {
    config.jobLease = 60s;
    restart();
    for (int i = 1; i <= nodeCount; ++i) connect("n" + std::to_string(i));
    settle();
  }

  // ---- Users ----
  ClusterId submit(std::uint32_t rows, AdText attributes = {}, const std::string& token = "") {
    attributes.insert({{"JobUniverse", "5"},
                       {"Cmd", "\"/bin/true\""},
                       {"Iwd", "\"/\""},
                       {"RequestCpus", "1"},
                       {"RequestMemory", "1"},
                       {"Requirements", "true"}});
    const Cluster cluster{.rows = rows, .common = std::make_shared<classad::Ad>(adFromText(attributes))};
    return queue->submit(cluster, {"user", true, "host"}, token, now).cluster;
  }
  ClusterId submitGang(int nodeCount, AdText attributes = {}) {
    const std::string count = std::to_string(nodeCount);
    attributes.insert(
        {{"JobUniverse", "11"}, {"MinHosts", count}, {"MaxHosts", count}, {"SlotsPerNode", "1"}});
    return submit(1, attributes);
  }
  Span job(ClusterId cluster, ProcId proc = 0) const {
    if (const auto queued = queue->jobs().find({cluster, proc})) return *queued;
    return ended.at({cluster, proc});
  }
  JobStatus status(ClusterId cluster, ProcId proc = 0) const { return job(cluster, proc).state->status; }
  std::string text(ClusterId cluster, const char* attribute) const {
    return job(cluster).ad().get(attribute).text();
  }

  // ---- The negotiator ----
  // Loses all that was not committed.
  void restart() {
    for (auto& [name, node] : nodes) node.link.reset(), node.inbox.clear();
    queue.emplace(config, store.load(), now);
  }
  void commit(bool sendOrders = true) {
    queue->advance(now);
    for (const LinkId link : queue->takeSilentLinks()) {
      if (Node* node = nodeOn(link)) node->link.reset(), node->inbox.clear();
    }
    Effects effects = queue->takeEffects(now);
    store.commit(effects.changes);
    for (const Span& jobs : effects.changes.ended) {
      for (ProcId proc = jobs.range.first; proc < jobs.range.end(); ++proc) {
        EXPECT_TRUE(ended.emplace(JobId{jobs.range.cluster, proc}, jobs.part(proc)).second) << "ended twice";
      }
    }
    for (const wire::LogEvent& event : effects.changes.events) events.push_back(event.type);
    for (Order& order : effects.orders) {
      if (Node* node = sendOrders ? nodeOn(order.link) : nullptr)
        node->inbox.push_back(std::move(order.message));
    }
  }

  // ---- Nodes ----
  void connect(const std::string& name) {
    static const std::string twoCores = pretendTopology("core:2 pu:1");
    Node& node = nodes[name];
    if (node.link) return;
    wire::Hello hello{name, NodeOffer{name, name, true, twoCores, false, {4096}, {4096}}, name,
                      node.incarnation};
    for (const auto& [id, progress] : node.attempts) hello.attempts.push_back(progress);
    node.link = LinkId{++lastLink};
    node.leaseEnd = now + config.jobLease;
    node.unreported.clear();
    queue->join(hello, *node.link, now);
  }
  void cut(const std::string& name) {
    nodes[name].inbox.clear();
    if (std::exchange(nodes[name].link, std::nullopt)) queue->disconnect(name, now);
  }
  void reboot(const std::string& name) {
    cut(name);
    nodes[name] = {.incarnation = nodes[name].incarnation + 1};
  }
  bool obey(const std::string& name) {
    Node& node = nodes[name];
    if (node.inbox.empty()) return false;
    const auto touch = [&](AttemptId id) -> Progress& {
      node.unreported.insert(id);
      return node.attempts.try_emplace(id, Progress{.attempt = id}).first->second;
    };
    std::visit(Overloaded{[&](const wire::Start& start) {
                            if (node.attempts.contains(start.attempt)) return;
                            EXPECT_TRUE(starts.emplace(start.attempt, name).second) << "started twice";
                            touch(start.attempt).phase = start.gang ? Phase::prepared : Phase::running;
                            if (start.slots.front().rank == 0) node.leads.insert(start.attempt);
                          },
                          [&](const wire::Go& go) {
                            touch(go.attempt).phase = std::max(touch(go.attempt).phase, Phase::running);
                          },
                          [&](const wire::Stop& stop) { touch(stop.attempt).phase = Phase::ended; },
                          [&](const wire::Forget& forget) {
                            node.attempts.erase(forget.attempt);
                            node.unreported.erase(forget.attempt);
                          },
                          [](const auto&) {}},
               node.inbox.front());
    node.inbox.pop_front();
    return true;
  }
  bool report(const std::string& name) {
    Node& node = nodes[name];
    if (!node.link || node.unreported.empty()) return false;
    for (const AttemptId id : std::exchange(node.unreported, {}))
      queue->report(name, node.attempts.at(id), now);
    return true;
  }
  // The node's running processes of the cluster, or of any, exit.
  void exitOn(const std::string& name, int code = 0, std::optional<ClusterId> cluster = std::nullopt) {
    Node& node = nodes[name];
    for (auto& [id, progress] : node.attempts) {
      if (progress.phase != Phase::running || (cluster && id.job.cluster != cluster)) continue;
      const Exit exit{.rank = node.leads.contains(id) ? 0U : 1U, .code = code};
      if (exit.rank == 0) progress.leader = exit;
      if (code != 0) progress.firstFailure = exit;
      progress.phase = Phase::ended;
      node.unreported.insert(id);
    }
  }

  // ---- Everything ----
  void settle() {
    for (bool busy = true; busy;) {
      commit();
      busy = queue->nextWake() && *queue->nextWake() <= now;
      for (const auto& [name, node] : nodes) {
        while (obey(name) || report(name)) busy = true;
      }
    }
  }
  void exitAll(int code = 0) {
    for (const auto& [name, node] : nodes) exitOn(name, code);
    settle();
  }
  // Connected nodes renew their leases; the others kill their jobs when theirs run out.
  void tick(Duration time) {
    now += time;
    for (auto& [name, node] : nodes) {
      for (auto& [id, progress] : node.attempts) {
        if (now < node.leaseEnd || progress.phase == Phase::ended) continue;
        progress.phase = Phase::ended;
        progress.interrupted = true;
        node.unreported.insert(id);
      }
      if (node.link) queue->renew(name, now), node.leaseEnd = now + config.jobLease;
    }
  }
  void pass(Duration time) {
    for (const Time end = now + time; now < end; settle()) tick(1s);
  }
  std::set<AttemptId> running() const {
    std::set<AttemptId> ids;
    for (const auto& [name, node] : nodes) {
      for (const auto& [id, progress] : node.attempts) {
        if (progress.phase == Phase::running) ids.insert(id);
      }
    }
    return ids;
  }

  PoolConfig config;
  Time now{1'700'000'000s};
  Store store{":memory:"};
  std::optional<Queue> queue;
  std::map<std::string, Node> nodes;
  std::map<JobId, Span> ended;
  std::set<std::pair<AttemptId, std::string>> starts;
  // The types of the stored events.
  std::vector<int> events;

 private:
  Node* nodeOn(LinkId link) {
    for (auto& [name, node] : nodes) {
      if (node.link == link) return &node;
    }
    return nullptr;
  }

  std::uint64_t lastLink = 0;
};

}  // namespace gangway
