#include "mpi/spawn/ranks.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <future>
#include <thread>
#include <utility>

#include "core/os/files.hpp"
#include "core/process/start_fault.hpp"
#include "mpi/spawn/rank_start.hpp"

namespace gangway::mpi {

namespace {

Descriptor duplicateOf(int fd) {
  return Descriptor(::fcntl(fd, F_DUPFD_CLOEXEC, 0));
}

// On a thread, since a client takes no more than a pipe holds until the loop runs again.
void showMap(const Descriptor& error, std::string map) {
  std::packaged_task<bool()> write([file = duplicateOf(error.get()), text = std::move(map)]() mutable {
    return writeAll(Descriptor(std::move(file)).get(), text);
  });
  const std::future<bool> written = write.get_future();
  std::thread(std::move(write)).detach();
  written.wait_for(std::chrono::milliseconds(200));
}

}  // namespace

void Ranks::attach(const StandardStreams* client) {
  client_ = client;
  // Another node writes here only what it could not get to the first.
  const auto nowhere = [] { return Descriptor(openOutput("/dev/null")); };
  output_.adopt(stream::outputPath, client != nullptr ? duplicateOf(client->output()) : nowhere());
  output_.adopt(stream::errorPath, client != nullptr ? duplicateOf(client->error()) : nowhere());
}

std::optional<Fault> Ranks::prepare() {
  for (const RankPlan& rank : plan_.ranks) {
    if (auto fault = prepare(rank)) return fault;
  }
  return std::nullopt;
}

std::optional<Fault> Ranks::prepare(const RankPlan& rank) {
  const ProcessPlan& process = rank.process;
  const auto fault = [](StartStep step, const std::string& path) { return startFault(step, errno, path); };
  if (::access(process.directory.c_str(), X_OK) != 0) return fault(StartStep::directory, process.directory);
  if (!process.container && (!plan_.batch || rank.rank == 0) &&
      ::access(process.executable.c_str(), X_OK) != 0)
    return fault(StartStep::program, process.executable);
  Streams& streams = streams_[rank.rank];
  const bool readsClient = client_ != nullptr && process.input == stream::inputPath;
  streams.input = readsClient ? duplicateOf(client_->input()) : Descriptor(openInput(process.input.c_str()));
  if (!streams.input) return fault(StartStep::input, process.input);
  if (readsClient && client_->isTerminal()) {
    streams.isTerminal = true;
    streams.output = duplicateOf(client_->output());
    streams.error = duplicateOf(client_->error());
    return std::nullopt;
  }
  if (process.keepOutput) output_.keep(process.output);
  if (process.keepError) output_.keep(process.error);
  const bool likeMpirun = !plan_.standsForSingleJob && !plan_.batch && process.output != "/dev/null";
  streams.output = openFor(rank, process.output, rank.sharesOutput,
                           likeMpirun ? Output::Conduit::terminal : Output::Conduit::pipe);
  if (!streams.output) return fault(StartStep::output, process.output);
  // One conduit keeps the order of what the rank prints to both.
  streams.error = process.error == process.output
                      ? duplicateOf(streams.output.get())
                      : openFor(rank, process.error, rank.sharesError, Output::Conduit::pipe);
  if (!streams.error) return fault(StartStep::output, process.error);
  return std::nullopt;
}

Descriptor Ranks::openFor(const RankPlan& rank, const std::string& path, bool shared,
                          Output::Conduit conduit) {
  if (plan_.labelOutput) return output_.relayed(path, LineCutter(fmt::format("{}: ", rank.rank)), conduit);
  const bool hasPipeToItself = client_ != nullptr && plan_.nodeOfRank.size() == 1;
  if ((!shared || hasPipeToItself) && conduit == Output::Conduit::pipe) return output_.direct(path);
  // A lone rank's is relayed too, so that "> /dev/stderr" empties the file at no size of the gang.
  const bool cut = shared && plan_.nodeOfRank.size() > 1;
  return output_.relayed(path, cut ? std::optional(LineCutter("")) : std::nullopt, conduit);
}

void Ranks::start(const Machine& machine, const PmiServer* pmi, const std::string& map) {
  for (const RankPlan& rank : plan_.ranks) {
    const Streams streams = std::move(streams_.at(rank.rank));
    if (plan_.batch && rank.rank != 0) continue;
    if (rank.rank == 0 && !map.empty()) showMap(streams.error, map);
    Handover handover{streams.input.get(), streams.output.get(), streams.error.get()};
    handover.terminal = streams.isTerminal;
    alive_[startRank(starter_, plan_, rank, machine, pmi, handover)] = rank.rank;
  }
}

std::vector<RankProcess> Ranks::processes() const {
  std::vector<RankProcess> all;
  all.reserve(alive_.size());
  for (const auto& [process, rank] : alive_) all.push_back({.rank = rank, .pid = process});
  return all;
}

pid_t Ranks::processOf(std::uint32_t rank) const {
  for (const auto& [process, itsRank] : alive_) {
    if (itsRank == rank) return process;
  }
  return 0;
}

std::optional<std::uint32_t> Ranks::reaped(pid_t child) {
  const auto entry = alive_.extract(child);
  if (entry.empty()) return std::nullopt;
  return entry.mapped();
}

}  // namespace gangway::mpi
