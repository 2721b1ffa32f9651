#include "agents/transfer/link.hpp"

#include <cerrno>

#include "core/wire/archive.hpp"

namespace gangway::transfer {
namespace {

// The largest message is a Fetch that names every input of a node's ranks.
constexpr std::size_t maxMessageBytes = std::size_t{32} << 20;

// To a transfer, whatever goes wrong with its connection is worth another try.
template <class Work>
auto overLink(const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw LinkLost(error.what());
  }
}

}  // namespace

FileError FileError::fromErrno(const std::string& action) {
  const int number = errno;
  return FileError(systemError(action).what(), number);
}

void closeWritten(Descriptor file, const std::string& path) {
  if (::close(file.release()) != 0) throw FileError::fromErrno("cannot write " + path);
}

End End::of(const Error& error) {
  const auto* fileError = dynamic_cast<const FileError*>(&error);
  return {error.what(), fileError != nullptr ? fileError->errorNumber : 0};
}

void End::raise() const {
  if (!problem.empty()) throw FileError(problem, errorNumber);
}

Link::Link(int socket, Session session, Duration timeout)
    : connection_(
          overLink([&] { return std::make_unique<TlsConnection>(socket, std::move(session), timeout); })) {}

void Link::send(const Message& message) const {
  queue(message);
  flush();
  // An idle connection keeps no buffer.
  queued_.shrink_to_fit();
}

void Link::flush() const {
  overLink([&] { connection_->send(queued_); });
  queued_.clear();
}

void Link::queue(const Message& message) const {
  const std::string payload = wire::pack(message);
  if (payload.size() > maxMessageBytes)
    throw FileError("the list of files is over 32 MiB; name their directory instead");
  queued_ += frame(payload);
  if (queued_.size() >= batchBytes) flush();
}

Message Link::receive() const {
  return overLink([&] { return wire::unpack<Message>(connection_->receiveFrame(maxMessageBytes)); });
}

void Link::drain() const {
  try {
    while (!connection_->receive().empty()) continue;
  } catch (const Error&) {
    // Ignored: it has hung up in another way.
  }
}

}  // namespace gangway::transfer
