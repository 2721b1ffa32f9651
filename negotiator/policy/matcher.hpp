// ClassAd matchmaking. Jobs that agree in all that any expression reads share one Matcher, and nodes that
// agree in all that it reads share one match result. So a job that reads Machine is judged node by node, and
// costs no other job anything. If it requires one of a few names, only those nodes are looked at.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <unordered_map>

#include "core/config/rules_config.hpp"
#include "negotiator/policy/allowances.hpp"
#include "negotiator/policy/node.hpp"
#include "negotiator/policy/node_preference.hpp"
#include "negotiator/policy/node_set.hpp"

namespace gangway::policy {

class Pool;

// In a set of attributes' names, it stands for all that an ad has.
inline constexpr const char* everyAttribute = "*";

// Sorts nodes into classes by some of their attributes, and by all that those refer to.
class NodeClasses {
 public:
  NodeClasses(std::set<std::string> attributes, bool byGpus)
      : attributes_(std::move(attributes)), byGpus_(byGpus) {}

  std::uint32_t of(const Node& node) {
    return node.id < known_.size() && known_[node.id].adVersion == node.adVersion ? known_[node.id].number
                                                                                  : classify(node);
  }

  // One node of each class. `version` is that of the pool whose nodes they are.
  const std::vector<const Node*>& examples(const std::deque<Node>& nodes, std::uint64_t version);

  // Nodes of one class with the same amounts, which suit the same jobs.
  struct Group {
    const Node* example = nullptr;
    NodeSet nodes;
  };
  // All of the pool's nodes. Null if they fall into too many groups for that to save anything.
  const std::vector<Group>* groups(const Pool& pool);

 private:
  struct Known {
    std::uint64_t adVersion = 0;
    std::uint32_t number = 0;
  };

  std::uint32_t classify(const Node& node);

  std::set<std::string> attributes_;
  bool byGpus_;
  std::vector<Known> known_;
  std::unordered_map<std::string, std::uint32_t> numbers_;
  std::vector<const Node*> examples_;
  std::uint64_t examplesAt_ = 0;
  std::optional<std::vector<Group>> groups_;
  std::uint64_t groupsAt_ = 0;
};

struct MatchResult {
  bool judged = false;
  // The job's Requirements and the node's Start both hold.
  bool matches = false;
  double rank = 0;
  // The GPUs that meet RequireGPUs.
  GpuSet gpus = 0;
  // Set where a request depends on the node, as `request_cpus = TARGET.Cpus` does.
  std::shared_ptr<const Amounts> demand;
};

// The moment at which expressions that read the time are evaluated. It moves in steps, and each step voids
// the match results of such expressions.
struct MatchClock {
  Time now;
  // Rises with each step.
  std::uint64_t step = 0;
};

// What reading and matching jobs costs.
struct MatchCosts {
  // Apart, or the grants for a million rows that are read would pay for matching the first of them.
  Allowances reading;
  Allowances matching;
  // Some autocluster has turned out too costly since the backlog was last searched for such.
  bool anyTooCostly = false;

  void forget(ClusterId cluster) {
    reading.forget(cluster);
    matching.forget(cluster);
  }
};

class Matcher {
 public:
  struct Traits {
    bool isVolatile = false;
    bool ranks = false;
    // The job's request, as far as it does not depend on the node; set only if some of it does.
    std::optional<Amounts> nodeSized;
    // May be null. If not, each node must be a class of its own.
    std::shared_ptr<const NodePreference> nodePreference;
    // The job's queue, if that has only some nodes. The classes must then tell nodes apart by their queues.
    const QueueConfigs::value_type* queue = nullptr;
    // If set, no node of another name can match. In lower case, and in order.
    std::optional<std::vector<std::string>> machines;
  };

  // `pool`, `clock` and `costs` must outlive the matcher. Its match results are charged to `payer`.
  Matcher(classad::Ad job, std::shared_ptr<NodeClasses> classes, Traits traits, const Pool& pool,
          const MatchClock& clock, MatchCosts& costs, ClusterId payer)
      : job_(std::move(job)),
        classes_(std::move(classes)),
        traits_(std::move(traits)),
        pool_(&pool),
        clock_(&clock),
        costs_(&costs),
        payer_(payer) {}

  // Lasts until the next call.
  [[gnu::always_inline]] const MatchResult& matchResult(const Node& node) {
    const auto number = classes_->of(node);
    const bool known = number < matchResults_.size() && matchResults_[number].judged;
    return known && (!traits_.isVolatile || step_ == clock_->step) ? matchResults_[number]
                                                                   : judge(node, number);
  }

  // The nodes that have the names in Traits::machines, in the order of their ids. Null if it names none.
  const std::vector<Node*>* namedNodes() { return traits_.machines ? &findNamed() : nullptr; }
  // False for a node that its name alone rules out.
  bool mayMatch(const Node& node) { return !traits_.machines || isNamed(node); }

  // Once it is set, every node that has not been judged yet is taken not to match.
  const std::optional<TooCostly>& tooCostly() const { return tooCostly_; }

  // One of the jobs that share it.
  const classad::Ad& job() const { return job_; }
  const Traits& traits() const { return traits_; }
  NodeClasses& classes() const { return *classes_; }

 private:
  const std::vector<Node*>& findNamed();
  bool isNamed(const Node& node);
  MatchResult& placeOf(std::uint32_t number);
  const MatchResult& judge(const Node& node, std::uint32_t number);
  void evaluate(const Node& node, MatchResult& matchResult) const;

  classad::Ad job_;
  std::shared_ptr<NodeClasses> classes_;
  Traits traits_;
  const Pool* pool_;
  const MatchClock* clock_;
  MatchCosts* costs_;
  ClusterId payer_;
  std::optional<TooCostly> tooCostly_;
  std::uint64_t step_ = 0;
  // By the number of the class. A few with high numbers are kept apart, so that a job which has met three
  // nodes of thousands has three results.
  std::vector<MatchResult> matchResults_;
  std::map<std::uint32_t, MatchResult> scattered_;
  // As of when the pool had so many nodes.
  std::vector<Node*> named_;
  std::size_t namedAmong_ = 0;
};

// A request rounded up; nothing if it is not a number, or is negative.
std::optional<std::int64_t> requestedAmount(const classad::Value& value, double unit = 1);

// RequestDisk is in KiB.
inline constexpr double diskUnit = 1024;

}  // namespace gangway::policy
