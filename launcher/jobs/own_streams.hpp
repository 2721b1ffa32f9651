// This process's standard streams, for a loop. They are shared with other programs, so they cannot be made
// non-blocking, and each is served by a thread.
#pragma once

#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "core/os/descriptor.hpp"
#include "core/stream/endpoint.hpp"
#include "core/transport/worker.hpp"

namespace gangway {

bool inputIsNull();
// Whether standard output and error are one file or terminal, where the order between the two shows.
bool outputsAreMerged();

// Nothing is read before the first open().
class OwnInput {
 public:
  // A descriptor that gives what standard input does. What one leaves unread, the next gets. Throws Error.
  Descriptor open();

 private:
  Descriptor copy_;
};

class OwnOutput {
 public:
  // `onFailure` is called on the loop, when a write has failed. Later ones are dropped.
  OwnOutput(Loop& loop, std::function<void()> onFailure);

  // `then` is called on the loop, once the bytes are written.
  void write(stream::Lane lane, std::string bytes, std::function<void()> then = {});
  // Blocks until all is written. Throws ReaderGone and Error for the first write that failed.
  void finish();

 private:
  std::exception_ptr failure();

  std::function<void()> onFailure_;
  std::mutex mutex_;
  // Guarded by `mutex_`.
  std::exception_ptr failure_;
  std::optional<Worker> output_;
  // Absent if the two are merged.
  std::optional<Worker> error_;
};

}  // namespace gangway
