#include "core/model/ids.hpp"

#include <fmt/core.h>

#include <limits>

#include "core/text/error.hpp"
#include "core/text/strings.hpp"

namespace gangway {

std::string JobId::text() const {
  return fmt::format("{}.{}", number(cluster), proc);
}

JobName JobName::parse(std::string_view text) {
  const auto field = [text](std::string_view digits) {
    const auto value = parseInteger(digits);
    if (!value || *value < 0 || *value > std::numeric_limits<std::int32_t>::max()) {
      throw Error(
          fmt::format("\"{}\" is not a job id; write a cluster such as 12, or a job such as 12.3", text));
    }
    return static_cast<std::uint32_t>(*value);
  };
  const auto dot = text.find('.');
  JobName name{ClusterId{field(text.substr(0, dot))}};
  if (dot != std::string_view::npos) name.proc = field(text.substr(dot + 1));
  return name;
}

std::string JobName::text() const {
  return proc ? JobId{cluster, *proc}.text() : std::to_string(number(cluster));
}

std::string AttemptId::text() const {
  return fmt::format("{}.{}", job.text(), number);
}

}  // namespace gangway
