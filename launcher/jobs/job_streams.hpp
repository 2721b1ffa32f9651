// The files through which a foreground job's input and output pass, in a private directory of the pool's
// home. A single job gets FIFOs, so that it can reopen /dev/stderr and is slowed by a slow reader. A gang's
// output goes through spools, because only there can several nodes append long lines without tearing them.
#pragma once

#include <poll.h>

#include <array>
#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/classad/ad.hpp"
#include "core/config/home.hpp"
#include "core/text/quantities.hpp"
#include "launcher/jobs/following.hpp"

namespace gangway {

class JobStreams {
 public:
  JobStreams(const Home& home, bool gang);
  JobStreams(const JobStreams&) = delete;
  // Deletes the files.
  ~JobStreams();

  // In, Out, Err and SpoolStreams.
  const classad::Ad& attributes() const { return attributes_; }

  // Copies standard input to the job on a thread of its own, from when the job opens it.
  void startInput();

  // What to poll for output, and for how many milliseconds at most (-1: no limit). Both change over time.
  std::vector<pollfd> waits() const;
  int waitLimit() const;
  // Copies a bounded amount, and says whether more may be there already. Throws ReaderGone.
  bool copyOutput();
  // Whether any output has been copied, or the job has opened its input.
  bool used() const { return *used_; }

 private:
  void watchFiles();

  std::string directory_;
  Descriptor attendance_;
  bool gang_;
  classad::Ad attributes_;
  Descriptor input_;
  std::array<Descriptor, 2> outputs_;
  std::optional<FileEvents> events_;
  Duration watchAt_;
  bool watched_ = true;
  // Shared with the thread that copies the input.
  std::shared_ptr<std::atomic<bool>> used_ = std::make_shared<std::atomic<bool>>(false);
};

// Whether `path` was such a file: what went through it is gone.
bool isForegroundStream(const Home& home, const std::string& path);

}  // namespace gangway
