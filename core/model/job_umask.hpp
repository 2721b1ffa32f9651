// The submitter's umask, which holds for the job's processes and for the files that Gangway makes for it.
#pragma once

#include <cstdint>
#include <optional>

#include "core/attributes/job.hpp"
#include "core/classad/ad.hpp"

namespace gangway {

// Nothing for a job that states none, which gets the agent's.
inline std::optional<std::uint32_t> umaskOf(const classad::Ad& job) {
  const auto mask = job.get(attr::jobUmask).integer();
  return mask ? std::optional(static_cast<std::uint32_t>(*mask & 0777)) : std::nullopt;
}

}  // namespace gangway
