#include "core/model/cluster.hpp"

#include <algorithm>

#include "core/attributes/job.hpp"
#include "core/attributes/job_record.hpp"
#include "core/text/strings.hpp"

namespace gangway {

bool Cluster::isGang() const {
  return common->get(attr::jobUniverse).integer() == static_cast<int>(Universe::parallel);
}

bool Cluster::hasParts() const {
  return isGang() && !attr::batchJob.of(*common);
}

classad::Ad Cluster::ad(ProcId row) const {
  classad::Ad ad(common);
  for (const Column& column : columns) {
    const std::string& text = column.values[row];
    if (!text.empty()) ad.set(column.name, classad::Expr::parse(text));
  }
  ad.set(attr::procId, row);
  return ad;
}

std::string Cluster::environment(ProcId row) const {
  if (environments.empty()) return {};
  return environments[environments.size() == 1 ? 0 : row];
}

bool Cluster::varies(std::string_view attribute) const {
  return std::ranges::any_of(columns,
                             [&](const Column& column) { return equalIgnoringCase(column.name, attribute); });
}

}  // namespace gangway
