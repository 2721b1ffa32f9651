#include "negotiator/policy/diagnosis.hpp"

#include <fmt/core.h>

#include <bit>

#include "core/attributes/containers.hpp"
#include "core/attributes/job.hpp"
#include "core/attributes/node.hpp"
#include "core/classad/budget.hpp"
#include "core/text/strings.hpp"
#include "negotiator/policy/layout.hpp"

namespace gangway::policy {
namespace {

using classad::Ad;
using classad::Expr;

constexpr std::size_t maxPartsDiagnosed = 16;
constexpr std::size_t maxClausesDiagnosed = 64;
constexpr std::size_t maxAttributesShown = 8;

std::string bare(const Expr& clause) {
  if (classad::Budget::isExceeded()) return "";
  std::string text = clause.text();
  classad::Budget::spend(text.size());
  while (text.starts_with('(') && text.ends_with(')') && !classad::Budget::isExceeded()) {
    classad::Budget::spend(text.size());
    try {
      text = Expr::parse(text.substr(1, text.size() - 2)).text();
    } catch (const Error&) {
      // The brackets were not one pair, as in (a) || (b).
      break;
    }
  }
  return text;
}

// A clause such as Machine == "a".
struct Equality {
  std::string attribute;
  std::string literal;
};

std::optional<Equality> asEquality(const Expr& clause) {
  const std::string text = bare(clause);
  const auto references = clause.references();
  for (const std::string_view sign : {" == ", " =?= ", " is "}) {
    const auto at = text.find(sign);
    if (at == std::string::npos || references.size() != 1) continue;
    const std::string name = references.front().name;
    std::string left = text.substr(0, at);
    std::string right = text.substr(at + sign.size());
    if (left.starts_with('"')) std::swap(left, right);
    const bool plain = equalIgnoringCase(left, name) || equalIgnoringCase(left, "TARGET." + name);
    if (plain && right.starts_with('"') && right.find('"', 1) == right.size() - 1)
      return Equality{name, right};
  }
  return std::nullopt;
}

// One part of a job against every node.
class PartDiagnosis {
 public:
  PartDiagnosis(const Pool& pool, const Part& part, Ad job, std::string label, Time now, Explanation& into)
      : pool_(pool), part_(part), job_(std::move(job)), label_(std::move(label)), now_(now), into_(into) {}

  // Returns why the part cannot run, or "" if it can.
  std::string run() {
    if (const auto* queue = part_.matcher->traits().queue)
      check("its queue " + queue->first, "",
            [&](const Node& node) { return queue->second.hasNode(node.name); });
    if (const Expr* requirements = job_.find(attr::requirements)) {
      auto clauses = requirements->clauses();
      if (clauses.size() > maxClausesDiagnosed) clauses = {*requirements};
      checkContradiction(clauses);
      for (const Expr& clause : clauses) checkClause(clause);
    }
    check("the node's own START expression", "",
          [&](const Node& node) { return node.ad->get(node_attr::start, {&job_, now_}).isTrue(); });
    checkResources();
    check("failures there of this job, or of others of its cluster", "",
          [&](const Node& node) { return !part_.avoided.contains(node.name); });
    if (const NodePreference* nodePreference = part_.matcher->traits().nodePreference.get()) {
      check("a file system of the job's that does not answer there", "",
            [&](const Node& node) { return !nodePreference->stuck.contains(node.name); });
      check("the gang's need to see its directory (lifted by should_transfer_files = YES)", "",
            [&](const Node& node) { return !nodePreference->shuns(node.name); });
    }
    return cause_.empty() ? checkRoom() : cause_;
  }

 private:
  // `detail` is added if no node passes.
  template <class Passes>
  bool check(const std::string& what, const std::string& detail, Passes passes) {
    const auto failing =
        std::ranges::count_if(pool_.nodes(), [&](const Node& node) { return !passes(node); });
    if (failing > 0) into_.obstacles.push_back({label_ + what, failing});
    const bool fatal = failing == std::ssize(pool_.nodes());
    const auto* queue = part_.matcher->traits().queue;
    const auto passesInQueue = [&](const Node& node) {
      return queue->second.hasNode(node.name) && passes(node);
    };
    if (!fatal && queue != nullptr && cause_.empty() && std::ranges::none_of(pool_.nodes(), passesInQueue))
      cause_ = fmt::format("{}{} rules out every node of its queue", label_, what);
    if (fatal && cause_.empty()) cause_ = fmt::format("{}{} rules out every node{}", label_, what, detail);
    return fatal;
  }

  bool isImplicit(const Expr& clause) const {
    const std::string text = job_.get(attr::implicitRequirements).string().value_or("true");
    classad::Budget::spend(text.size());
    if (classad::Budget::isExceeded()) return false;
    try {
      const auto added = Expr::parse(text).clauses();
      return std::ranges::any_of(added, [&](const Expr& one) { return bare(one) == bare(clause); });
    } catch (const Error&) {
      return false;
    }
  }

