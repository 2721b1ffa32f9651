// The output files of a gang's ranks on one node. What a rank prints goes through a pipe or a terminal to a
// thread here, which is the node's only writer of the file, and appends whole lines where ranks share it.
// Lines for a file that another node writes are handed to the owner instead (output_routes.hpp). A slow file
// slows its ranks.
#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include "core/model/progress.hpp"
#include "core/os/descriptor.hpp"
#include "mpi/spawn/output_reader.hpp"

namespace gangway::mpi {

using stream::LineCutter;

class Output {
 public:
  // Called on the thread, if there is one.
  struct Handlers {
    // For each file's first write that fails. What follows for that file is dropped.
    std::function<void(Fault)> onFault;
    // What ranks printed for a file that is written elsewhere. It counts as held until release().
    std::function<void(std::string path, std::string lines)> onLines;
    // After drain(), and behind the last lines.
    std::function<void()> onDrained;
    // After close(), and behind the last fault.
    std::function<void()> onClosed;
  };
  using Conduit = OutputReader::Through;

  explicit Output(Handlers handlers) : handlers_(std::move(handlers)) {}
  ~Output();

  // The file is not to be emptied.
  void keep(const std::string& path) { kept_.insert(path); }
  // What is for `path` goes to `file`, which may block.
  void adopt(const std::string& path, Descriptor file);
  // Opens and empties the file, once for each path. Every node does so before any rank starts. Empty, with
  // errno set, on failure; else what the rank is to write to.
  Descriptor direct(const std::string& path);
  // The same, through an OutputReader.
  Descriptor relayed(const std::string& path, std::optional<LineCutter> lines, Conduit conduit);

  // Ranks that print for the files `elsewhere` wait while more than `window` bytes are held.
  void start(std::set<std::string> elsewhere, std::size_t window);
  // None of these four waits. `done` is called on the thread; OutputRoutes says what a batch is.
  void append(std::string batch, std::function<void()> done);
  void release(std::size_t bytes);
  // Has what is left in the pipes taken.
  void drain();
  // Has the files closed, behind all that was to be appended.
  void close();

  // The file whose turn came last, and so the one that holds things up. Empty if nothing is relayed.
  std::string latestFile() const;

 private:
  int fileAt(const std::string& path);
  void startThread();
  void pass(const std::string& path, std::string lines);
  void write(const std::string& path, std::string_view lines);
  void fail(const std::string& path, int cause) const;

  Handlers handlers_;
  std::set<std::string> kept_;
  bool adopted_ = false;
  bool draining_ = false;
  // A key of `files_`.
  std::atomic<const std::string*> latestFile_ = nullptr;
  // These belong to the thread once it has started.
  Loop loop_;
  OutputReader reader_{loop_};
  std::map<std::string, Descriptor> files_;
  std::set<std::string> elsewhere_;
  std::size_t window_ = 0;
  std::size_t held_ = 0;
  std::thread thread_;
};

}  // namespace gangway::mpi
