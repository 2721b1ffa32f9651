// libpmix's values and statuses, as C++. Private to the PMIx server.
#pragma once

#include <fmt/core.h>
#include <pmix.h>

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/text/error.hpp"
#include "mpi/spawn/pmix_library.hpp"

namespace gangway::mpi::pmix {

inline void check(pmix_status_t status, std::string_view action) {
  if (status == PMIX_SUCCESS || status == PMIX_OPERATION_SUCCEEDED) return;
  throw Error(fmt::format("PMIx cannot {}: {}", action, library().errorString(status)));
}

using CText = std::unique_ptr<char, decltype(&std::free)>;

class Infos {
 public:
  Infos() = default;
  Infos(const Infos&) = delete;
  Infos& operator=(const Infos&) = delete;
  ~Infos() {
    for (pmix_info_t& info : infos_) library().destructValue(&info.value);
  }

  // The value is copied.
  void add(const char* key, const void* value, pmix_data_type_t type) {
    check(library().loadInfo(&infos_.emplace_back(), key, value, type), key);
  }
  void add(const char* key, const std::string& text) { add(key, text.c_str(), PMIX_STRING); }
  void add(const char* key, bool flag) { add(key, &flag, PMIX_BOOL); }
  void add(const char* key, std::uint16_t number) { add(key, &number, PMIX_UINT16); }
  void add(const char* key, std::uint32_t number) { add(key, &number, PMIX_UINT32); }
  void add(const char* key, Infos& nested) {
    const pmix_data_array_t array{PMIX_INFO, nested.size(), nested.data()};
    add(key, &array, PMIX_DATA_ARRAY);
  }

  pmix_info_t* data() { return infos_.data(); }
  std::size_t size() const { return infos_.size(); }

 private:
  std::vector<pmix_info_t> infos_;
};

inline pmix_proc_t processOf(const std::string& gang, std::uint32_t rank) {
  pmix_proc_t process{.rank = rank};
  gang.copy(process.nspace, PMIX_MAX_NSLEN);
  return process;
}

}  // namespace gangway::mpi::pmix