  // What the nodes have for the attributes that a clause reads.
  std::string valuesRead(const Expr& clause) const {
    std::vector<std::string> phrases;
    std::set<std::string> seen;
    for (const auto& [scope, name] : clause.references()) {
      const bool ofJob =
          scope == classad::Scope::my || (scope == classad::Scope::either && job_.find(name) != nullptr);
      if (ofJob || !seen.insert(lowerCase(name)).second) continue;
      if (seen.size() > maxAttributesShown) break;
      std::set<std::string> values;
      for (const Node& node : pool_.nodes()) {
        if (const Expr* value = node.ad->find(name); value != nullptr && values.size() < 5)
          values.insert(value->text());
      }
      std::vector<std::string> shown(values.begin(), values.end());
      if (shown.size() == 5) shown.back() = "others";
      if (!shown.empty()) {
        phrases.push_back(fmt::format("nodes have {} = {}", name, join(shown, ", ")));
        continue;
      }
      std::vector<std::string> known;
      for (const auto& attribute : pool_.nodes().front().ad->attributes()) known.push_back(attribute.name);
      const auto meant = closestWord(name, known);
      phrases.push_back(
          fmt::format("no node has the attribute {}{}", name, meant ? "; did you mean " + *meant + "?" : ""));
    }
    return phrases.empty() ? "" : " (" + join(phrases, "; ") + ")";
  }

  void checkClause(const Expr& clause) {
    const bool implicit = isImplicit(clause);
    const auto holds = [&](const Node& node) {
      return job_.evaluate(clause, {node.ad.get(), now_}).isTrue();
    };
    const bool fatal = check(fmt::format("the {}requirement {}", implicit ? "implicit " : "", bare(clause)),
                             valuesRead(clause), holds);
    if (bare(clause).ends_with(node_attr::hasContainer)) {
      const auto unable = std::ranges::find_if_not(pool_.nodes(), holds);
      if (unable == pool_.nodes().end()) return;
      const Node& example = *unable;
      const std::string note = node_attr::containerNote.of(*example.ad);
      into_.notes.push_back(fmt::format("The job runs in a container, and {}.",
                                        fatal ? "no node can start one" : "some nodes can start none") +
                            (note.empty() ? "" : fmt::format(" On {}: {}.", example.name, note)));
    } else if (fatal && implicit) {
      into_.notes.emplace_back(
          "Submit added that clause so that the program runs on the kind of machine that it was "
          "submitted from. To choose another, name Arch or OpSys in `requirements`.");
    }
  }

  void checkContradiction(const std::vector<Expr>& clauses) {
    std::map<std::string, std::map<std::string, Equality>> demanded;
    for (const Expr& clause : clauses) {
      if (const auto equality = asEquality(clause)) {
        demanded[lowerCase(equality->attribute)].emplace(lowerCase(equality->literal), *equality);
      }
    }
    for (const auto& [attribute, values] : demanded) {
      if (values.size() < 2) continue;
      std::vector<std::string> alternatives;
      for (const auto& entry : values)
        alternatives.push_back(entry.second.attribute + " == " + entry.second.literal);
      cause_ = fmt::format(
          "{}{} is impossible: requirements are checked against one node at a time, and a node has only one "
          "{}",
          label_, join(alternatives, " && "), values.begin()->second.attribute);
      const std::string either = "    requirements = " + join(alternatives, " || ");
      if (attribute == "machine" || attribute == "name") {
        into_.notes.push_back(
            fmt::format("To run on all of these nodes at once, write:\n    universe = parallel\n"
                        "    machine_count = {}\n    slots_per_node = 1\n{}",
                        values.size(), either));
      }
      into_.notes.push_back("To run on any one of them, write:\n" + either);
      return;
    }
  }

  void checkResources() {
    const auto resource = [&](const std::string& name, auto amountOf, auto format) {
      if (const std::int64_t besides = part_.nodeDemand ? amountOf(*part_.nodeDemand) : 0; besides > 0) {
        check(fmt::format("{} = {} for each node", name, format(besides)),
              fmt::format(" (the most that one has is {})", format(amountOf(pool_.largest()))),
              [&](const Node& node) {
                return amountOf(node.total) >= besides + amountOf(part_.demandOn(node));
              });
        return;
      }
      if (amountOf(part_.demand) == 0) return;
      check(fmt::format("request_{} = {}", name, format(amountOf(part_.demand))),
            fmt::format(" (the most that one has is {})", format(amountOf(pool_.largest()))),
            [&](const Node& node) { return amountOf(node.total) >= amountOf(part_.demandOn(node)); });
    };
    const auto count = [](std::int64_t amount) { return std::to_string(amount); };
    const auto size = [](std::int64_t amount) { return formatSize({amount}); };
    resource("cpus", [](const Amounts& a) { return a.cpus; }, count);
    resource("memory", [](const Amounts& a) { return a.memory; }, size);
    resource("disk", [](const Amounts& a) { return a.disk; }, size);
    resource("gpus", [](const Amounts& a) { return a.gpus; }, count);
    for (std::size_t i = 0; i < part_.demand.named.size(); ++i) {
      resource(lowerCase(pool_.resources()[i]), [i](const Amounts& a) { return a.namedAt(i); }, count);
    }
    if (const Expr* required = job_.find(attr::requireGpus); required != nullptr && part_.demand.gpus > 0) {
      check("require_gpus = " + bare(*required), "", [&](const Node& node) {
        return std::popcount(part_.matcher->matchResult(node).gpus) >= part_.demand.gpus;
      });
    }
  }

