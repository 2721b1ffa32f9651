#include "launcher/sbatch/site.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/attributes/node.hpp"
#include "launcher/client/jobs.hpp"

namespace gangway::slurm {

const std::vector<classad::Ad>& Site::nodes() const {
  if (!nodes_) nodes_ = client_ != nullptr ? listNodes(*client_) : std::vector<classad::Ad>();
  return *nodes_;
}

void Site::askForQueues() const {
  if (partitions_) return;
  partitions_.emplace();
  if (client_ == nullptr) return;
  const nlohmann::json answer = client_->get("/v1/queues", {}, Retries::brief);
  const auto seconds = [](const nlohmann::json& time) {
    return time.is_null() ? std::nullopt : std::optional(time.get<std::int64_t>());
  };
  for (const nlohmann::json& queue : answer.at("queues")) {
    partitions_->push_back({.name = queue.at("name"),
                            .isDefault = queue.at("default"),
                            .nodes = queue.at("nodes"),
                            .groups = queue.at("groups"),
                            .defaultSeconds = seconds(queue.at("default_time")),
                            .maxSeconds = seconds(queue.at("max_time")),
                            .priority = queue.at("priority")});
  }
  hasGroups_ = !answer.at("groups").empty();
}

const std::vector<Partition>& Site::partitions() const {
  askForQueues();
  return *partitions_;
}

bool Site::hasGroups() const {
  askForQueues();
  return hasGroups_;
}

std::int64_t Site::mostCpus() const {
  std::int64_t most = 0;
  for (const classad::Ad& node : nodes()) most = std::max(most, node_attr::totalCpus.of(node));
  return most;
}

bool Site::hasResource(const std::string& name) const {
  return classad::isAttributeName(name) && anyNode("Total" + name + " > 0");
}

bool Site::anyNode(const std::string& constraint) const {
  const classad::Expr expr = classad::Expr::parse(constraint);
  return std::ranges::any_of(nodes(), [&](const classad::Ad& node) { return node.evaluate(expr).isTrue(); });
}

}  // namespace gangway::slurm
