// The submitted attributes that neither an edit nor a running job may change.
#pragma once

#include <algorithm>
#include <string>

#include "core/text/strings.hpp"

namespace gangway {

// What decides a job's shape and its account is checked once, at submit.
inline bool isFixedAtSubmit(const std::string& name) {
  return std::ranges::any_of(
      std::initializer_list<const char*>{"JobUniverse", "MinHosts", "MaxHosts", "AllNodes", "AcctGroup",
                                         "AcctGroupUser", "AccountingGroup", "UserLog", "JobMaterializeLimit",
                                         "JobMaterializeMaxIdle"},
      [&](const char* fixed) { return equalIgnoringCase(name, fixed); });
}

}  // namespace gangway
