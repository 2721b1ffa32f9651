#include "core/submit/file_sizes.hpp"

#include <sys/stat.h>

#include "core/attributes/job.hpp"
#include "core/attributes/job_record.hpp"
#include "core/attributes/job_usage.hpp"
#include "core/os/file_tree.hpp"

namespace gangway::submit {

std::vector<std::pair<std::string_view, std::int64_t>> FileSizes::attributesOf(
    const std::string& program, bool programTravels, const std::vector<std::string>& inputs) {
  const std::int64_t programKib = kibOf(program);
  std::int64_t kib = programTravels ? programKib : 0;
  for (const std::string& path : inputs) kib += kibOf(path);
  return {{attr::executableSize, programKib},
          {attr::imageSize, programKib},
          {attr::diskUsage, kib},
          {attr::transferInputSizeMb, (kib + 1023) / 1024}};
}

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
