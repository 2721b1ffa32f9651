// Which jobs a request means. Reading one throws Error.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "negotiator/policy/allowances.hpp"
#include "negotiator/queue/job_table.hpp"
#include "negotiator/server/api.hpp"

namespace gangway {

// Empty for empty text.
std::optional<classad::Expr> parseConstraint(const std::string& text);

struct Selection {
  // In order, and with no job named twice. Empty means every job.
  std::vector<JobName> names;
  // Empty means anyone's.
  std::string owner;
  std::optional<classad::Expr> constraint;
  // The constraint may cost what one cluster's expressions may.
  mutable Allowances allowances;
  // The constraint sees no more of a job than they may.
  Caller reader;

  static Selection ofQuery(const Request& request);
  // Must select by something.
  static Selection ofBody(const nlohmann::json& body, const Caller& caller);

  // The parts of `range` that the names cover, in order.
  std::vector<JobRange> named(JobRange range) const;
  // Whether the constraint must be tried on each of the jobs, rather than on one for all. Like admits(), it
  // throws Error once the constraint has cost too much.
  bool differsByRow(const Span& jobs, Time now) const;
  bool admits(const classad::Ad& ad, Time now) const;

  // The first named jobs of the owner's that are in the table from `job` on. The constraint is not applied.
  std::optional<Span> from(const JobTable& table, JobId job) const;
  std::optional<Span> from(const KeptJobs& kept, JobId job) const;
};

ApiError noSuchJob(JobName name);

// A whole cluster reaches up to maxClusterRows.
JobRange rangeOf(JobName name);

}  // namespace gangway
