#include "core/submit/file_sizes.hpp"

#include <sys/stat.h>

#include "core/os/file_tree.hpp"

namespace gangway::submit {

std::int64_t FileSizes::kibOf(const std::string& path) {
  const auto [entry, isNew] = known_.try_emplace(path, 0);
  struct stat status{};
  if (isNew && ::stat(path.c_str(), &status) == 0) {
    const std::int64_t bytes =
        S_ISDIR(status.st_mode) ? measureFiles(path + "/.", Time{}).all.bytes : status.st_size;
    entry->second = (bytes + 1023) / 1024;
  }
  return entry->second;
}

}  // namespace gangway::submit
