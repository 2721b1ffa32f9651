#include "launcher/compat/job_filter.hpp"

#include <fmt/core.h>

#include "core/classad/ad_file.hpp"
#include "core/classad/characters.hpp"
#include "core/classad/unparse.hpp"
#include "core/os/files.hpp"
#include "core/text/strings.hpp"
#include "launcher/compat/slot_names.hpp"
#include "launcher/jobs/selecting.hpp"

namespace gangway::compat {

bool JobFilter::take(Flags& flags) {
  if (flags.flag("constraint", 1)) {
    constraints.push_back(flags.expression());
    return true;
  }
  if (flags.atFlag()) return false;
  std::string word = flags.value();
  if (word.empty()) throw UsageError("an argument is empty; give a job id or a user's name");
  if (classad::isDigit(word.front())) {
    if (word.ends_with('.')) word.pop_back();
    checkIds({word});
    ids.push_back(word);
  } else {
    owners.push_back(word.substr(0, word.find('@')));
  }
  return true;
}

Selection JobFilter::selection() const {
  // The queue finds ids and one owner by its indexes, and a constraint only by a scan.
  if (owners.size() > (ids.empty() ? 1 : 0)) return {.constraint = overSlotNames(expression())};
  Selection result{.ids = ids};
  if (!owners.empty()) result.owner = owners.front();
  if (!constraints.empty()) result.constraint = overSlotNames(combined(constraints, "&&"));
  return result;
}

std::string JobFilter::expression() const {
  std::vector<std::string> named;
  for (const std::string& id : ids) {
    const JobName name = JobName::parse(id);
    named.push_back(fmt::format("ClusterId == {}{}", number(name.cluster),
                                name.proc ? fmt::format(" && ProcId == {}", *name.proc) : ""));
  }
  for (const std::string& owner : owners) named.push_back("Owner =?= " + classad::stringLiteral(owner));
  return combined({combined(named, "||"), combined(constraints, "&&")}, "&&");
}

std::vector<classad::Ad> adsInFile(const std::string& path) {
  return classad::readAds(path, readFile(path == "-" ? "/dev/stdin" : path));
}

std::vector<classad::Ad> selected(std::vector<classad::Ad> ads, const std::string& constraint,
                                  std::optional<std::int64_t> limit) {
  const auto wanted = classad::Expr::parse(constraint);
  std::erase_if(ads, [&](const classad::Ad& ad) { return !ad.evaluate(wanted).isTrue(); });
  if (limit && *limit < std::ssize(ads)) ads.resize(static_cast<std::size_t>(*limit));
  return ads;
}

std::string combined(const std::vector<std::string>& expressions, std::string_view op) {
  return expressions.empty() ? "true" : "(" + join(expressions, fmt::format(") {} (", op)) + ")";
}

}  // namespace gangway::compat
