#include "agents/submit_host/api_listener.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <utility>

#include "core/os/system.hpp"

namespace gangway {
namespace {

constexpr Duration nameLife = std::chrono::seconds(60);

// Without reading the request, so that such a connection costs nothing.
void turnAway(const Descriptor& socket, const std::string& message) {
  const HttpResponse refusal = HttpResponse::error(ErrorCode::tooManyRequests, message);
  const std::string text = fmt::format(
      "HTTP/1.1 {} Error\r\nconnection: close\r\ncontent-type: application/json\r\n"
      "content-length: {}\r\n\r\n{}",
      refusal.status, refusal.body.size(), refusal.body);
  ::send(socket.get(), text.data(), text.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
}

}  // namespace

ApiListener::ApiListener(Loop& loop, const std::string& path, OwnerRules owners, Handlers handlers,
                         ApiLimits limits)
    : loop_(loop),
      owners_(std::move(owners)),
      handlers_(std::move(handlers)),
      limits_(limits),
      ownName_(userName(::geteuid())),
      directory_(loop),
      listener_(loop, path, [this](Descriptor socket) { accept(std::move(socket)); }) {
  if (owners_.manyUsers && ::chmod(path.c_str(), 0666) != 0) throw systemError("cannot open up " + path);
  if (!owners_.manyUsers) names_[::geteuid()] = {.name = ownName_, .groups = groupNamesOf(ownName_)};
}

std::vector<std::string> ApiListener::unixGroupsOf(std::uint64_t id) const {
  const auto known = names_.find(connections_.at(id).uid);
  return known == names_.end() ? std::vector<std::string>() : known->second.groups;
}

void ApiListener::accept(Descriptor socket) {
  const uid_t uid = peerUser(socket.get());
  const auto share = shares_.find(uid);
  const std::size_t open = share == shares_.end() ? 0 : share->second.connections;
  if (owners_.manyUsers && open >= limits_.connectionsPerUser) {
    return turnAway(socket,
                    fmt::format("you have {} connections to this host's agent, which is the limit; end "
                                "some, and wait for many jobs with one command",
                                open));
  }
  // Root's own share is kept free, so that an admin can always get in.
  if (connections_.size() >= limits_.connections && !(owners_.manyUsers && uid == 0)) {
    return turnAway(socket,
                    fmt::format("this host's agent has {} connections, which is its limit; try again later",
                                limits_.connections));
  }
  ++shares_[uid].connections;
  const std::uint64_t id = ++lastId_;
  Connection& client = connections_.try_emplace(id, loop_).first->second;
  client.socket = socket.get();
  client.uid = uid;
  client.connection = std::make_unique<HttpConnection>(
      loop_, std::move(socket),
      HttpConnection::Handlers{[this, id](HttpRequest request) { identify(id, std::move(request)); },
                               [this, id] { hangUp(id); },
                               [this, id](std::size_t bytes) { progress(id, bytes); }});
  beginTurn(id);
}

void ApiListener::hold(Connection& client, std::size_t bytes) {
  Share& share = shares_.at(client.uid);
  share.bytes = share.bytes - std::exchange(client.bytes, bytes) + bytes;
}

void ApiListener::progress(std::uint64_t id, std::size_t bytes) {
  Connection& client = connections_.at(id);
  hold(client, (std::exchange(client.answered, false) ? 0 : client.bytes) + bytes);
  if (shares_.at(client.uid).bytes <= limits_.bytesPerUser) return;
  hold(client, 0);
  throw ApiError(ErrorCode::tooManyRequests,
                 fmt::format("your requests and answers under way are over the limit of {} MiB; "
                             "send them one at a time",
                             limits_.bytesPerUser >> 20));
}

void ApiListener::identify(std::uint64_t id, HttpRequest request) {
  Connection& client = connections_.at(id);
  client.turn.cancel();
  const uid_t uid = client.uid;
  if (!owners_.manyUsers) {
    // Jobs run as the pool's owner, so nobody else may submit any.
    if (uid == ::geteuid() || uid == 0)
      return handlers_.onRequest(id, uid == ::geteuid() ? ownName_ : "root", std::move(request));
    return respond(id, HttpResponse::error(
                           ErrorCode::forbidden,
                           fmt::format("this pool belongs to {}; start your own with \"gangway pool start\"",
                                       ownName_)));
  }
  if (uid == 0) return admit(id, "root", std::move(request));
  if (const auto known = names_.find(uid); known != names_.end() && known->second.until > timeSinceBoot())
    return admit(id, known->second.name, std::move(request));

  const auto name = std::make_shared<std::optional<std::string>>();
  const auto waiting = std::make_shared<HttpRequest>(std::move(request));
  const auto groups = std::make_shared<std::vector<std::string>>();
  directory_.run(
      [name, groups, uid] {
        auto found = nameOfUser(uid);
        if (found) *groups = groupNamesOf(*found);
        *name = std::move(found);
      },
      [this, id, uid, name, groups, waiting] {
        if (!*name) {
          return respond(
              id, HttpResponse::error(ErrorCode::forbidden,
                                      fmt::format("{} has no name for user {}; ask an admin for an account",
                                                  owners_.host, uid)));
        }
        names_[uid] = {**name, timeSinceBoot() + nameLife, std::move(*groups)};
        if (connections_.contains(id)) admit(id, **name, std::move(*waiting));
      });
}

void ApiListener::admit(std::uint64_t id, const std::string& user, HttpRequest request) {
  // Its nodes would only hold the jobs, and their logs could not be written.
  if (user == "root" && !owners_.runAsRoot && request.method == "POST" && request.target == "/v1/clusters")
    return respond(id, HttpResponse::error(ErrorCode::forbidden, owners_.refusalOfRoot()));
  handlers_.onRequest(id, user, std::move(request));
}

void ApiListener::respond(std::uint64_t id, const HttpResponse& response) {
  const auto found = connections_.find(id);
  if (found == connections_.end()) return;
  hold(found->second, response.body.size());
  found->second.answered = true;
  beginTurn(id);
  found->second.connection->respond(response);
}

void ApiListener::upgrade(std::uint64_t id, const std::string& protocol,
                          std::function<void(Descriptor)> heir) {
  // Not at once, since the connection is still handing its request over.
  connections_.at(id).turn.after({}, [this, id, protocol, heir = std::move(heir)] {
    Descriptor socket(::fcntl(connections_.at(id).socket, F_DUPFD_CLOEXEC, 0));
    hangUp(id);
    const std::string text = fmt::format(
        "HTTP/1.1 101 Switching Protocols\r\nconnection: upgrade\r\nupgrade: {}\r\n\r\n", protocol);
    if (::send(socket.get(), text.data(), text.size(), MSG_NOSIGNAL | MSG_DONTWAIT) == std::ssize(text))
      heir(std::move(socket));
  });
}

void ApiListener::beginTurn(std::uint64_t id) {
  connections_.at(id).turn.after(limits_.turn, [this, id] { hangUp(id); });
}

void ApiListener::hangUp(std::uint64_t id) {
  const auto found = connections_.find(id);
  if (found == connections_.end()) return;
  hold(found->second, 0);
  if (const uid_t uid = found->second.uid; --shares_.at(uid).connections == 0) shares_.erase(uid);
  connections_.erase(found);
  handlers_.onClose(id);
}

}  // namespace gangway
