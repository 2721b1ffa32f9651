// What an expression's value depends on. Knowing that, the queue evaluates it once for a whole span, and
// again only if time can change it.
#pragma once

#include <string_view>
#include <type_traits>
#include <vector>

#include "negotiator/queue/job_state.hpp"

namespace gangway {

struct JobExprInputs {
  // The value may differ between the jobs of a span.
  bool onRow = false;
  // The value may change while the job's state does not.
  bool onTime = false;
};

// Both follow references through the ad, which is that of one job of `jobs`.
JobExprInputs jobInputsOf(const classad::Expr& expr, const Span& jobs, const classad::Ad& ad);
JobExprInputs jobInputsOf(std::string_view attribute, const Span& jobs, const classad::Ad& ad);

// Whether the attribute is, or reads, one whose expression differs among the jobs. Then another job's value
// may depend on time though that of the job with `ad` does not.
bool readsExpressionsByRow(std::string_view attribute, const Span& jobs, const classad::Ad& ad);

// For trying one expression on many jobs of one cluster in one state, which has no attempt. It keeps one ad,
// and changes only what the expression reads in it, which is ten times faster than making each job's.
class RowAds {
 public:
  RowAds(const classad::Expr& expr, const Span& jobs);

  // Whether the expression's value may differ between the jobs.
  bool differ() const { return whole_ || readsProcId_ || !columns_.empty(); }
  // Lasts until the next call, and is right for that expression only.
  const classad::Ad& of(ProcId row);

 private:
  Span jobs_;
  classad::Ad ad_;
  classad::Ad wholeAd_;
  std::vector<const Column*> columns_;
  bool readsProcId_ = false;
  // What it reads of one job does not tell what it reads of another.
  bool whole_ = false;
};

// Calls use(run, value) for each longest run of `jobs` on whose ads valueOf() agrees. Unless `byRow`, only
// the first job is asked.
template <class ValueOf, class Use>
void forEachRun(const Span& jobs, bool byRow, ValueOf valueOf, Use use) {
  ProcId first = jobs.range.first;
  auto value = valueOf(jobs.ad(first));
  for (ProcId proc = first + 1; byRow && proc < jobs.range.end(); ++proc) {
    auto next = valueOf(jobs.ad(proc));
    if (next == value) continue;
    use(jobs.part(first, proc - first), value);
    first = proc;
    value = std::move(next);
  }
  use(jobs.part(first, jobs.range.end() - first), value);
}

// Whether any job of the span can have the attribute.
bool mayHave(const Span& jobs, std::string_view attribute);

}  // namespace gangway
