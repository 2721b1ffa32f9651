#include "negotiator/sim/swf.hpp"

#include <fmt/core.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <memory>
#include <utility>

#include "core/text/error.hpp"
#include "core/text/strings.hpp"

namespace gangway::sim {
namespace {

constexpr std::array fieldNames{"job number",
                                "submit time",
                                "wait time",
                                "run time",
                                "allocated processors",
                                "CPU time",
                                "used memory",
                                "requested processors",
                                "requested time",
                                "requested memory",
                                "status",
                                "user",
                                "group",
                                "executable",
                                "queue",
                                "partition",
                                "preceding job",
                                "think time"};
using Fields = std::array<double, fieldNames.size()>;

enum Field : std::size_t {
  submit = 1,
  run = 3,
  allocated = 4,
  requested = 7,
  limit = 8,
  memory = 9,
  status = 10,
  user = 11,
  group = 12,
  program = 13,
  queue = 14
};

// About 300 years, so that a replay's clock cannot overflow.
constexpr double longestSeconds = 1e10;
constexpr double largestNumber = 1e15;

// The lines of a file, whichever of LF, CRLF and CR ends them.
class Lines {
 public:
  explicit Lines(const std::string& path)
      : path_(path),
        file_(path == "-" ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path.c_str(), "rbe"), gzclose) {
    if (!file_) throw systemError("cannot read " + path);
  }

  bool next(std::string& line) {
    line.clear();
    ++number_;
    for (int c = 0; (c = gzgetc(file_.get())) >= 0;) {
      const bool secondOfPair = std::exchange(afterReturn_, c == '\r') && c == '\n';
      if (secondOfPair) continue;
      if (c == '\n' || c == '\r') return true;
      if (c == 0)
        fail("the file is not plain text; give a trace in ASCII or UTF-8, or one compressed by gzip");
      if (line.size() == maxTraceLine)
        fail(fmt::format("the line is longer than {} bytes; is this an SWF trace?", maxTraceLine));
      line += static_cast<char>(c);
    }
    int problem = Z_OK;
    gzerror(file_.get(), &problem);
    if (problem == Z_ERRNO) throw systemError("cannot read " + path_);
    if (problem != Z_OK) fail("the compressed file is damaged or cut short here; fetch it again");
    return !line.empty();
  }

  [[noreturn]] void fail(std::string_view message) const {
    throw Error(fmt::format("{}:{}: {}", path_, number_, message));
  }

 private:
  std::string path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
  std::size_t number_ = 0;
  bool afterReturn_ = false;
};

void readComment(std::string_view comment, Trace& trace) {
  const auto colon = comment.find(':');
  if (colon == std::string_view::npos) return;
  const std::string name = lowerCase(trim(comment.substr(0, colon)));
  const std::string_view value = trim(comment.substr(colon + 1));
  const auto space = value.find_first_of(" \t");
  const auto number = parseInteger(value.substr(0, space));
  if (name == "computer") trace.fromGangway = value.starts_with("Gangway");
  if (!number || *number <= 0) return;
  if (name == "queue" && space != std::string_view::npos)
    trace.queues[*number] = lowerCase(split(value.substr(space), " \t").front());
  if (name == "maxnodes") trace.maxNodes = number;
  if (name == "maxprocs") trace.maxProcessors = number;
  if (trace.fromGangway && space != std::string_view::npos && (name == "user" || name == "group")) {
    (name == "user" ? trace.users : trace.groups)[*number] = trim(value.substr(space));
  }
}

Fields readFields(std::string_view line, const Lines& lines) {
  const auto isBlank = [](char c) { return c == ' ' || c == '\t'; };
  std::array<std::string_view, fieldNames.size()> words;
  std::size_t count = 0;
  for (auto end = line.begin(); end != line.end();) {
    const auto begin = std::find_if_not(end, line.end(), isBlank);
    end = std::find_if(begin, line.end(), isBlank);
    if (begin != end && count++ < words.size()) words[count - 1] = {begin, end};
  }
  Fields fields{};
  if (count != fields.size()) {
    lines.fail(
        fmt::format("malformed line: it has {}, and a job has {}, separated by spaces; correct it, or put "
                    "\";\" before it",
                    counted(static_cast<std::int64_t>(count), "field"), fields.size()));
  }
  for (std::size_t at = 0; at < fields.size(); ++at) {
    const std::string_view word = words[at];
    double& value = fields[at];
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
    const bool isTime = at == submit || at == run || at == limit;
    const bool isCount = at == allocated || at == requested || at == user;
    const char* wrong = nullptr;
    if (error != std::errc{} || end != word.data() + word.size() || !std::isfinite(value)) {
      wrong = "is not a number";
    } else if (std::abs(value) > (isTime ? longestSeconds : largestNumber)) {
      wrong = "is too large";
    } else if (isCount && value != std::floor(value)) {
      wrong = "is not a whole number";
    }
    if (wrong != nullptr) {
      lines.fail(fmt::format(
          "malformed line: field {} ({}), \"{:.40}\", {}; correct it, or write -1 if it is unknown", at + 1,
          fieldNames[at], word, wrong));
    }
  }
  return fields;
}

TraceJob jobOf(const Fields& fields) {
  const auto whole = [&fields](Field at) { return static_cast<std::int64_t>(fields[at]); };
  const auto duration = [&fields](Field at) { return Duration(std::llround(fields[at] * 1000)); };
  return {.submit = duration(submit),
          .run = duration(run),
          .limit = duration(limit),
          .processors = whole(requested) > 0 ? whole(requested) : whole(allocated),
          .memory = {fields[memory] > 0 ? static_cast<std::int64_t>(std::ceil(fields[memory] / 1024)) : -1},
          .user = whole(user),
          .group = whole(group),
          .program = whole(program),
          .queue = whole(queue),
          .partial = whole(status) >= 2 && whole(status) <= 4};
}

}  // namespace

Trace readTrace(const std::string& path) {
  Trace trace;
  Lines lines(path);
  for (std::string text; lines.next(text);) {
    std::string_view line = text;
    if (line.starts_with("\xef\xbb\xbf")) line.remove_prefix(3);
    const auto comment = line.find_first_of(";#");
    const std::string_view data = trim(line.substr(0, comment));
    if (data.empty()) {
      if (comment != std::string_view::npos) readComment(line.substr(comment + 1), trace);
      continue;
    }
    if (trace.jobs.size() == maxTraceJobs)
      lines.fail(fmt::format("the trace has more than {} jobs; split it", maxTraceJobs));
    trace.jobs.push_back(jobOf(readFields(data, lines)));
  }
  return trace;
}

}  // namespace gangway::sim
