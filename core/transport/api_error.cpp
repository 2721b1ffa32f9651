#include "core/transport/api_error.hpp"

#include <algorithm>
#include <array>

namespace gangway {
namespace {

struct CodeFacts {
  ErrorCode code;
  std::string_view name;
  int status;
};

constexpr auto errorCodes = std::to_array<CodeFacts>({
    {ErrorCode::invalidRequest, "invalid_request", 400},
    {ErrorCode::notSignedIn, "not_signed_in", 401},
    {ErrorCode::forbidden, "forbidden", 403},
    {ErrorCode::notFound, "not_found", 404},
    {ErrorCode::wrongMethod, "wrong_method", 405},
    {ErrorCode::reservationLost, "reservation_lost", 409},
    {ErrorCode::noLongerKept, "no_longer_kept", 410},
    {ErrorCode::tooLarge, "too_large", 413},
    {ErrorCode::tooManyRequests, "too_many_requests", 429},
    {ErrorCode::tooManyJobs, "too_many_jobs", 429},
    {ErrorCode::headerTooLarge, "header_too_large", 431},
    {ErrorCode::internalFault, "internal_fault", 500},
    {ErrorCode::submitHostAway, "submit_host_away", 502},
    {ErrorCode::negotiatorAway, "negotiator_away", 503},
    {ErrorCode::noLeader, "no_leader", 503},
    {ErrorCode::submitHostSilent, "submit_host_silent", 504},
    {ErrorCode::nodeSilent, "node_silent", 504},
    {ErrorCode::storeUnavailable, "store_unavailable", 507},
});
static_assert(std::ranges::is_sorted(errorCodes, {}, &CodeFacts::code) &&
              static_cast<std::size_t>(errorCodes.back().code) + 1 == errorCodes.size());

}  // namespace

std::string_view errorCodeName(ErrorCode code) {
  return errorCodes.at(static_cast<std::size_t>(code)).name;
}

ErrorCode errorCodeNamed(std::string_view name) {
  const auto* found = std::ranges::find(errorCodes, name, &CodeFacts::name);
  return found == errorCodes.end() ? ErrorCode::internalFault : found->code;
}

int httpStatusOf(ErrorCode code) {
  return errorCodes.at(static_cast<std::size_t>(code)).status;
}

}  // namespace gangway
