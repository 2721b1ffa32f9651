#include "agents/daemon/chirp_server.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "core/transport/job_call.hpp"

namespace gangway::agent {
namespace {

constexpr std::size_t maxCallersOfUser = 256;
constexpr std::size_t maxCallers = 512;
constexpr Duration longestSilence = std::chrono::seconds(30);

// Nothing for what concerns a file.
std::optional<wire::JobRequest::Verb> verbOf(const std::string& name) {
  using enum wire::JobRequest::Verb;
  if (name == "get") return get;
  if (name == "set") return set;
  if (name == "log") return log;
  return std::nullopt;
}

chirp::Request requestOf(JobCall call) {
  return {.attempt = std::move(call.attempt), .name = std::move(call.line), .text = std::move(call.body)};
}

}  // namespace

ChirpServer::ChirpServer(Loop& loop, const Site& site, const Attempts& attempts, NegotiatorLink& negotiator,
                         const Staging& staging)
    : loop_(loop),
      site_(site),
      staging_(staging),
      attempts_(attempts),
      negotiator_(negotiator),
      directory_(loop),
      listener_(loop, site.jobSocket(), [this](Descriptor socket) { accept(std::move(socket), false); }),
      apiListener_(loop, jobCallSocket(site.jobSocket()),
                   [this](Descriptor socket) { accept(std::move(socket), true); }) {
  if (!site.owners.manyUsers) return;
  openSiteToOwners(site);
  for (const std::string& path : {site.jobSocket(), jobCallSocket(site.jobSocket())}) {
    if (::chmod(path.c_str(), 0666) != 0) throw systemError("cannot open up " + path);
  }
}

void ChirpServer::accept(Descriptor socket, bool callsApi) {
  const uid_t uid = peerUser(socket.get());
  if (!site_.owners.manyUsers && uid != ::geteuid()) return;
  const auto own = static_cast<std::size_t>(
      std::ranges::count(callers_, uid, [](const auto& entry) { return entry.second.uid; }));
  // However many others have, each user gets one.
  if (own >= maxCallersOfUser || (own > 0 && callers_.size() >= maxCallers)) return;
  const std::uint64_t id = ++accepted_;
  Caller& caller = callers_.try_emplace(id, loop_).first->second;
  caller.uid = uid;
  caller.callsApi = callsApi;
  caller.channel.emplace(loop_, std::move(socket),
                         Channel::Handlers{[this, id, callsApi](std::string_view frame) {
                                             check(id, callsApi ? requestOf(JobCall::decode(frame))
                                                                : chirp::Request::decode(frame));
                                           },
                                           [this, id](const std::string& /*reason*/) { callers_.erase(id); }},
                         callsApi ? maxJobCallBytes : chirp::maxRequestBytes);
  awaitRequest(id);
}

void ChirpServer::awaitRequest(std::uint64_t id) {
  callers_.at(id).silence.after(longestSilence, [this, id] { callers_.erase(id); });
}

void ChirpServer::check(std::uint64_t id, chirp::Request request) {
  if (!negotiator_.welcomed()) {
    callers_.erase(id);
    return;
  }
  Caller& caller = callers_.at(id);
  caller.silence.cancel();
  // One request at a time, so that a job cannot flood the negotiator.
  caller.channel->pause();
  const std::vector<Progress> known = attempts_.all();
  const auto found =
      std::ranges::find(known, request.attempt, [](const Progress& one) { return one.attempt.text(); });
  const wire::Start* order = found == known.end() ? nullptr : attempts_.running(found->attempt);
  if (order == nullptr) return reply(id, false, "the job does not run on this node");
  if (!site_.owners.manyUsers) return pass(id, order->attempt, std::move(request));

  const auto isOwner = std::make_shared<bool>(false);
  directory_.run(
      [isOwner, owner = ownerOf(*order), uid = caller.uid] {
        const std::optional<UnixUser> account = findUnixUser(owner);
        *isOwner = account && account->uid == uid;
      },
      [this, id, isOwner, attempt = order->attempt, request = std::move(request)] {
        *isOwner ? pass(id, attempt, request) : reply(id, false, "the job is another user's");
      });
}

void ChirpServer::pass(std::uint64_t id, AttemptId attempt, chirp::Request request) {
  if (!callers_.contains(id)) return;
  if (const auto verb = callers_.at(id).callsApi ? wire::JobRequest::Verb::call : verbOf(request.verb)) {
    callers_.at(id).awaitsNegotiator = true;
    if (!negotiator_.welcomed()) return negotiatorLost();
    return negotiator_.send(
        wire::JobRequest{id, attempt, *verb, std::move(request.name), std::move(request.text)});
  }
  const wire::Start* order = attempts_.running(attempt);
  if (order == nullptr) return reply(id, false, "the job does not run on this node");
  staging_.remoteIo(*order, {request.verb, request.name, request.text},
                    [this, id](bool ok, const std::string& text) { reply(id, ok, text); });
}

void ChirpServer::receive(const wire::Answer& answer) {
  reply(answer.id, answer.status == 200, answer.body);
}

void ChirpServer::negotiatorLost() {
  std::erase_if(callers_, [](const auto& entry) { return entry.second.awaitsNegotiator; });
}

void ChirpServer::reply(std::uint64_t id, bool ok, const std::string& text) {
  const auto found = callers_.find(id);
  if (found == callers_.end()) return;
  Caller& caller = found->second;
  caller.awaitsNegotiator = false;
  awaitRequest(id);
  caller.channel->send(caller.callsApi ? encodeJobAnswer(ok, text) : chirp::Reply{ok, text}.encode());
  // Not before the answer is taken, or one that never reads could fill this agent's memory.
  caller.channel->whenSent([&caller] { caller.channel->resume(); });
}

}  // namespace gangway::agent
