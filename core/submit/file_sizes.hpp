// The sizes of a job's input files at submit, from which ExecutableSize, DiskUsage and their kin start.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

namespace gangway::submit {

class FileSizes {
 public:
  // Those attributes with their values, for a job that brings `inputs`. `program` is a path, or empty.
  std::vector<std::pair<std::string_view, std::int64_t>> attributesOf(const std::string& program,
                                                                      bool programTravels,
                                                                      const std::vector<std::string>& inputs);

 private:
  // The size of a file or a whole directory, rounded up; 0 if it is missing. Each path is measured once.
  std::int64_t kibOf(const std::string& path);

  std::unordered_map<std::string, std::int64_t> known_;
};

}  // namespace gangway::submit
