// What a node and the submit host say to each other about a job's files, and the blocking TLS connection that
// carries it. The node connects, and opens each session with a message that has an Origin. A
// session may be cut at any point and repeated from its start.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

#include "core/model/ids.hpp"
#include "core/os/descriptor.hpp"
#include "core/text/error.hpp"
#include "core/tls/tls_connection.hpp"

namespace gangway::transfer {

// The most file data that is in memory at once, for each session and side.
inline constexpr std::size_t chunkBytes = std::size_t{1} << 20;

// The other side has gone, or broke the rules. Trying again may help, which is why this is no Error.
class LinkLost : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A file cannot be read or written. Trying again would not help.
class FileError : public Error {
 public:
  explicit FileError(const std::string& message, int number = 0) : Error(message), errorNumber(number) {}
  // "`action`: <what errno says>".
  static FileError fromErrno(const std::string& action);
  int errorNumber;
};

// For a file that was written: a network file system may report a full disk only now. Throws FileError.
void closeWritten(Descriptor file, const std::string& path);

// The submit host goes by the attempt alone: the caller's certificate says which node it is.
struct Origin {
  AttemptId attempt;
  std::string node;
  bool gang = false;
  // As in wire::Start. The job may have been edited since the last try.
  std::uint32_t redelivery = 0;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & attempt & node & gang & redelivery;
  }
};

// A file or a tree to send.
struct Source {
  std::string path;
  // What it is called on arrival. Empty for a directory that is to give only its contents.
  std::string name;

  auto operator<=>(const Source&) const = default;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & path & name;
  }
};

// Answered with the sources' entries, each tagged with its source's index, and an End.
struct Fetch {
  Origin origin;
  std::vector<Source> sources;
  // Whether the paths are ranks, whose files of earlier attempts are wanted.
  bool kept = false;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & origin & sources & kept;
  }
};

// Followed by entries, each tagged with its rank, and an End. Answered with a Receipt.
struct Deliver {
  Origin origin;
  // Whether the entries are to be kept for the next attempt. If not, each is named as in the job's
  // list of outputs, or by the absolute path of its standard output or error.
  bool keep = false;
  // Whether the attempt's files return for good, so that those kept from earlier attempts may go.
  bool finished = false;
  // By rank, the names of the files that the job was given and has deleted.
  std::map<std::uint32_t, std::vector<std::string>> deleted;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & origin & keep & finished & deleted;
  }
};

// Followed by the entries of this node's part of a checkpoint, each tagged with its rank, and an End.
// Answered with a Receipt.
struct Save {
  Origin origin;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & origin;
  }
};

// Answered with entries of the checkpoint that the attempt starts from, each tagged with its rank, and an
// End.
struct Restore {
  // The node's ranks; or the rest, whose files a job gets too if it is to fare as it would in place.
  enum class Ranks : std::uint8_t { own, others };

  Origin origin;
  Ranks ranks = Ranks::own;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & origin & ranks;
  }
};

// Part of one node's share of an output that grows. It is taken only if `offset` is where that share ends.
// Answered with a Position, after which another Append may follow, or with an End.
struct Append {
  Origin origin;
  std::string path;
  std::int64_t offset = 0;
  std::string bytes;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & origin & path & offset & bytes;
  }
};

struct Position {
  std::int64_t offset = 0;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & offset;
  }
};

// The entries that have not arrived. All others are in place, and on the disk.
struct Receipt {
  // Counted from 0 in the order in which they were sent.
  std::vector<std::uint32_t> failed;
  // The problem of the first of them.
  std::string problem;
  std::int32_t errorNumber = 0;
  // In words, each file that another has displaced.
  std::vector<std::string> renamed;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & failed & problem & errorNumber & renamed;
  }
};

// Tells a file from what it was before a change.
struct FileState {
  std::int64_t size = 0;
  std::int64_t modifiedNanoseconds = 0;

  bool operator==(const FileState&) const = default;
  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & size & modifiedNanoseconds;
  }
};

// A directory, a symbolic link, or a file whose Data follows.
struct Entry {
  std::uint32_t tag = 0;
  std::string name;
  bool directory = false;
  std::uint32_t mode = 0;
  std::int64_t modifiedNanoseconds = 0;
  // Where it leads, if it is a link. That is always at or below its own directory.
  std::string link;
  // For an output that the job has made by changing an input: that input, as it arrived.
  std::optional<FileState> given;
  // For a file that the job made as a link: it replaces a link at its destination, and is not written through
  // it.
  bool wasLink = false;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & tag & name & directory & mode & modifiedNanoseconds & link & given & wasLink;
  }
};

struct Data {
  std::string bytes;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & bytes;
  }
};

// The rest of the current entry cannot be read, so what has come of it is void.
struct Drop {
  template <class Archive>
  void serialize(Archive& /*archive*/, unsigned /*version*/) {}
};

// With a problem, nothing of the session is to be kept.
struct End {
  std::string problem;
  std::int32_t errorNumber = 0;

  static End of(const Error& error);
  // Throws FileError if there is a problem.
  void raise() const;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & problem & errorNumber;
  }
};

// For condor_chirp. Answered with a Position, then Data goes whichever way is needed, and last comes an End.
struct RemoteIo {
  enum class Verb : std::uint8_t { put, fetch, stat, remove };

  Origin origin;
  Verb verb = Verb::stat;
  std::string path;
  bool append = false;
  bool exclusive = false;
  std::optional<std::uint32_t> permissions;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & origin & verb & path & append & exclusive & permissions;
  }
};

using Message =
    std::variant<Fetch, Deliver, Save, Restore, Append, Position, Receipt, Entry, Data, Drop, End, RemoteIo>;

class Link {
 public:
  // The socket stays the caller's, who may shut it down from another thread to end a call.
  // `timeout` is for the handshake, and for each silence after it. Throws LinkLost.
  Link(int socket, Session session, Duration timeout);

  // From now on only the end of the connection ends a call.
  void waitForEver() const { connection_->setTimeout(std::nullopt); }
  // Reads until the other side hangs up, so that what was sent last is not lost to a reset.
  void drain() const;

  // Throw LinkLost.
  void send(const Message& message) const;
  Message receive() const;

  // Also throws FileError, for an End with a problem.
  template <class Expected>
  Expected receiveOnly() const {
    Message message = receive();
    if (const End* end = std::get_if<End>(&message)) end->raise();
    if (auto* expected = std::get_if<Expected>(&message)) return std::move(*expected);
    throw LinkLost("a message came out of turn");
  }

 private:
  std::unique_ptr<TlsConnection> connection_;
};

}  // namespace gangway::transfer
