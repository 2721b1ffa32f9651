// Some of one cluster's jobs, as the ranges in which they were added.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include "core/model/ids.hpp"

namespace gangway {

class ProcSet {
 public:
  // Both give the first jobs of the ranges that have come, gone or changed.
  std::vector<ProcId> add(JobRange range) {
    std::vector<ProcId> changed = remove(range);
    ends_[range.first] = range.end();
    changed.push_back(range.first);
    return changed;
  }

  std::vector<ProcId> remove(JobRange range) {
    std::vector<ProcId> changed;
    while (const auto hit = firstIn(range)) {
      const auto entry = std::prev(ends_.upper_bound(hit->first));
      const auto [first, end] = *entry;
      ends_.erase(entry);
      changed.push_back(first);
      if (first < range.first) ends_[first] = range.first;
      if (end <= range.end()) continue;
      ends_[range.end()] = end;
      changed.push_back(range.end());
    }
    return changed;
  }

  // The first of its ranges that meets `range`, cut to that.
  std::optional<JobRange> firstIn(JobRange range) const {
    auto next = ends_.upper_bound(range.first);
    if (next != ends_.begin() && std::prev(next)->second > range.first) --next;
    if (next == ends_.end() || next->first >= range.end()) return std::nullopt;
    const ProcId first = std::max(next->first, range.first);
    return JobRange{range.cluster, first, std::min(next->second, range.end()) - first};
  }

  // Each range's end, by its first job.
  const std::map<ProcId, ProcId>& ranges() const { return ends_; }

 private:
  std::map<ProcId, ProcId> ends_;
};

}  // namespace gangway
