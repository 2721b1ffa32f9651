#include "launcher/jobs/ending_signals.hpp"

#include <initializer_list>

namespace gangway {

sigset_t endingSignals() {
  sigset_t signals;
  ::sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGQUIT}) ::sigaddset(&signals, signal);
  struct sigaction hangUp{};
  if (::sigaction(SIGHUP, nullptr, &hangUp) == 0 && hangUp.sa_handler != SIG_IGN)
    ::sigaddset(&signals, SIGHUP);
  return signals;
}

}  // namespace gangway
