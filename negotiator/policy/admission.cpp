#include "negotiator/policy/admission.hpp"

#include <fmt/core.h>

#include "core/attributes/job.hpp"
#include "core/classad/budget.hpp"
#include "core/text/strings.hpp"
#include "negotiator/policy/diagnosis.hpp"
#include "negotiator/policy/layout.hpp"

namespace gangway::policy {
namespace {

// A submit is answered quickly however many different jobs it has.
constexpr std::size_t maxWaitingRangesChecked = 1000;
constexpr std::size_t mostWorkOfChecks = 1'000'000;
// machine_count = all cannot be left for later.
constexpr std::size_t mostWorkOfCounting = 20'000'000;
constexpr std::size_t maxImpossibleNamed = 3;

Jobs allOf(const Cluster& cluster) {
  // Borrowed: nothing made from it outlives the call.
  return {std::shared_ptr<const Cluster>(std::shared_ptr<void>(), &cluster), {cluster.id, 0, cluster.jobs()}};
}

void setForRow(Cluster& cluster, classad::Ad& common, ProcId row, const std::string& name,
               std::int64_t value) {
  auto column =
      std::ranges::find_if(cluster.columns, [&](const Column& c) { return equalIgnoringCase(c.name, name); });
  if (column == cluster.columns.end()) {
    if (cluster.parts() == 1) {
      common.set(name, classad::Value(value));
      return;
    }
    const classad::Expr* shared = common.find(name);
    column = cluster.columns.insert(
        column, {name, std::vector(cluster.rows, shared != nullptr ? shared->text() : "")});
    common.erase(name);
  }
  column->values[row] = std::to_string(value);
}

// Settles machine_count = all, and checks the gang's size.
void settleSlots(State& state, Cluster& cluster, classad::Ad& common, Time now) {
  const classad::WorkMeter meter;
  std::int64_t slots = 0;
  for (ProcId row = 0; row < cluster.parts(); ++row) {
    const classad::Ad ad = cluster.ad(row);
    if (!attr::allNodes.of(ad)) {
      const std::int64_t more = attr::maxHosts.of(ad);
      if (more < 1 || more > maxGangSlots - slots) {
        throw Error(
            fmt::format("a gang has at most {} slots, and each part at least 1; correct its machine_count",
                        maxGangSlots));
      }
      slots += more;
      continue;
    }
    const Part part = state.reader.readPart(allOf(cluster), row, now);
    const std::int64_t each = std::max<std::int64_t>(part.perNode, 1);
    const auto nodes = std::ranges::count_if(state.pool.nodes(), [&](const Node& node) {
      return node.inService && part.slotsIn(node, node.total, When::later) >= each;
    });
    if (part.matcher->tooCostly() || classad::Budget::isExceeded() || meter.work() > mostWorkOfCounting)
      throw Error("machine_count = all: the job's requirements are too costly to evaluate; simplify them");
    if (nodes == 0) {
      throw Error(fmt::format(
          "machine_count = all: no node in service meets the job's requirements and has room for {}; "
          "compare them with \"gangway status\"",
          counted(each, "slot")));
    }
    slots += nodes * each;
    if (slots > maxGangSlots) {
      throw Error(fmt::format(
          "machine_count = all: that is {} slots, and a gang has at most {}; lower slots_per_node", slots,
          maxGangSlots));
    }
    setForRow(cluster, common, row, attr::minHosts, nodes * each);
    setForRow(cluster, common, row, attr::maxHosts, nodes * each);
    setForRow(cluster, common, row, attr::slotsPerNode, each);
  }
}

void checkAccounting(State& state, const Cluster& cluster, Time now, std::vector<std::string>& warnings) {
  // What passes it has been warned of already, and is held when it is read.
  const classad::Budget budget(reserveSteps);
  const Payer payer = state.reader.readPayer(allOf(cluster), 0, now);
  if (!payer.refusedUser.empty()) {
    warnings.push_back(
        fmt::format("accounting_group_user = {} is ignored, and {} is charged; an admin can allow it with "
                    "may_charge in the pool's configuration",
                    payer.refusedUser, payer.user));
  }
  if (!payer.refusedGroup.empty()) {
    warnings.push_back(
        fmt::format("accounting_group = {} is ignored, as you are not among that group's members; an admin "
                    "can add you in the pool's configuration",
                    payer.refusedGroup));
  }
  for (const auto& [name, amount] : parseConcurrencyLimits(attr::concurrencyLimits.of(cluster.ad(0)))) {
    if (state.accounts.concurrencyLimit(name) != nullptr) continue;
    warnings.push_back(fmt::format(
        "the pool sets no concurrency limit \"{:.80}\", so it limits nothing; an admin can set it "
        "under [limits] in the pool's configuration",
        name));
    return;
  }
}

}  // namespace

std::vector<std::string> admitCluster(State& state, Cluster& cluster, bool byAdmin, Time now) {
  const auto common = std::make_shared<classad::Ad>(*cluster.common);
  cluster.common = common;
  cluster.origin.byAdmin = byAdmin;
  if (cluster.isGang()) settleSlots(state, cluster, *common, now);

  std::vector<std::string> warnings;
  Jobs jobs = allOf(cluster);
  std::set<std::shared_ptr<const Profile>> seen;
  std::size_t waitingRanges = 0;
  const auto check = [&](JobRange range, const std::shared_ptr<const Profile>& profile) {
    const Autocluster& autocluster = *profile->autocluster;
    // What depends on the time may well hold later.
    const bool impossible = seen.insert(profile).second && !autocluster.isVolatile &&
                            (profile->exceeded() != nullptr ||
                             !fitsIdle(autocluster, state.pool, [](const Node&) { return true; }));
    if (const TooCostly* cost = autocluster.tooCostly()) {
      warnings.push_back(fmt::format("the cluster will be held, as {}; simplify it", cost->text()));
      return false;
    }
    if (impossible) {
      jobs.range = range;
      const Explanation why = diagnose(state, jobs, *profile, now);
      const std::string which = range.count < cluster.jobs() ? fmt::format("process {}", range.first)
                                : range.count == 1           ? "this job"
                                                             : "these jobs";
      std::string& warning =
          warnings.emplace_back(fmt::format("no node of this pool can ever run {}, {}", which, why.summary));
      for (const auto& note : why.notes) warning += "\n" + note;
    }
    return ++waitingRanges < maxWaitingRangesChecked && warnings.size() < maxImpossibleNamed;
  };
  state.reader.readOn(*JobReader::begin(jobs, now), jobs.range, mostWorkOfChecks, now, check);
  checkAccounting(state, cluster, now, warnings);
  return warnings;
}

}  // namespace gangway::policy
