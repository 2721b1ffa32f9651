#include "agents/submit_host/job_output.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <nlohmann/json.hpp>

#include "core/text/error.hpp"
#include "core/text/json_text.hpp"

namespace gangway {
namespace {

struct OutputView {
  // The end of the file, from the start of a line where there is one.
  std::string text;
  std::int64_t size = 0;
  // Why there is nothing to show.
  std::string problem;
};

OutputView endOf(const std::string& path, std::int64_t limit) {
  if (path == "/dev/null") return {.problem = "the job names no file for it"};
  // O_PATH opens nothing: a FIFO's writer and a device do not notice.
  const Descriptor place = openUsersFile(path, O_PATH);
  if (!place && errno == ENOENT) return {.problem = "the submit host has no such file, or not yet"};
  struct stat status{};
  if (place && ::fstat(place.get(), &status) == 0 && !S_ISREG(status.st_mode))
    return {.problem = "it goes to a pipe or a device, as under \"gangway run\""};

  const Descriptor file = openUsersFile(path, O_RDONLY | O_NONBLOCK);
  const std::int64_t skipped = std::max<std::int64_t>(status.st_size - limit, 0);
  OutputView view{.text = std::string(static_cast<std::size_t>(status.st_size - skipped), '\0'),
                  .size = status.st_size};
  const auto got = file ? ::pread(file.get(), view.text.data(), view.text.size(), skipped) : -1;
  if (got < 0) return {.problem = systemError("the job's owner cannot read it").what()};
  view.text.resize(static_cast<std::size_t>(got));
  if (const auto lineEnd = view.text.find('\n'); skipped > 0 && lineEnd < view.text.size() - 1) {
    view.text.erase(0, lineEnd + 1);
  }
  return view;
}

OutputView endAsOwner(const std::string& path, const wire::OutputQuery& query, const OwnerRules& owners) {
  try {
    const ActingAs acting(owners.rightsOf(query.owner));
    return endOf(path, query.limit);
  } catch (const Error& failure) {
    return {.problem = failure.what()};
  }
}

}  // namespace

wire::Answer viewOutput(const wire::OutputQuery& query, const OwnerRules& owners) {
  using nlohmann::json;
  json streams = json::array();
  for (const std::string& path : query.paths) {
    const OutputView view = endAsOwner(path, query, owners);
    streams.push_back({{"path", path}, {"text", view.text}, {"size", view.size}, {"problem", view.problem}});
  }
  const json body{{"streams", streams}, {"limit", query.limit}};
  return {query.id, 200, jsonText(body)};
}

}  // namespace gangway
