#include "agents/submit_host/event_backlog.hpp"

#include <algorithm>
#include <utility>

#include "core/classad/expr.hpp"

namespace gangway {
namespace {

using classad::Value;

std::size_t weightOf(const wire::LogEvent& event) {
  constexpr std::size_t fixedPart = 256;
  return fixedPart + event.path.size() + event.text.size();
}

std::string recordOf(std::vector<Value> fields) {
  return Value::list(std::move(fields)).text() + "\n";
}

std::string recordOf(const wire::LogEvent& event) {
  return recordOf(std::vector<Value>{"add", event.owner, event.path, event.number, number(event.jobs.cluster),
                                     event.jobs.first, event.jobs.count, event.type, event.node,
                                     unixMilliseconds(event.time), event.text});
}

std::string recordOf(const LogName& name, OpenAppend append) {
  return recordOf(std::vector<Value>{"begin", name.owner, name.path, append.offset, append.entries});
}

}  // namespace

EventBacklog::EventBacklog(std::string_view records) {
  for (std::size_t end = records.find('\n'); end != std::string_view::npos; end = records.find('\n')) {
    try {
      const auto record = classad::Expr::parse(records.substr(0, end));
      if (const auto* fields = record.literal() != nullptr ? record.literal()->as<classad::List>() : nullptr)
        replay(**fields);
    } catch (const classad::SyntaxError&) {
      // Ignored: a power cut can leave anything in a file's last block.
    }
    records.remove_prefix(end + 1);
    records_.clear();
  }
}

void EventBacklog::replay(const std::vector<Value>& record) {
  const auto text = [&](std::size_t at) {
    return at < record.size() ? record[at].string().value_or("") : "";
  };
  const auto whole = [&](std::size_t at) {
    return at < record.size() ? record[at].integer().value_or(0) : 0;
  };
  const auto large = [&](std::size_t at) { return static_cast<std::uint64_t>(whole(at)); };
  const auto small = [&](std::size_t at) { return static_cast<std::uint32_t>(whole(at)); };
  const std::string kind = text(0);
  const LogName name{text(1), text(2)};
  if (kind == "last") last_ = std::max(last_, large(1));
  if (kind == "add") {
    add({.number = large(3),
         .path = name.path,
         .jobs = {ClusterId{small(4)}, small(5), small(6)},
         .type = static_cast<std::uint16_t>(small(7)),
         .node = small(8),
         .time = fromUnixMilliseconds(whole(9)),
         .text = text(10),
         .owner = name.owner});
  }
  if (!logs_.contains(name)) return;
  if (kind == "begin") begin(name, {whole(3), large(4)});
  if (kind == "finish") finish(name, large(3));
  if (kind == "drop") drop(name);
}

std::size_t EventBacklog::bytes() const {
  std::size_t sum = 0;
  for (const auto& [owner, bytes] : bytes_) sum += bytes;
  return sum;
}

void EventBacklog::add(wire::LogEvent event) {
  records_ += recordOf(event);
  last_ = std::max(last_, event.number);
  bytes_[event.owner] += weightOf(event);
  Log& log = logs_[{event.owner, event.path}];
  log.events.push_back(std::move(event));
}

void EventBacklog::begin(const LogName& name, OpenAppend append) {
  records_ += recordOf(name, append);
  logs_.at(name).open = append;
}

void EventBacklog::finish(const LogName& name, std::size_t entries) {
  records_ += recordOf(std::vector<Value>{"finish", name.owner, name.path, entries});
  Log& log = logs_.at(name);
  log.open.reset();
  while (!log.events.empty()) {
    JobRange& jobs = log.events.front().jobs;
    const auto written = static_cast<std::uint32_t>(std::min<std::size_t>(entries, jobs.count));
    jobs.first += written;
    jobs.count -= written;
    entries -= written;
    if (jobs.count > 0) return;
    release(log.events.front());
    log.events.pop_front();
  }
  logs_.erase(name);
}

void EventBacklog::drop(const LogName& name) {
  records_ += recordOf(std::vector<Value>{"drop", name.owner, name.path});
  for (const wire::LogEvent& event : logs_.at(name).events) release(event);
  logs_.erase(name);
}

void EventBacklog::release(const wire::LogEvent& event) {
  auto& bytes = bytes_[event.owner];
  bytes -= weightOf(event);
  if (bytes == 0) bytes_.erase(event.owner);
}

std::string EventBacklog::takeRecords() {
  return std::exchange(records_, {});
}

std::string EventBacklog::snapshot() const {
  std::string records = recordOf(std::vector<Value>{"last", last_});
  for (const auto& [name, log] : logs_) {
    for (const wire::LogEvent& event : log.events) records += recordOf(event);
    if (log.open) records += recordOf(name, *log.open);
  }
  return records;
}

}  // namespace gangway
