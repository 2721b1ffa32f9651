// The submit host's side of file transfer. It runs on threads of its own, one for each session that may be
// under way at once; further nodes wait their turn in the socket's backlog. It may be killed at any moment.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "core/config/home.hpp"

namespace gangway::transfer {

std::string serverAddress(const Home& home);

class Server {
 public:
  // Throws Error.
  Server(const Home& home, std::int64_t concurrency);
  // Cuts the sessions that are under way; their nodes repeat them.
  ~Server();

  // The sessions that are moving files now, as JSON (docs/api.md). Never waits for a disk.
  std::string report() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gangway::transfer
