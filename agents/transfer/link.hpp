// What a node and the submit host say to each other about a job's files, and the blocking TLS connection that
// carries it. The node connects, and opens each session with a message that has an Origin. A
// session may be cut at any point and repeated from its start. One that has ended well may be followed by
// another on the same connection.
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

// Files move in pieces of this size, and small messages are gathered up to it. It is large enough that a
// system call costs little, and small enough that each copy on the way stays in the CPU's cache.
inline constexpr std::size_t batchBytes = std::size_t{64} << 10;

// What a node asks for as it calls another for a gang's input.
inline constexpr const char* inputService = "gangway-inputs";
// For how long after its last use a gang's input can still be passed on.
inline constexpr Duration gangInputLife = std::chrono::minutes(10);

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

// Answered with each source's entries, tagged with its index, or with an Offer for it; and then an End.
struct Fetch {
  Origin origin;
  std::vector<Source> sources;
  // Whether the paths are ranks, whose files of earlier attempts are wanted.
  bool kept = false;
  // Where the other nodes of the gang reach this one, as in wire::Hello. Empty if there are none.
  std::string address;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & origin & sources & kept & address;
  }
};

struct Agent {
  // As in its certificate.
  std::string name;
  std::string address;

  auto operator<=>(const Agent&) const = default;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & name & address;
  }
};

// Stands for a source that other jobs of the cluster, or other nodes of the gang, want too. The node may have
// a copy under this key. If not, it asks the peers in turn, and at last the submit host.
struct Offer {
  std::uint32_t tag = 0;
  std::string key;
  // The most that its messages take.
  std::int64_t bytes = 0;
  // The submit host is not to be asked for it any sooner.
  Duration delay{};
  std::vector<Agent> peers;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & tag & key & bytes & delay & peers;
  }
};

// Answered with the source's entries, perhaps a Changed, and an End.
struct FetchOffered {
  Origin origin;
  Source source;
  std::string key;
  // Whether the Fetch had an address.
  bool forGang = false;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & origin & source & key & forGang;
  }
};

// What was sent is not what was offered. It serves the job that asked, and is not to be kept.
struct Changed {
  template <class Archive>
  void serialize(Archive& /*archive*/, unsigned /*version*/) {}
};

// From one node to another. Answered with the entries, with Pings between them, and an End. If that has the
// problem EAGAIN, the peer has had to begin again, and may be asked again.
struct FetchFromPeer {
  std::string key;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & key;
  }
};

// Shows that its sender is alive. Between two sessions, a submit host answers it with another.
struct Ping {
  template <class Archive>
  void serialize(Archive& /*archive*/, unsigned /*version*/) {}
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

using Message = std::variant<Fetch, Deliver, Save, Restore, Append, Position, Receipt, Entry, Data, Drop, End,
                             RemoteIo, Offer, FetchOffered, Changed, FetchFromPeer, Ping>;

class Link {
 public:
  // The socket stays the caller's, who may shut it down from another thread to end a call.
  // `timeout` is for the handshake, and for each silence after it. Throws LinkLost.
  Link(int socket, Session session, Duration timeout);

  // For each silence from now on. With none, only the end of the connection ends a call.
  void setTimeout(std::optional<Duration> timeout) const { connection_->setTimeout(timeout); }
  // Reads until the other side hangs up, so that what was sent last is not lost to a reset.
  void drain() const;

  // Throw LinkLost. What is queued leaves with the next send(), or once there is enough of it.
  void send(const Message& message) const;
  void queue(const Message& message) const;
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
  void flush() const;

  std::unique_ptr<TlsConnection> connection_;
  mutable std::string queued_;
};

}  // namespace gangway::transfer