  std::string checkRoom() const {
    Tally tally(part_);
    std::int64_t nodes = 0;
    std::int64_t slots = 0;
    std::int64_t most = 0;
    for (const Node& node : pool_.nodes()) {
      const std::int64_t fit = part_.slotsIn(node, node.total, When::later);
      tally.count(fit);
      nodes += fit > 0 ? 1 : 0;
      slots += fit;
      most = std::max(most, fit);
    }
    if (tally.suffices()) return "";
    if (nodes == 0) return label_ + "each of its demands is met by some node, but no node meets them all";
    const std::string suitable = counted(nodes, "suitable node");
    if (part_.perNode == 0) {
      return fmt::format("{}it needs {}, and there is room for {} on {}", label_,
                         counted(part_.slots, "slot"), slots, suitable);
    }
    return fmt::format("{}it needs {} with {} each, and the pool has {} with room for at most {} each",
                       label_, counted((part_.slots + part_.perNode - 1) / part_.perNode, "node"),
                       counted(std::min(part_.perNode, part_.slots), "slot"), suitable, most);
  }

  const Pool& pool_;
  const Part& part_;
  Ad job_;
  std::string label_;
  Time now_;
  Explanation& into_;
  std::string cause_;
};

}  // namespace

std::string describeExcess(const Profile& profile, const Profile::Use& use, const Pool& pool) {
  const Limit& limit = *use.limit;
  const std::string needed = limit.amount(use.with(profile.leastHeld(pool)));
  if (limit.measure == Limit::Measure::units)
    return fmt::format("it needs {} of the {}, which is {:g}", needed, limit.title, limit.capacity);
  return fmt::format("it needs {}{}, and the {} is {}", needed,
                     profile.autocluster->parts.front().exclusive ? " with its whole nodes" : "", limit.title,
                     limit.amount(limit.capacity));
}

Explanation diagnose(const State& state, const Jobs& jobs, const Profile& profile, Time now) {
  const Autocluster& autocluster = *profile.autocluster;
  const auto& nodes = state.pool.nodes();
  Explanation explanation{.nodes = std::ssize(nodes)};
  explanation.suitableNodes =
      std::ranges::count_if(nodes, [&autocluster](const Node& node) { return autocluster.suits(node); });

  std::string cause = nodes.empty() ? "the pool has no nodes yet" : autocluster.flaw;
  const classad::Budget budget(reserveSteps + stepsPerNode * nodes.size());
  for (std::size_t at = 0;
       !nodes.empty() && !budget.exceeded() && at < std::min(autocluster.parts.size(), maxPartsDiagnosed);
       ++at) {
    const Part& part = autocluster.parts[at];
    Ad job = jobs.cluster->ad(jobs.cluster->hasParts() ? part.ranks.front().row : jobs.range.first);
    if (jobs.changes) job.merge(*jobs.changes);
    const std::string label =
        autocluster.parts.size() == 1 ? "" : fmt::format("for rank {}, ", part.ranks.front().first);
    std::string found = PartDiagnosis(state.pool, part, std::move(job), label, now, explanation).run();
    if (cause.empty() && !budget.exceeded()) cause = std::move(found);
  }
  if (budget.exceeded()) {
    explanation.obstacles.clear();
    explanation.notes = {"Its requirements are too costly to try on each node clause by clause."};
    if (cause.empty() && explanation.suitableNodes == 0) cause = "no node meets its demands";
  }
  if (const TooCostly* cost = autocluster.tooCostly()) cause = cost->text();
  if (cause.empty() && !fitsIdle(autocluster, state.pool, [](const Node&) { return true; })) {
    cause = "the pool has room for each of its parts, but not for all at once";
  }
  if (const auto* use = profile.exceeded(state.pool); use != nullptr && cause.empty())
    cause = describeExcess(profile, *use, state.pool);
  std::ranges::stable_sort(explanation.obstacles, std::greater{}, &Explanation::Obstacle::nodes);
  if (!cause.empty()) {
    explanation.cause = Explanation::Cause::impossible;
    explanation.summary = "because " + cause;
  }
  return explanation;
}

}  // namespace gangway::policy
