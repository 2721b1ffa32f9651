// Notes in which directories a delivery has drafts, so that those of an agent that was killed can be found
// and deleted, even if the node never repeats the delivery. All of this blocks, and throws Error.
#pragma once

#include <string>

#include "core/os/descriptor.hpp"
#include "core/process/owner_rules.hpp"

namespace gangway::transfer {

class DraftLog {
 public:
  static constexpr std::string_view suffix = ".drafts";

  // `label` is the FileReceiver's, which must not outlive this. Only one of a label may exist at a time.
  DraftLog(const std::string& records, const std::string& label, std::string owner);
  DraftLog(const DraftLog&) = delete;
  ~DraftLog();

  void add(const std::string& directory);

  // Deletes the log of that label, if there is one, and the drafts that it tells of.
  static void clear(const std::string& records, const std::string& label, const OwnerRules& owners);

 private:
  // The owner's name and then each directory, with a zero byte after each.
  std::string path_;
  std::string owner_;
  Descriptor file_;
};

}  // namespace gangway::transfer
