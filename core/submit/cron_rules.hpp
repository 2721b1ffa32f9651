// cron_minute and its kin, for a DAG's node: its job runs once, at the next such time, and RETRY repeats it.
// Any other job with them is refused, since it means to run again and again.
#pragma once

#include <vector>

#include "core/submit/job.hpp"

namespace gangway::submit {

void addCronRules(std::vector<Rule>& rules);

}  // namespace gangway::submit
