#include "core/stream/file_piece.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "core/process/unix_user.hpp"
#include "core/text/error.hpp"
#include "core/wire/archive.hpp"

namespace gangway::stream {

std::string FilePiece::encode() const {
  return wire::pack(*this);
}

FilePiece FilePiece::decode(std::string_view body) {
  return wire::unpack<FilePiece>(body);
}

std::string ReadRequest::encode() const {
  return wire::pack(*this);
}

ReadRequest ReadRequest::decode(std::string_view body) {
  return wire::unpack<ReadRequest>(body);
}

FilePiece readFilePiece(const std::string& path, std::int64_t offset, std::int64_t length) {
  // O_PATH opens nothing: a FIFO's writer and a device do not notice.
  const Descriptor place = openUsersFile(path, O_PATH);
  struct stat facts{};
  if (!place || ::fstat(place.get(), &facts) != 0) return {};
  FilePiece piece{.exists = true,
                  .version = {facts.st_ino, S_ISREG(facts.st_mode) ? facts.st_size : 0,
                              facts.st_mtim.tv_sec * 1'000'000'000 + facts.st_mtim.tv_nsec}};
  if (offset < 0 || offset >= piece.version.size || length <= 0) return piece;
  piece.bytes.resize(
      static_cast<std::size_t>(std::min({length, piece.version.size - offset, maxFilePieceBytes})));
  const Descriptor file = openUsersFile(path, O_RDONLY | O_NONBLOCK);
  const ssize_t count = file ? ::pread(file.get(), piece.bytes.data(), piece.bytes.size(), offset) : -1;
  if (count < 0) throw systemError("cannot read " + path);
  piece.bytes.resize(static_cast<std::size_t>(count));
  return piece;
}

}  // namespace gangway::stream
