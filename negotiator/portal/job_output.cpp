#include "negotiator/portal/job_output.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "core/os/descriptor.hpp"
#include "core/os/system.hpp"
#include "core/text/error.hpp"

namespace gangway::portal {

OutputView viewOutput(const std::string& path, const std::string& owner) {
  if (path == "/dev/null") return {.problem = "the job names no file for it"};
  // O_PATH opens nothing: a FIFO's writer and a device do not notice.
  const Descriptor place(::open(path.c_str(), O_PATH | O_CLOEXEC));
  struct stat status{};
  if (::fstat(place.get(), &status) != 0)
    return {.problem = "the negotiator's host has no such file, or not yet"};
  if (!S_ISREG(status.st_mode)) return {.problem = "it goes to a pipe or a device, as under \"gangway run\""};
  if (userName(status.st_uid) != owner) return {.problem = "the file does not belong to the job's owner"};

  const Descriptor file(
      ::open(("/proc/self/fd/" + std::to_string(place.get())).c_str(), O_RDONLY | O_CLOEXEC));
  const std::int64_t skipped = std::max<std::int64_t>(status.st_size - maxOutputViewBytes, 0);
  OutputView view{.text = std::string(static_cast<std::size_t>(status.st_size - skipped), '\0'),
                  .size = status.st_size};
  const auto got = file.get() < 0 ? -1 : ::pread(file.get(), view.text.data(), view.text.size(), skipped);
  if (got < 0) return {.problem = systemError("the negotiator cannot read it").what()};
  view.text.resize(static_cast<std::size_t>(got));
  if (const auto lineEnd = view.text.find('\n'); skipped > 0 && lineEnd < view.text.size() - 1) {
    view.text.erase(0, lineEnd + 1);
  }
  return view;
}

}  // namespace gangway::portal
