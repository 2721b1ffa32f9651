// The sizes of a job's input files at submit, from which ExecutableSize, DiskUsage and their kin start.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>

namespace gangway::submit {

class FileSizes {
 public:
  // The size of a file or a whole directory, rounded up; 0 if it is missing. Each path is measured once.
  std::int64_t kibOf(const std::string& path);

 private:
  std::unordered_map<std::string, std::int64_t> known_;
};

}  // namespace gangway::submit
