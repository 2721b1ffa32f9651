#include "launcher/jobs/attachment.hpp"

#include <fcntl.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "core/os/files.hpp"
#include "core/os/system.hpp"
#include "launcher/display/terminal.hpp"

namespace gangway {
namespace {

using stream::Lane;
using stream::Note;

// A job's own connection closes as the job ends, and the news of that should come before the next try.
constexpr Duration shortestReconnectPause{50};
constexpr Duration longestReconnectPause{500};
// An agent's restart is over sooner, and passes without a word.
constexpr Duration quietAbsence = std::chrono::seconds(5);

}  // namespace

Attachment::Attachment(Loop& loop, Home home, Terms terms, OwnOutput& output, OnEnd onEnd)
    : loop_(loop),
      home_(std::move(home)),
      terms_(std::move(terms)),
      output_(output),
      onEnd_(std::move(onEnd)),
      request_{terms_.verb, terms_.body, randomNumber()},
      endpoint_(loop, {.onBytes = [this](Lane lane, std::string_view bytes) { show(lane, bytes); },
                       .onNote =
                           [this](const Note& note) {
                             if (note.kind == Note::Kind::status) status_ = note.number;
                           }}),
      retry_(loop),
      lines_{stream::LineCutter(terms_.label.value_or("")), stream::LineCutter(terms_.label.value_or(""))},
      lineTimer_(loop) {
  connect();
}

void Attachment::connect() {
  link_.emplace(loop_, home_, terms_.target, request_,
                JobLink::Handlers{[this](std::string_view frame) { receive(frame); },
                                  [this](const std::string& /*reason*/) {
                                    retry("the connection to the job's node has broken");
                                  }});
}

void Attachment::receive(std::string_view frame) {
  using Kind = stream::Reply::Kind;
  if (attached_) {
    endpoint_.receive(frame);
    if (status_ && outputHasEnded()) end({});
    return;
  }
  const auto reply = stream::Reply::decode(frame);
  if (reply.kind == Kind::done) return begin();
  if (reply.mayPass()) return retry(reply.body, reply.kind == Kind::starting);
  if (reply.kind != Kind::gone || !terms_.target.wait) return end(reply.body);
  // The job's outcome is on its way, unless it is to start again.
  link_.reset();
  retry_.after(longestReconnectPause, [this] { connect(); });
}

void Attachment::begin() {
  attached_ = true;
  awaySince_.reset();
  absenceNoted_ = false;
  if (terms_.terminal && !raw_) raw_.emplace();
  endpoint_.attach([this](std::string_view frame) { link_->send(frame); });
  if (std::exchange(request_.resumed, true)) return;
  if (terms_.terminal) {
    resizes_.emplace(loop_, std::initializer_list<int>{SIGWINCH}, [this](int /*signal*/) { sendSize(); });
    sendSize();
  }
  endpoint_.readFrom(Lane::input,
                     terms_.input != nullptr ? terms_.input->open() : openFile("/dev/null", O_RDONLY));
}

void Attachment::sendSize() {
  endpoint_.note({.kind = Note::Kind::resize, .size = windowSize()});
}

void Attachment::retry(const std::string& reason, bool jobIsStarting) {
  link_.reset();
  attached_ = false;
  endpoint_.detach();
  if (!awaySince_) awaySince_ = timeSinceBoot();
  const Duration away = timeSinceBoot() - *awaySince_;
  if (!terms_.target.wait && away >= (request_.resumed ? Duration(stream::clientTimeout) : linkRetryTime))
    return end(reason);
  const bool troubled = !jobIsStarting && !outputHasEnded();
  if (away >= quietAbsence && troubled && !std::exchange(absenceNoted_, true)) {
    // So that Ctrl-C is a way out.
    raw_.reset();
    printNote(reason + "; trying again");
  }
  retry_.after(std::clamp(away / 4, shortestReconnectPause, longestReconnectPause), [this] { connect(); });
}

void Attachment::show(Lane lane, std::string_view bytes) {
  if (lane != Lane::output && lane != Lane::error) throw Error("the job has sent input");
  stream::LineCutter& lines = lines_.at(lane == Lane::error ? 1 : 0);
  std::string shown = !terms_.label   ? std::string(bytes)
                      : bytes.empty() ? lines.finish()
                                      : lines.take(bytes, timeSinceBoot());
  if (bytes.empty()) return output_.write(lane, std::move(shown));
  output_.write(lane, std::move(shown), [this, lane, size = bytes.size()] { endpoint_.taken(lane, size); });
  if (terms_.label) showOverdueLines();
}

void Attachment::showOverdueLines() {
  const Duration now = timeSinceBoot();
  std::optional<Duration> next;
  for (const Lane lane : {Lane::output, Lane::error}) {
    stream::LineCutter& lines = lines_.at(lane == Lane::error ? 1 : 0);
    if (lines.due() && lines.due() <= now) output_.write(lane, lines.flush());
    if (lines.due() && (!next || lines.due() < next)) next = lines.due();
  }
  if (next) lineTimer_.after(*next - now, [this] { showOverdueLines(); });
}

bool Attachment::outputHasEnded() const {
  return endpoint_.hasEnded(Lane::output) && (terms_.terminal || endpoint_.hasEnded(Lane::error));
}

bool Attachment::signal(int number) {
  if (request_.resumed) endpoint_.note({Note::Kind::signal, number});
  return request_.resumed;
}

bool Attachment::usedBesidesErrors() const {
  return endpoint_.hasSentBytes(Lane::input) ||
         (endpoint_.hasReceivedBytes(Lane::output) && !terms_.terminal && !outputsAreMerged());
}

bool Attachment::used() const {
  return endpoint_.hasSentBytes(Lane::input) || endpoint_.hasReceivedBytes(Lane::output) ||
         endpoint_.hasReceivedBytes(Lane::error);
}

void Attachment::end(const std::string& problem) {
  link_.reset();
  endpoint_.detach();
  retry_.cancel();
  lineTimer_.cancel();
  output_.write(Lane::output, lines_[0].finish());
  output_.write(Lane::error, lines_[1].finish());
  onEnd_(problem.empty() ? status_ : std::nullopt, problem);
}

}  // namespace gangway
