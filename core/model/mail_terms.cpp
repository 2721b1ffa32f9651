#include "core/model/mail_terms.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/attributes/job_long_runs.hpp"
#include "core/classad/characters.hpp"
#include "core/text/strings.hpp"

namespace gangway {

std::optional<MailEvents> parseMailEvents(std::string_view list) {
  MailEvents events;
  for (const std::string& word : split(lowerCase(list), ", \t")) {
    if (word != "begin" && word != "end" && word != "failure") return std::nullopt;
    (word == "begin" ? events.begin : word == "end" ? events.end : events.failure) = true;
  }
  return events.any() ? std::optional(events) : std::nullopt;
}

MailEvents mailEventsOf(const classad::Ad& job) {
  if (const auto events = parseMailEvents(attr::mailEvents.of(job))) return *events;
  enum Notification : std::uint8_t { never, always, complete, error, start };
  const std::int64_t asked = attr::jobNotification.of(job);
  return {.begin = asked == start,
          .end = asked == always || asked == complete,
          .failure = asked == always || asked == error};
}

std::string sendmailSearchPath() {
  const char* path = std::getenv("PATH");
  return std::string(path != nullptr && *path != '\0' ? path : "/usr/bin") + ":/usr/sbin:/usr/lib";
}

std::optional<std::vector<std::string>> parseRecipients(std::string_view list) {
  constexpr std::size_t longestAddress = 254;
  const auto isAllowed = [](char c) {
    return classad::isNameCharacter(c) || std::string_view("@.+=-'").find(c) != std::string_view::npos;
  };
  std::vector<std::string> recipients = split(list, ", \t");
  const auto isAddress = [&](const std::string& word) {
    return word.size() <= longestAddress && classad::isNameCharacter(word.front()) &&
           std::ranges::all_of(word, isAllowed);
  };
  if (recipients.empty() || recipients.size() > maxMailRecipients ||
      !std::ranges::all_of(recipients, isAddress))
    return std::nullopt;
  return recipients;
}

}  // namespace gangway
