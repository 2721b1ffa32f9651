#include "negotiator/queue/dependence.hpp"

#include <set>

#include "core/text/strings.hpp"

namespace gangway {
namespace {

// Walks with a list instead of recursion, since a chain of references is as long as the user likes.
Dependence follow(std::vector<std::string> names, const Span& jobs, const classad::Ad& ad) {
  Dependence dependence;
  std::set<std::string> seen;
  while (!names.empty()) {
    const std::string name = lowerCase(names.back());
    names.pop_back();
    if (!seen.insert(name).second) continue;
    if (name == "procid" || jobs.cluster->varies(name)) dependence.onRow = jobs.range.count > 1;
    const bool measured = name == "remotewallclocktime" || name == "memoryusage" || name == "remoteusercpu" ||
                          name == "remotesyscpu";
    if (name == "currenttime" || (measured && jobs.state->placed)) dependence.onTime = true;
    const classad::Expr* expr = ad.find(name);
    if (expr == nullptr) continue;
    dependence.onTime = dependence.onTime || expr->isVolatile();
    for (auto& reference : expr->references()) names.push_back(std::move(reference.name));
  }
  return dependence;
}

}  // namespace

Dependence dependenceOf(const classad::Expr& expr, const Span& jobs, const classad::Ad& ad) {
  std::vector<std::string> names;
  for (auto& reference : expr.references()) names.push_back(std::move(reference.name));
  Dependence dependence = follow(std::move(names), jobs, ad);
  dependence.onTime = dependence.onTime || expr.isVolatile();
  return dependence;
}

Dependence dependenceOf(std::string_view attribute, const Span& jobs, const classad::Ad& ad) {
  return follow({std::string(attribute)}, jobs, ad);
}

bool mayHave(const Span& jobs, std::string_view attribute) {
  return jobs.cluster->common->find(attribute) != nullptr || jobs.cluster->varies(attribute) ||
         (jobs.state->changes && jobs.state->changes->find(attribute) != nullptr);
}

}  // namespace gangway
