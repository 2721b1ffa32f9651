#include "agents/transfer/remote_io.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <cerrno>

#include "core/os/files.hpp"
#include "core/process/unix_user.hpp"

namespace gangway::transfer {
namespace {

Descriptor openRegular(const std::string& path, int flags, struct stat& facts) {
  Descriptor file = openUsersFile(path, flags | O_NONBLOCK);
  if (!file || ::fstat(file.get(), &facts) != 0) throw FileError::fromErrno("cannot open " + path);
  if (!S_ISREG(facts.st_mode)) throw FileError(path + " is not a file; name one that is", EINVAL);
  return file;
}

void sendContents(const Link& link, const std::string& path) {
  struct stat facts{};
  const Descriptor file = openRegular(path, O_RDONLY, facts);
  for (off_t left = facts.st_size; left > 0;) {
    Data data{std::string(std::min(static_cast<std::size_t>(left), chunkBytes), '\0')};
    const ssize_t got = ::read(file.get(), data.bytes.data(), data.bytes.size());
    if (got < 0) throw FileError::fromErrno("cannot read " + path);
    if (got == 0) break;
    data.bytes.resize(static_cast<std::size_t>(got));
    left -= got;
    link.send(std::move(data));
  }
  link.send(End{});
}

Descriptor receiveContents(const Link& link, const std::string& path, int flags) {
  // Not before the first message, so that a sender that has nothing to send empties nothing.
  Descriptor file;
  for (;;) {
    const Message message = link.receive();
    if (const auto* end = std::get_if<End>(&message)) end->raise();
    if (struct stat facts{}; !file) file = openRegular(path, O_WRONLY | O_CREAT | flags, facts);
    const auto* data = std::get_if<Data>(&message);
    if (data == nullptr) return file;
    if (!writeAll(file.get(), data->bytes)) throw FileError::fromErrno("cannot write " + path);
  }
}

std::string factsOf(const std::string& path) {
  const Descriptor place = openUsersFile(path, O_PATH);
  struct stat facts{};
  if (!place || ::fstat(place.get(), &facts) != 0) throw FileError::fromErrno("cannot find " + path);
  return fmt::format(
      "device: {}\ninode: {}\nmode: {:o}\nnlink: {}\nuid: {}\ngid: {}\nsize: {}\nblksize: {}\nblocks: {}\n"
      "atime: {}\nmtime: {}\nctime: {}",
      facts.st_dev, facts.st_ino, facts.st_mode & 07777, facts.st_nlink, facts.st_uid, facts.st_gid,
      facts.st_size, facts.st_blksize, facts.st_blocks, facts.st_atime, facts.st_mtime, facts.st_ctime);
}

}  // namespace

std::string runRemoteIo(TransferClient& client, const RemoteIo& remoteIo, const std::string& local) {
  std::string text;
  client.call([&](const Link& link) {
    link.send(remoteIo);
    // Until this comes nothing has been done, and the session may be repeated.
    link.receiveOnly<Position>();
    try {
      if (remoteIo.verb == RemoteIo::Verb::put) sendContents(link, local);
      if (remoteIo.verb == RemoteIo::Verb::fetch) receiveContents(link, local, O_TRUNC);
      if (remoteIo.verb == RemoteIo::Verb::stat) text = link.receiveOnly<Data>().bytes;
      link.receiveOnly<End>();
    } catch (const LinkLost& loss) {
      throw FileError(fmt::format("the submit host went away: {}; try again", loss.what()));
    }
  });
  return text;
}

void serveRemoteIo(const Link& link, const RemoteIo& remoteIo, const std::string& path) {
  link.send(Position{});
  switch (remoteIo.verb) {
    case RemoteIo::Verb::put: {
      Descriptor file = receiveContents(
          link, path, (remoteIo.append ? O_APPEND : O_TRUNC) | (remoteIo.exclusive ? O_EXCL : 0));
      // The owner keeps the right to write, or a second put could not append.
      if (remoteIo.permissions) ::fchmod(file.get(), (*remoteIo.permissions & 0777) | S_IWUSR);
      closeWritten(std::move(file), path);
      break;
    }
    case RemoteIo::Verb::fetch:
      sendContents(link, path);
      break;
    case RemoteIo::Verb::stat:
      link.send(Data{factsOf(path)});
      break;
    case RemoteIo::Verb::remove:
      if (::unlink(path.c_str()) != 0) throw FileError::fromErrno("cannot remove " + path);
      break;
  }
  link.send(End{});
}

}  // namespace gangway::transfer
