// Why the HTTP API refuses a request (docs/api.md). Programs branch on the code, and never on the message.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/text/error.hpp"

namespace gangway {

enum class ErrorCode : std::uint8_t {
  invalidRequest,
  notSignedIn,
  forbidden,
  notFound,
  wrongMethod,
  reservationLost,
  noLongerKept,
  tooLarge,
  tooManyRequests,
  tooManyJobs,
  headerTooLarge,
  internalFault,
  submitHostAway,
  negotiatorAway,
  noLeader,
  submitHostSilent,
  nodeSilent,
  storeUnavailable,
};

// Such as "not_found".
std::string_view errorCodeName(ErrorCode code);
// A name that is not known counts as an internal fault.
ErrorCode errorCodeNamed(std::string_view name);
int httpStatusOf(ErrorCode code);

// Thrown in a server to refuse a request, and in a client when one was refused.
class ApiError : public Error {
 public:
  ApiError(ErrorCode itsCode, const std::string& message) : Error(message), code(itsCode) {}
  ErrorCode code;
};

}  // namespace gangway
