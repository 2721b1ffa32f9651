#include "launcher/sbatch/job_ids.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "core/attributes/job.hpp"
#include "core/model/raw_id.hpp"
#include "core/text/strings.hpp"
#include "launcher/frame/command_line.hpp"
#include "launcher/jobs/batch_job.hpp"
#include "launcher/jobs/wording.hpp"

namespace gangway::slurm {

std::optional<std::int64_t> indexOf(const classad::Ad& job) {
  if (const auto index = job.get(attr::arrayIndex).integer()) return index;
  const ProcId proc = idOf(job).proc;
  return proc > 0 ? std::optional<std::int64_t>(proc) : std::nullopt;
}

std::string idText(const classad::Ad& job) {
  const auto index = indexOf(job);
  return std::to_string(number(idOf(job).cluster)) + (index ? fmt::format("_{}", *index) : "");
}

std::string rawIdText(const classad::Ad& job) {
  return std::to_string(indexOf(job) ? rawIdOf(idOf(job)) : number(idOf(job).cluster));
}

Named Named::parse(const std::string& text) {
  const auto invalid = [&] {
    return UsageError(fmt::format("Invalid job id {:.100}; write it like 12, 12_3 or 12_[1-4]", text));
  };
  Named named;
  std::string rest = text;
  if (const std::size_t dot = rest.find('.'); dot != std::string::npos) {
    named.step = rest.substr(dot + 1);
    rest.resize(dot);
  }
  if (const std::size_t bar = rest.find('_'); bar != std::string::npos) {
    std::string indices = rest.substr(bar + 1);
    rest.resize(bar);
    if (indices.starts_with('[') && indices.ends_with(']')) indices = indices.substr(1, indices.size() - 2);
    submit::Batch array;
    try {
      if (indices != "*") parseArray(indices, array);
    } catch (const Error&) {
      throw invalid();
    }
    named.indices = std::move(array.arrayIndices);
  }
  const std::int64_t id = parseInteger(rest).value_or(0);
  if (const auto job = jobOfRawId(id)) {
    named.cluster = job->cluster;
    named.proc = job->proc;
  } else if (id > 0 && id <= UINT32_MAX) {
    named.cluster = ClusterId{static_cast<std::uint32_t>(id)};
  } else {
    throw invalid();
  }
  return named;
}

bool Named::covers(const classad::Ad& job) const {
  const JobId id = idOf(job);
  return id.cluster == cluster && proc.value_or(id.proc) == id.proc &&
         (indices.empty() || std::ranges::binary_search(indices, indexOf(job).value_or(0)));
}

std::vector<Named> parseIds(const std::vector<std::string>& words) {
  std::vector<Named> names;
  for (const std::string& word : words) {
    std::string id;
    // A comma within brackets separates indices.
    for (const std::string& piece : split(word, ", ")) {
      id += (id.empty() ? "" : ",") + piece;
      if (id.find('[') == std::string::npos || id.find(']') != std::string::npos)
        names.push_back(Named::parse(std::exchange(id, "")));
    }
    if (!id.empty()) names.push_back(Named::parse(id));
  }
  return names;
}

std::vector<std::string> clustersOf(const std::vector<Named>& names) {
  std::set<std::string> clusters;
  for (const Named& name : names) clusters.insert(std::to_string(number(name.cluster)));
  return {clusters.begin(), clusters.end()};
}

std::vector<std::string> resolve(const Client& client, const Named& name) {
  if (name.indices.empty()) return {JobName{name.cluster, name.proc}.text()};
  std::set<std::string> ids;
  for (const bool history : {false, true}) {
    forEachJob(client,
               {.selection = {.ids = clustersOf({name})},
                .history = history,
                .attributes = {attr::clusterId, attr::procId, attr::arrayIndex}},
               [&](const classad::Ad& job) {
                 if (name.covers(job)) ids.insert(idOf(job).text());
               });
  }
  return {ids.begin(), ids.end()};
}

}  // namespace gangway::slurm
