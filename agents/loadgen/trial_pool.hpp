// A real manager in a new private directory: a negotiator on a loopback port, and a submit agent. Both are
// children, which end with this process however it ends. The destructor removes the directory.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "agents/loadgen/options.hpp"
#include "core/config/home.hpp"
#include "core/process/starter.hpp"

namespace gangway::loadgen {

// A child process that leads a process group, which the destructor kills if it still runs.
class Child {
 public:
  // Throws Error.
  Child(Starter& starter, const ProcessPlan& plan, const Handover& handover = {});
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  pid_t pid() const { return pid_; }
  // As a shell gives it, once the child has ended.
  std::optional<int> status(bool wait = false);

 private:
  Starter* starter_;
  pid_t pid_;
  std::optional<int> status_;
};

// What the manager uses now.
struct Footprint {
  // The CPU time of the negotiator, since it started.
  double cpuSeconds = 0;
  std::int64_t residentBytes = 0;
  std::int64_t peakBytes = 0;
  std::int64_t descriptors = 0;
  // The size of the store with its journal, and of the rest of the negotiator's directory.
  std::int64_t storeBytes = 0;
  std::int64_t logBytes = 0;
  std::int64_t submitAgentBytes = 0;
};

class TrialPool {
 public:
  // Throws Error.
  explicit TrialPool(const Options& options);

  const Home& home() const { return directory_.home; }
  const std::string& address() const { return address_; }

  // Kills the negotiator, and starts another. It listens a little later.
  void restart();
  // Throws Error if a daemon has ended.
  void check();
  Footprint footprint() const;

  // With GANGWAY_HOME and PATH set for this pool. What it prints is dropped, but for errors.
  void startCommand(const std::string& command, std::optional<Child>& into);

 private:
  struct Directory {
    explicit Directory(const std::string& parent);
    ~Directory();
    Directory(const Directory&) = delete;
    Directory& operator=(const Directory&) = delete;

    std::string path;
    Home home;
  };

  ProcessPlan planOf(const std::string& program, std::vector<std::string> arguments) const;
  [[noreturn]] void fail(const std::string& program, int status) const;

  Directory directory_;
  std::string address_;
  Starter starter_;
  std::optional<Child> negotiator_;
  std::optional<Child> submitAgent_;
};

}  // namespace gangway::loadgen
