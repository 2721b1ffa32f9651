// The output files of a gang's ranks on one node. A rank writes a file of its own itself. What it prints for
// a shared file, or under a label, goes through a pipe to a thread here, which appends whole lines while it
// holds the file's lock, so that ranks on any node never tear each other's lines. A slow file slows its
// ranks, and so does a full spool.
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
#include <vector>

#include "core/model/progress.hpp"
#include "core/os/descriptor.hpp"
#include "mpi/link/orders.hpp"

namespace gangway::mpi {

// A longer line is broken.
inline constexpr std::size_t maxLineBytes = std::size_t{16} << 20;

// Cuts one stream into lines, and puts a label before each.
class LineCutter {
 public:
  explicit LineCutter(std::string label) : label_(std::move(label)) {}

  // The lines that `bytes` complete.
  std::string take(std::string_view bytes);
  // The last line, with the newline that it lacks; empty if there is none.
  std::string finish();

 private:
  std::string label_;
  std::string partial_;
};

class Output {
 public:
  // Called on the thread, if there is one.
  struct Handlers {
    // For each file's first write that fails. What follows for that file is dropped.
    std::function<void(Fault)> onFault;
    // After finish(), and behind the last fault.
    std::function<void()> onFinished;
  };

  Output(SpoolReader reader, Handlers handlers) : reader_(reader), handlers_(std::move(handlers)) {}
  ~Output();

  // The file is not to be emptied.
  void keep(const std::string& path) { kept_.insert(path); }
  // Opens and empties the file, once for each path. Every node does so before any rank starts. Empty, with
  // errno set, on failure; else what the rank is to write to.
  Descriptor direct(const std::string& path);
  // Without `lines`, the bytes are passed on as they come.
  Descriptor throughPipe(const std::string& path, std::optional<LineCutter> lines);

  void start();
  // Has what is left in the pipes written, and the files closed. Does not wait.
  void finish();
  // The file whose turn came last, and so the one that holds things up. Empty if nothing is relayed.
  std::string latestFile() const;

 private:
  struct Source {
    Descriptor pipe;
    std::optional<LineCutter> lines;
    std::string path;
  };

  int fileAt(const std::string& path);
  void relay();
  // False if there was nothing to read.
  bool pump(Source& source);
  void close(Source& source);
  void awaitRoom(int file, const std::string& path) const;
  void append(const std::string& path, std::string_view lines);
  void fail(const std::string& path, int cause) const;

  SpoolReader reader_;
  Handlers handlers_;
  std::map<std::string, Descriptor> files_;
  std::set<std::string> kept_;
  std::vector<Source> sources_;
  std::atomic<std::size_t> latestSource_ = 0;
  Descriptor finishing_;
  std::thread thread_;
};

}  // namespace gangway::mpi
