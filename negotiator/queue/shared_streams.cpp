#include "negotiator/queue/shared_streams.hpp"

#include <algorithm>
#include <functional>
#include <string>

#include "core/attributes/job.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

// An attribute's text in each row, without parsing any.
class RowTexts {
 public:
  RowTexts(const Cluster& cluster, std::string_view attribute) {
    if (const classad::Expr* expr = cluster.common->find(attribute)) common_ = expr->text();
    for (const Column& column : cluster.columns) {
      if (equalIgnoringCase(column.name, attribute)) values_ = &column.values;
    }
  }

  std::string_view at(ProcId row) const {
    return values_ != nullptr && !(*values_)[row].empty() ? (*values_)[row] : common_;
  }

 private:
  std::string common_;
  const std::vector<std::string>* values_ = nullptr;
};

// Both are the text of a string. Two files with one hash are only appended to needlessly.
std::size_t hashOfFile(std::string_view directory, std::string_view name) {
  const std::hash<std::string_view> hash;
  return hash(name) ^ (name.starts_with("\"/") ? 0 : hash(directory) << 1U);
}

}  // namespace

const std::vector<std::size_t>& SharedStreams::repeatedIn(const std::shared_ptr<const Cluster>& cluster) {
  if (const auto known = repeated_.find(cluster); known != repeated_.end()) return known->second;
  if (repeated_.size() >= nextPurge_) {
    std::erase_if(repeated_, [](const auto& entry) { return entry.first.expired(); });
    nextPurge_ = 2 * repeated_.size() + 1;
  }

  const RowTexts directories(*cluster, attr::iwd);
  const RowTexts outputs(*cluster, attr::out);
  const RowTexts errors(*cluster, attr::err);
  std::vector<std::size_t> all;
  for (ProcId row = 0; row < cluster->rows; ++row) {
    all.push_back(hashOfFile(directories.at(row), outputs.at(row)));
    if (errors.at(row) != outputs.at(row)) all.push_back(hashOfFile(directories.at(row), errors.at(row)));
  }
  std::ranges::sort(all);
  std::vector<std::size_t>& repeated = repeated_[cluster];
  for (auto pair = std::ranges::adjacent_find(all); pair != all.end();
       pair = std::adjacent_find(std::upper_bound(pair, all.end(), *pair), all.end())) {
    repeated.push_back(*pair);
  }
  return repeated;
}

bool SharedStreams::shares(const Span& job, std::string_view attribute) {
  const Cluster& cluster = *job.cluster;
  if (cluster.jobs() == 1) return false;
  // One edit may have given many jobs the same name.
  const auto& edits = job.state->changes;
  if (edits && (edits->find(attribute) != nullptr || edits->find(attr::iwd) != nullptr)) return true;

  const ProcId row = job.range.first;
  const RowTexts names(cluster, attribute);
  if (names.at(row).empty() || names.at(row).starts_with("\"/dev/null")) return false;
  if (!cluster.varies(attribute) && !cluster.varies(attr::iwd)) return true;
  return std::ranges::binary_search(repeatedIn(job.cluster),
                                    hashOfFile(RowTexts(cluster, attr::iwd).at(row), names.at(row)));
}

}  // namespace gangway
