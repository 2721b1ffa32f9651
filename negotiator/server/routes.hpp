// Each family of routes has a file of its own.
#pragma once

#include "negotiator/server/api.hpp"

namespace gangway {

void addSubmitRoutes(Api& api);
void addSubmissionRoute(Api& api);
void addListingRoutes(Api& api);
void addChangeRoutes(Api& api);
void addRetryRoute(Api& api);
void addCallerRoutes(Api& api);
void addWaitRoute(Api& api);
void addTransitionRoute(Api& api);
void addAttemptRoute(Api& api);
void addStreamRoute(Api& api);
void addInsideRoutes(Api& api);
void addUsageRoute(Api& api);
void addNodeRoutes(Api& api);
void addProbeRoutes(Api& api);
void addOverviewRoutes(Api& api);
void addMetricsRoute(Api& api);
// `ownHost` is this manager's name in the pool. It is not among addRoutes(), since it may open a port.
void addPortalRoutes(Api& api, const std::string& ownHost);
void addSchedulingRoutes(Api& api);
void addRuleRoutes(Api& api);
void addCheckRoute(Api& api);

inline void addRoutes(Api& api) {
  addSubmitRoutes(api);
  addSubmissionRoute(api);
  addListingRoutes(api);
  addChangeRoutes(api);
  addRetryRoute(api);
  addCallerRoutes(api);
  addWaitRoute(api);
  addTransitionRoute(api);
  addAttemptRoute(api);
  addStreamRoute(api);
  addInsideRoutes(api);
  addUsageRoute(api);
  addNodeRoutes(api);
  addProbeRoutes(api);
  addOverviewRoutes(api);
  addMetricsRoute(api);
  addSchedulingRoutes(api);
  addRuleRoutes(api);
  addCheckRoute(api);
}

}  // namespace gangway
