// gangway-ask VERB NAME TEXT: puts one of condor_chirp's requests to the node's agent, and prints the answer.
#include <fmt/core.h>

#include <csignal>
#include <optional>
#include <thread>

#include "agents/chirp/request.hpp"
#include "core/os/files.hpp"
#include "core/process/environment.hpp"
#include "core/transport/frames.hpp"
#include "core/transport/socket.hpp"

namespace gangway::chirp {
namespace {

// Empty if the agent, or the negotiator behind it, is away.
std::optional<Reply> tryToAsk(const Request& request) {
  const Descriptor socket = connectTo(ownVariable("GANGWAY_AGENT_SOCKET"));
  if (!socket || !writeAll(socket.get(), frame(request.encode()))) return std::nullopt;
  FrameReader received;
  const auto payload = received.await(socket.get());
  return payload ? std::optional(Reply::decode(*payload)) : std::nullopt;
}

// Daemons may restart under a running job, which should not notice.
Reply ask(const Request& request) {
  using namespace std::chrono_literals;
  if (request.encode().size() > maxRequestBytes) {
    throw Error(fmt::format("the request is longer than {} bytes; put the data in a file", maxRequestBytes));
  }
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  while (std::chrono::steady_clock::now() < deadline) {
    if (auto reply = tryToAsk(request)) return *reply;
    std::this_thread::sleep_for(200ms);
  }
  throw Error("the pool has not answered for a minute; see whether its daemons run");
}

}  // namespace
}  // namespace gangway::chirp

int main(int argc, char** argv) {
  using namespace gangway;
  std::signal(SIGPIPE, SIG_IGN);
  try {
    if (argc != 4) throw Error("gangway-ask is a part of condor_chirp; use that instead");
    const chirp::Reply reply = chirp::ask({ownVariable("GANGWAY_ATTEMPT"), argv[1], argv[2], argv[3]});
    if (!reply.ok) throw Error(reply.text);
    if (!reply.text.empty()) fmt::print("{}\n", reply.text);
    return 0;
  } catch (const std::exception& failure) {
    fmt::print(stderr, "Error: {}\n", failure.what());
    return 1;
  }
}
