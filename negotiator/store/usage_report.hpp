// The answer of GET /v1/usage (docs/site-rules.md#accounting), from a store's sums.
#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <vector>

#include "negotiator/queue/job_state.hpp"
#include "negotiator/store/sqlite.hpp"

namespace gangway {

struct UsageQuery {
  enum class By : std::uint8_t { user, group, queue };
  struct Running {
    Span job;
    AttemptUsage used;
  };

  // Unix seconds. Without them, from the first job until now.
  std::optional<std::int64_t> since;
  std::optional<std::int64_t> until;
  By by = By::user;
  // Whether each point of the series is shared out among the largest rows, which reads far more.
  bool split = false;
  Time now{};
  // As the queue had them at `now`. The store may have seen some of them end since.
  std::vector<Running> running;
};

// Blocks, and throws Error.
nlohmann::json reportUsage(Database& database, const UsageQuery& query);

}  // namespace gangway
