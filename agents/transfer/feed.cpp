#include "agents/transfer/feed.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <tuple>

#include "core/os/files.hpp"
#include "core/process/unix_user.hpp"

namespace gangway::transfer {
namespace {

constexpr std::size_t drawBytes = std::size_t{64} << 10;
// How long either side waits for its FIFO before it looks whether it is still wanted.
constexpr int fifoWaitMilliseconds = 250;

// Bytes that are written before that, with no reader, would be lost.
void awaitReader(TransferClient& client, const Feed& feed) {
  while (!openUsersFile(feed.local, O_WRONLY | O_NONBLOCK) && errno == ENXIO)
    client.pause(std::chrono::milliseconds(5));
}

// False if the job has closed its input.
bool pour(TransferClient& client, int fifo, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(fifo, bytes.data(), bytes.size());
    if (written < 0 && errno != EAGAIN && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
    if (written >= 0) continue;
    pollfd room{fifo, POLLOUT};
    ::poll(&room, 1, fifoWaitMilliseconds);
    client.pause({});
  }
  return true;
}

// It outlasts the agent.
std::string earlyEndMark(const Feed& feed) {
  return feed.local + ".cut";
}

void noteEarlyEnd(const Feed& feed) {
  openUsersFile(earlyEndMark(feed), O_WRONLY | O_CREAT, 0600);
  const Descriptor errors = openUsersFile(feed.errors, O_WRONLY | O_APPEND | O_NONBLOCK);
  std::ignore =
      writeAll(errors.get(), "gangway: standard input has ended early, because an agent went away\n");
}

void raiseAsEarlyEnd(const End& end, const Feed& feed) {
  try {
    end.raise();
  } catch (const FileError&) {
    noteEarlyEnd(feed);
    throw;
  }
}

}  // namespace

bool lostInput(const Feed& feed) {
  return !feed.isTerminal && ::access(earlyEndMark(feed).c_str(), F_OK) == 0;
}

Descriptor makeFeed(const Feed& feed) {
  if (::mkfifo(feed.local.c_str(), 0600) != 0) throw FileError::fromErrno("cannot make " + feed.local);
  const Descriptor reader = openUsersFile(feed.local, O_RDONLY | O_NONBLOCK);
  Descriptor writer = openUsersFile(feed.local, O_WRONLY | O_NONBLOCK);
  if (!writer) throw FileError::fromErrno("cannot open " + feed.local);
  return writer;
}

void drawFeed(TransferClient& client, const TransferPlan& plan, Descriptor writer) {
  const Feed& feed = plan.feed.value();
  // The FIFO's name is there for as long as the input has not ended.
  bool cut = !writer && ::access(feed.local.c_str(), F_OK) == 0;
  if (writer) {
    awaitReader(client, feed);
    bool begun = false;
    client.call([&](const Link& link) {
      cut = begun;
      for (bool more = !cut; more; begun = true) {
        link.send(Draw{plan.origin});
        const Message message = link.receive();
        if (const auto* end = std::get_if<End>(&message)) raiseAsEarlyEnd(*end, feed);
        const auto* data = std::get_if<Data>(&message);
        more = data != nullptr && pour(client, writer.get(), data->bytes);
      }
    });
  }
  if (cut) noteEarlyEnd(feed);
  ::unlink(feed.local.c_str());
}

void serveFeed(const Link& link, const TransferPlan& plan) {
  if (!plan.feed) throw FileError("the job takes no input on " + plan.origin.node, EPERM);
  // A node that has had no answer calls again as if nothing had happened, so the first answer takes nothing.
  link.send(Data{});
  link.receiveOnly<Draw>();
  const Descriptor fifo = openUsersFile(plan.feed->source, O_RDONLY | O_NONBLOCK);
  if (!fifo) throw FileError::fromErrno("cannot read " + plan.feed->source);
  // A job may leave its input unread for days.
  link.waitForEver();
  for (;; link.receiveOnly<Draw>()) {
    Data data{std::string(drawBytes, '\0')};
    ssize_t got = ::read(fifo.get(), data.bytes.data(), drawBytes);
    if (got < 0 && errno == EAGAIN) {
      pollfd news{fifo.get(), POLLIN};
      ::poll(&news, 1, 4 * fifoWaitMilliseconds);
      got = ::read(fifo.get(), data.bytes.data(), drawBytes);
    }
    if (got < 0 && errno != EAGAIN && errno != EINTR)
      throw FileError::fromErrno("cannot read " + plan.feed->source);
    if (got == 0) return link.send(End{});
    data.bytes.resize(got < 0 ? 0 : static_cast<std::size_t>(got));
    link.send(std::move(data));
  }
}

}  // namespace gangway::transfer
