// How HTCondor's tools name jobs: any of the ids and owners, and all of the constraints.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launcher/client/jobs.hpp"
#include "launcher/compat/flags.hpp"

namespace gangway::compat {

struct JobFilter {
  std::vector<std::string> ids;
  std::vector<std::string> owners;
  std::vector<std::string> constraints;

  // Whether the next word was an id, an owner or -constraint.
  bool take(Flags& flags);
  bool namesJobs() const { return !ids.empty() || !owners.empty(); }

  // For the pool.
  Selection selection() const;
  // All of it as one expression, for ads as HTCondor has them.
  std::string expression() const;
};

// "-" is standard input.
std::vector<classad::Ad> adsInFile(const std::string& path);

// The first `limit` of the ads for which `constraint` holds.
std::vector<classad::Ad> selected(std::vector<classad::Ad> ads, const std::string& constraint,
                                  std::optional<std::int64_t> limit);

// Each in brackets, with `op` between them; `true` if there are none.
std::string combined(const std::vector<std::string>& expressions, std::string_view op);

}  // namespace gangway::compat
