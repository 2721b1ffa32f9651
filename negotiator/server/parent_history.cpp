#include "negotiator/server/parent_history.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <utility>

#include "core/attributes/job.hpp"
#include "negotiator/server/selection.hpp"

namespace gangway {
namespace {

// Each job's, as text; none unless the cluster is an array.
std::vector<std::string> arrayIndicesOf(const Cluster& cluster) {
  for (const Column& column : cluster.columns) {
    if (attr::arrayIndex.is(column.name)) return column.values;
  }
  const classad::Expr* only = cluster.common->find(attr::arrayIndex);
  return only != nullptr ? std::vector{only->text()} : std::vector<std::string>();
}

struct ParentReading {
  std::vector<Dependency> dependencies;
  std::uint32_t childJobs = 0;
  // How many jobs each parent had in the queue before the history was read.
  std::map<ClusterId, std::int64_t> queued;
  std::vector<std::string> childIndices;
  std::vector<JobRange> failures;
  HttpResponse response;

  void check(const Dependency& dependency, std::uint32_t jobs) const {
    const JobName name = dependency.parent;
    if (name.proc.value_or(0) >= jobs) {
      throw ApiError(
          ErrorCode::notFound,
          fmt::format("there is no job {} to wait for: it was never queued, or has left the history; "
                      "check the id",
                      name.text()));
    }
    if (dependency.kind == Dependency::Kind::each && childJobs > jobs) {
      throw Error(
          fmt::format("each of {} jobs is to wait for its counterpart, but cluster {} has only {}; "
                      "queue as many, or wait for the whole cluster",
                      childJobs, name.text(), jobs));
    }
  }

  // Counterparts go by their places, which for arrays must not pair one index with another.
  void checkIndices(const Cluster& parent) const {
    const std::vector<std::string> indices = arrayIndicesOf(parent);
    const auto [ours, theirs] = std::ranges::mismatch(childIndices, indices);
    if (ours == childIndices.end() || theirs == indices.end()) return;
    throw Error(
        fmt::format("index {:.20} would wait for index {:.20} of cluster {}; give both arrays the same "
                    "indices, or wait for the whole cluster",
                    *ours, *theirs, number(parent.id)));
  }

  void read(History& history) {
    for (const Dependency& dependency : dependencies) {
      const ClusterId id = dependency.parent.cluster;
      check(dependency, history.size(id).value_or(0));
      if (dependency.kind == Dependency::Kind::each && !childIndices.empty())
        checkIndices(*history.cluster(id));
    }
    for (const auto& [id, inQueue] : queued) {
      const std::uint32_t jobs = history.size(id).value();
      std::int64_t known = inQueue;
      for (const auto& [outcome, count] : history.count({id, 0, jobs})) known += count;
      if (known < jobs) {
        throw ApiError(
            ErrorCode::noLongerKept,
            fmt::format("this negotiator's history lacks how {} jobs of cluster {} ended; look at their "
                        "log, and submit without waiting for them",
                        jobs - known, number(id)));
      }
      for (const JobRange range : history.failures(id)) failures.push_back(range);
    }
  }
};

}  // namespace

void afterReadingParents(Engine& engine, const Cluster& child, const Reply& reply,
                         std::function<void()> submit) {
  const auto reading = std::make_shared<ParentReading>();
  reading->childJobs = child.jobs();
  reading->childIndices = arrayIndicesOf(child);
  reading->response = responseOf([&] {
    reading->dependencies = dependenciesOf(child);
    if (const auto& failure = engine.storeFailure())
      throw ApiError(ErrorCode::storeUnavailable, "no job can be queued now: " + *failure);
    const auto& clusters = engine.queue().jobs().clusters();
    Dependencies& dependencies = engine.change().dependencies();
    for (const Dependency& dependency : reading->dependencies) {
      const auto entry = clusters.find(dependency.parent.cluster);
      const std::int64_t jobs = entry == clusters.end() ? 0 : entry->second.counts.total();
      if (reading->queued.emplace(dependency.parent.cluster, jobs).second)
        dependencies.watch(dependency.parent.cluster);
    }
    return nlohmann::json();
  });
  if (reading->response.status != 200) return reply(reading->response);
  engine.readHistory(
      [reading](History& history) {
        reading->response = responseOf([&] {
          reading->read(history);
          return nlohmann::json();
        });
      },
      [&engine, reading, reply, submit = std::move(submit)] {
        Dependencies& dependencies = engine.change().dependencies();
        if (reading->response.status == 200) {
          dependencies.learn(reading->failures);
          submit();
        } else {
          reply(reading->response);
        }
        for (const auto& [id, jobs] : reading->queued) dependencies.unwatch(id);
      });
}

}  // namespace gangway
