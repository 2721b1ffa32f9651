// Receives files under hidden names beside their destinations, and gives them their names once all have come.
// A file that fails does not keep the others back. What is not committed is deleted. It never makes a device,
// a setuid file, or a symbolic link that leads out of its own directory.
#pragma once

#include <sys/types.h>

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "agents/transfer/link.hpp"

namespace gangway::transfer {

// A file that has come whole.
struct Draft {
  std::string file;
  // Where it is to go.
  std::string path;
  Entry entry;
};

class FileReceiver {
 public:
  struct Rules {
    // The absolute paths at which an entry is wanted; none drops it. Throws Error.
    std::function<std::vector<std::string>(const Entry&)> destinations;
    // For the directories above those paths, where they are missing.
    mode_t umask = 022;
    // The others may be empty. This is told of each chunk's size, and may throw Error to fail its file.
    std::function<void(std::size_t)> onData;
    // Called before the first draft is made in a directory.
    std::function<void(const std::string&)> onDirectory;
    // Nobody looks before the commit, so a new file needs no hidden name, and directories are made at once.
    bool unseen = false;
  };

  // `label` goes into the hidden names.
  FileReceiver(std::string label, Rules rules) : label_(std::move(label)), rules_(std::move(rules)) {}
  FileReceiver(const FileReceiver&) = delete;
  ~FileReceiver();

  // Reads entries up to the End. Throws FileError if that has a problem, and LinkLost.
  void receive(const Link& link);
  using Next = std::function<Message()>;
  void receive(const Next& next);

  // Renames the drafts. Throws the first failure as a FileError, and then may have renamed none.
  void commit();
  // Syncs the drafts, has `place` rename or delete each, and syncs their directories. `place` may throw Error
  // to fail its file. Throws FileError if a sync fails.
  Receipt commitDurably(const std::function<void(const Draft&)>& place);

  // Deletes what a receiver with this label left in `directory` when it was killed.
  static void removeDrafts(const std::string& label, const std::string& directory);

 private:
  struct Item {
    // The draft's file is empty for a directory, and once committed.
    Draft draft;
    std::uint32_t number = 0;
  };

  void begin(const Entry& entry, std::string path);
  // False if it needs a draft after all.
  bool beginUnseen(const Entry& entry, const std::string& path);
  void write(std::string_view bytes);
  void closeFiles();
  // Deletes what has come of the current entry.
  void drop();
  void fail(std::uint32_t number, const Error& error);
  void commitEach(const std::function<void(const Draft&)>& place);

  std::string label_;
  Rules rules_;
  std::vector<Item> items_;
  std::uint32_t entries_ = 0;
  // The open files of the current entry, each with its index in items_.
  std::vector<std::pair<std::size_t, Descriptor>> open_;
  std::set<std::string> draftDirectories_;
  // The directories in which a name has changed.
  std::set<std::string> changedDirectories_;
  Receipt receipt_;
};

// With the permissions that `umask` leaves, whatever this process's own is. Gives the directories that it has
// changed. Throws FileError.
std::vector<std::string> makeOwnersDirectories(const std::string& path, mode_t umask);

// Throws FileError.
void renameDraft(const std::string& file, const std::string& path);

}  // namespace gangway::transfer
