// When a cluster's owner wants mail, and where (docs/job-policy.md).
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/classad/ad.hpp"

namespace gangway {

struct MailEvents {
  bool begin = false;
  bool end = false;
  bool failure = false;

  bool any() const { return begin || end || failure; }
};

// "begin", "end" and "failure", in any case and separated by commas or spaces.
std::optional<MailEvents> parseMailEvents(std::string_view list);
// By MailEvents, or else by HTCondor's JobNotification.
MailEvents mailEventsOf(const classad::Ad& job);

inline constexpr std::size_t maxMailRecipients = 10;

// Addresses or user names, separated by commas or spaces. Nothing if there are none or too many, or if
// sendmail could take one for an option, a file or a program.
std::optional<std::vector<std::string>> parseRecipients(std::string_view list);

// This process's PATH, and the folders in which sendmail usually is.
std::string sendmailSearchPath();

// A mail travels as a wire::LogEvent, whose path is this and the recipients, and whose text is the message.
inline constexpr std::string_view mailScheme = "mailto:";
inline constexpr std::uint16_t mailEventType = 1000;

}  // namespace gangway
