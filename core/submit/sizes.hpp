// Amounts of memory and disk as submit files write them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace gangway::submit {

enum class SizeUnit { kibibytes = 10, mebibytes = 20 };

// "512", "1.5G", "4 GB", "2GiB": in powers of 1024, rounded up to a whole `unit`, which a bare number is in.
// Nothing if `text` is not such a size.
std::optional<std::int64_t> sizeIn(SizeUnit unit, std::string_view text);

}  // namespace gangway::submit
