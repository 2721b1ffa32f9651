#include "agents/transfer/draft_log.hpp"

#include <fcntl.h>

#include "agents/transfer/file_receiver.hpp"
#include "agents/transfer/paths.hpp"
#include "core/os/files.hpp"

namespace gangway::transfer {

DraftLog::DraftLog(const std::string& records, const std::string& label, std::string owner)
    : path_(below(records, label).append(suffix)), owner_(std::move(owner)) {}

DraftLog::~DraftLog() {
  if (file_) ::unlink(path_.c_str());
}

void DraftLog::add(const std::string& directory) {
  std::string fields = directory + '\0';
  if (!file_) {
    const ActingAs agent(std::nullopt);
    file_ = openFile(path_, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    fields.insert(0, owner_ + '\0');
  }
  if (!writeAll(file_.get(), fields)) throw FileError::fromErrno("cannot write " + path_);
}

void DraftLog::clear(const std::string& records, const std::string& label, const OwnerRules& owners) {
  const std::string path = below(records, label).append(suffix);
  if (::access(path.c_str(), F_OK) != 0) return;
  const std::vector<std::string> fields = zeroEnded(readFile(path));
  if (fields.size() > 1) {
    const ActingAs owner(owners.rightsOf(fields.front()));
    for (std::size_t index = 1; index < fields.size(); ++index)
      FileReceiver::removeDrafts(label, fields[index]);
  }
  ::unlink(path.c_str());
}

}  // namespace gangway::transfer
