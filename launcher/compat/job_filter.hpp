// How HTCondor's tools name jobs: any of the ids and owners, and all of the constraints.
#pragma once

#include <functional>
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

  Selection selection() const;
  // All of it as one expression.
  std::string expression() const;
};

// Visits the first `limit` ads in the file for which `constraint` holds.
void forEachAdInFile(const std::string& path, const std::string& constraint,
                     std::optional<std::int64_t> limit, const std::function<void(const classad::Ad&)>& visit);

// Each in brackets, with `op` between them; `true` if there are none.
std::string combined(const std::vector<std::string>& expressions, std::string_view op);

}  // namespace gangway::compat
