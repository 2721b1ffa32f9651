#include "negotiator/queue/unsupported_reads.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <string_view>

#include "core/text/strings.hpp"

namespace gangway {
namespace {

bool isGivenToANode(std::string_view name, const PoolConfig& config) {
  return std::ranges::any_of(config.nodeRules, [name](const NodeRule& rule) {
    return std::ranges::any_of(rule.attributes,
                               [name](const auto& entry) { return equalIgnoringCase(entry.first, name); });
  });
}

void refuseUnsupportedReads(const classad::Ad& ad, const Cluster& cluster, const PoolConfig& config) {
  if (const auto objection = UnsupportedReads(ad).objection(cluster, nullptr, config))
    throw Error("the job " + *objection);
}

}  // namespace

UnsupportedReads::UnsupportedReads(const classad::Ad& ad) {
  for (const auto& [name, expr] : ad.attributes()) {
    for (const attr::UnsupportedRead& read : attr::unsupportedReadsOf(expr))
      reads_.push_back({name, read, ad.find(read.reference.name) != nullptr});
  }
}

std::optional<std::string> UnsupportedReads::objection(const Cluster& cluster, const classad::Ad* changes,
                                                       const PoolConfig& config) const {
  for (const Read& read : reads_) {
    const auto& [scope, name] = read.what.reference;
    const bool inJob = read.definedBeside || cluster.common->find(name) != nullptr || cluster.varies(name) ||
                       (changes != nullptr && changes->find(name) != nullptr);
    if (inJob && scope != classad::Scope::target) continue;
    if (scope != classad::Scope::my && isGivenToANode(name, config)) continue;
    return fmt::format(
        "would read {} in its expression {}, but Gangway does not have that attribute of HTCondor's: {}{}",
        name, read.reader, read.what.kind->advice,
        read.what.kind->ofNode ? ", or ask an admin to set it in attributes under [[nodes]]" : "");
  }
  return std::nullopt;
}

void checkUnsupportedReads(const Cluster& cluster, const PoolConfig& config) {
  refuseUnsupportedReads(*cluster.common, cluster, config);
  for (const Column& column : cluster.columns) {
    // A column may have a million cells, so only the first to spell each such name is parsed.
    std::set<std::string> checked;
    for (const std::string& text : column.values) {
      bool isNew = false;
      for (const std::string_view word : attr::unsupportedWordsIn(text))
        isNew = checked.insert(lowerCase(word)).second || isNew;
      if (!isNew) continue;
      classad::Ad cell;
      cell.set(column.name, classad::Expr::parse(text));
      refuseUnsupportedReads(cell, cluster, config);
    }
  }
}

}  // namespace gangway
