#include "agents/submit_host/streams_directory.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cstdlib>
#include <filesystem>
#include <string>

#include "core/os/files.hpp"
#include "core/text/error.hpp"

namespace gangway {
namespace {

// Empty unless it is a mount point, or a link to a directory, that belongs to the agent. After a reboot any
// user may have taken the name in /tmp.
Descriptor openIfApart(const Home& home, const std::string& streams) {
  std::error_code noLink;
  const std::filesystem::path target = std::filesystem::read_symlink(streams, noLink);
  const std::string path = noLink ? streams : (home.root / target).string();
  Descriptor directory(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  struct stat facts{};
  struct stat homes{};
  const bool usable = directory && ::fstat(directory.get(), &facts) == 0 && facts.st_uid == ::geteuid() &&
                      (!noLink || (::stat(home.root.c_str(), &homes) == 0 && homes.st_dev != facts.st_dev));
  return usable ? std::move(directory) : Descriptor();
}

}  // namespace

Descriptor openStreamsDirectory(const Home& home) {
  const std::string streams = home.root + "/streams";
  Descriptor directory = openIfApart(home, streams);
  if (!directory) {
    std::string made = "/tmp/gangway-streams-XXXXXX";
    if (::mkdtemp(made.data()) == nullptr) {
      throw Error(systemError("cannot make a directory in /tmp").what() +
                  ("; make " + streams + " a symbolic link to a directory on another disk"));
    }
    removeTree(streams);
    if (::symlink(made.c_str(), streams.c_str()) != 0) throw systemError("cannot make " + streams);
    directory = openFile(made, O_RDONLY | O_DIRECTORY);
  }
  if (::fchmod(directory.get(), S_ISVTX | 0733) != 0) throw systemError("cannot open up " + streams);
  ::flock(directory.get(), LOCK_SH | LOCK_NB);
  return directory;
}

}  // namespace gangway
