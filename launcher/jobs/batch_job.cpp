#include "launcher/jobs/batch_job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "core/os/files.hpp"
#include "core/text/strings.hpp"
#include "launcher/client/submission.hpp"
#include "launcher/frame/command_line.hpp"
#include "launcher/jobs/command_job.hpp"

namespace gangway {
namespace {

constexpr std::int64_t largestArrayIndex = 1'000'000'000;

bool looksLikeSubmitFile(const std::string& text) {
  return std::ranges::any_of(split(text, "\n"), [](const std::string& line) {
    const std::vector<std::string> words = split(line, " \t\r");
    return !words.empty() && equalIgnoringCase(words.front(), "queue");
  });
}

// "10-30:5"
void addArrayRange(std::string_view range, std::vector<std::int64_t>& indices) {
  const auto number = [&](std::string_view digits) {
    const auto value = parseInteger(trim(digits));
    if (value && *value >= 0 && *value <= largestArrayIndex) return *value;
    throw UsageError(
        fmt::format("--array: \"{:.40}\" is not an index from 0 to {}, or a range such as 0-99 or "
                    "0-99:3",
                    range, largestArrayIndex));
  };
  const std::size_t colon = range.find(':');
  const std::string_view ends = range.substr(0, colon);
  const std::size_t dash = ends.find('-');
  const std::int64_t first = number(ends.substr(0, dash));
  const std::int64_t last = dash == std::string_view::npos ? first : number(ends.substr(dash + 1));
  const std::int64_t stride = colon == std::string_view::npos ? 1 : number(range.substr(colon + 1));
  if (last < first || stride == 0)
    throw UsageError(fmt::format("--array: \"{:.40}\" holds no index; count upwards, by 1 or more", range));
  if ((last - first) / stride + std::ssize(indices) >= maxClusterRows)
    throw UsageError(fmt::format("--array: an array has at most {} jobs; split it", maxClusterRows));
  for (std::int64_t index = first; index <= last; index += stride) indices.push_back(index);
}

}  // namespace

std::string readScript(const std::string& path) {
  const bool piped = path == "-";
  const std::string name = piped ? "standard input" : path;
  const std::string saved = readFile(piped ? "/dev/stdin" : path, maxScriptBytes);
  std::string text(withoutByteOrderMark(saved));
  const std::string_view firstLine = std::string_view(text).substr(0, text.find('\n'));
  if (text.starts_with("\177ELF"))
    throw Error(name + " is a program and not a script; call it from a script, or use \"gangway run\"");
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") || firstLine.find('\0') != firstLine.npos)
    throw Error(name + " is not plain text; if it was saved as UTF-16, save it as UTF-8");
  if (trim(text).empty())
    throw Error(name + " is empty; a batch script starts with a line such as #!/bin/bash");
  if (!text.starts_with("#!") && looksLikeSubmitFile(text))
    throw Error(fmt::format(R"({0} looks like a submit file; queue it with "gangway submit {0}")", path));
  if (!text.starts_with("#!"))
    throw Error(name + ":1: the script names no interpreter; make its very first line such as #!/bin/bash");
  if (firstLine.find('\r') != firstLine.npos) {
    throw Error(name +
                " has Windows (CRLF) or old Mac (CR) line endings, which its interpreter would take for part "
                "of the commands; convert it with dos2unix");
  }
  return text;
}

void parseArray(std::string_view text, submit::Batch& batch) {
  if (const std::size_t percent = text.find('%'); percent != std::string_view::npos) {
    batch.arrayThrottle = parseInteger(text.substr(percent + 1));
    if (batch.arrayThrottle.value_or(0) < 1)
      throw UsageError("--array: after the % comes how many jobs may run at once, as in 0-99%10");
    text = text.substr(0, percent);
  }
  std::vector<std::int64_t> indices;
  for (const std::string& range : split(text, ",")) addArrayRange(range, indices);
  if (indices.empty()) throw UsageError("--array: no index is given; write such as 0-99 or 1,5,7");
  std::ranges::sort(indices);
  indices.erase(std::unique(indices.begin(), indices.end()), indices.end());
  batch.arrayIndices = std::move(indices);
}

Cluster batchCluster(submit::JobSpec job, ClusterId id) {
  if (!job.output)
    job.output =
        job.batch->arrayIndices.empty() ? "gangway-$(Cluster).out" : "gangway-$(Cluster)_$(Index).out";
  if (!job.error) job.error = job.output;
  std::string& script = job.command.at(0);
  script = std::filesystem::absolute(script == "-" ? "stdin" : script).lexically_normal();
  return clusterOf(std::move(job), id);
}

Submitted submitBatch(const Client& client, const submit::JobSpec& job,
                      const std::optional<std::string>& token) {
  return submitUnderReservedId(client, [&job](ClusterId id) { return batchCluster(job, id); }, token);
}

}  // namespace gangway
