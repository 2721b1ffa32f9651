// Tells whoever started a daemon how that went, once.
#pragma once

#include <string>
#include <string_view>
#include <tuple>

#include "core/os/descriptor.hpp"
#include "core/os/files.hpp"

namespace gangway {

class Readiness {
 public:
  void useDescriptor(int fd) { fd_ = Descriptor(fd); }
  // Whether nothing has been told yet.
  bool pending() const { return pending_; }

  void ready() { tell("ready\n"); }
  // It runs, but its starter should know something.
  void readyBut(const std::string& note) { tell("ready, but " + note + "\n"); }
  // The daemon is to end, with a status that says so.
  void fail(std::string_view message) {
    failure_ = message;
    tell(failure_ + "\n");
  }
  const std::string& failure() const { return failure_; }

 private:
  void tell(std::string_view text) {
    if (fd_) std::ignore = writeAll(fd_.get(), text);
    fd_.close();
    pending_ = false;
  }

  Descriptor fd_;
  bool pending_ = true;
  std::string failure_;
};

}  // namespace gangway
