// One append to a user's event log, in HTCondor's format and with the owner's rights. It has two steps, so
// that the caller can note between them where the entries will begin. After a crash or a failed write, that
// tells which of them are in the file.
//
// A log whose path begins with `mailScheme` stands for some recipients, and its append sends one mail.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "agents/submit_host/event_backlog.hpp"
#include "core/os/descriptor.hpp"
#include "core/process/owner_rules.hpp"

namespace gangway {

class LogAppend {
 public:
  // Takes the entries of the log's open append, or else its next 60 kB or so.
  LogAppend(LogName name, const EventBacklog::Log& log);

  // Both steps block, and throw Error.
  void open(const OwnerRules& owners);
  void write();

  const LogName& name() const { return name_; }
  // After open(): set if an earlier try has left this many whole entries, which nothing can be joined on to.
  // Then write() must not be called.
  std::optional<std::size_t> entriesFound() const { return found_; }
  // After open().
  OpenAppend extent() const { return {offset_.value_or(0), ends_.size()}; }

 private:
  bool isMail() const;
  void examine(std::int64_t size);

  LogName name_;
  // The permissions of a log that has to be made.
  std::uint32_t mode_ = 0600;
  std::string text_;
  // Where each entry ends in the text.
  std::vector<std::size_t> ends_;
  std::optional<std::int64_t> offset_;
  // The file already ends with this much of the text.
  std::size_t present_ = 0;
  std::optional<std::size_t> found_;
  Rights rights_;
  Descriptor file_;
};

}  // namespace gangway
