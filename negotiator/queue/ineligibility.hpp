// Why a job may not start, whatever room the pool has. A job with no such reason is the policy's to place.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "core/text/quantities.hpp"

namespace gangway {

struct Ineligibility {
  enum class Kind : std::uint8_t {
    held,
    stopping,         // its last attempt still has slots
    restore,          // the nodes are not all accounted for since a restore
    directoryCheck,   // it has slots, and its nodes are asked whether they see its directory
    submitHostStuck,  // its submit host cannot look at its files
    submitHostAway,
    clusterLimit,  // max_idle or max_materialize
    deferred,
    dependency,
    localLimit,  // it runs on its submit host, which has as many of its owner's as it takes
  };

  Kind kind = Kind::held;
  // A clause about the job, such as "its deferral_time is 2030-01-01 12:00".
  std::string text;
  // When it ends, if that is known.
  std::optional<Time> until;
};

// As the API writes it.
inline const char* nameOf(Ineligibility::Kind kind) {
  constexpr std::array names{
      "held",          "stopping", "restore",    "directory_check", "submit_host_stuck", "submit_host_away",
      "cluster_limit", "deferred", "dependency", "local_limit"};
  return names.at(static_cast<std::size_t>(kind));
}

}  // namespace gangway
