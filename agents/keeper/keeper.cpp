#include "agents/keeper/keeper.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/timerfd.h>

#include <cerrno>
#include <csignal>

#include "agents/keeper/greeting.hpp"
#include "agents/keeper/watchdog.hpp"
#include "core/os/files.hpp"
#include "core/os/pid_lock.hpp"
#include "core/os/system.hpp"
#include "core/text/error.hpp"
#include "core/text/overloaded.hpp"
#include "core/transport/channel.hpp"
#include "core/transport/socket.hpp"

namespace gangway::keeper {
namespace {

constexpr Duration frozenCheckPause = std::chrono::seconds(1);

Descriptor signalDescriptor() {
  sigset_t wanted;
  ::sigemptyset(&wanted);
  for (const int number : {SIGCHLD, SIGTERM, SIGUSR1}) ::sigaddset(&wanted, number);
  ::sigprocmask(SIG_SETMASK, &wanted, nullptr);
  return Descriptor(::signalfd(-1, &wanted, SFD_NONBLOCK | SFD_CLOEXEC));
}

}  // namespace

Keeper::Keeper(const Home& home, const Setup& setup, Descriptor agent)
    : lock_(takePidLock(home.keeperLock(setup.name))),
      socketPath_(socketPath(home.agentDirectory(setup.name))),
      listener_(listenAt(socketPath_)),
      signals_(signalDescriptor()),
      alarm_(::timerfd_create(CLOCK_BOOTTIME, TFD_NONBLOCK | TFD_CLOEXEC)),
      incarnation_(setup.incarnation != 0 ? setup.incarnation : randomNumber()),
      build_(buildOf("/proc/self/exe", setup.cgroups)),
      cgroups_(setup.cgroups ? isolation::Cgroups(setup.name, cgroupRecord(home.agentDirectory(setup.name)))
                             : isolation::Cgroups()),
      jobs_(cgroups_, setup.survivors, [this](const Report& report) {
        if (!std::holds_alternative<Relay>(report) || !agent_.congested()) agent_.send(encodeReport(report));
      }) {
  if (!signals_ || !alarm_ || ::prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) {
    throw systemError("cannot set up the keeper");
  }
  try {
    replaceFile(home.agentDirectory(setup.name) + "/keeper.link",
                fmt::format("{} {}.{}\n", ::getpid(), linkVersion, mpi::linkVersion));
  } catch (const Error&) {
    // Ignored: without it, a package only refuses to upgrade this node while it has jobs.
  }
  attach(std::move(agent));
}

void Keeper::run() {
  enum Fixed : std::size_t { signals, alarm, listener, agent, count };
  std::vector<pollfd> interests;
  while (!needless()) {
    agent_.flush();
    interests = {
        {signals_.get(), POLLIN}, {alarm_.get(), POLLIN}, {listener_.get(), POLLIN}, agent_.interest()};
    jobs_.prepareToPoll(interests);
    setAlarm();
    if (::poll(interests.data(), interests.size(), -1) < 0) continue;

    // Exits come first, so that one that came before an order to stop counts.
    if (interests[signals].revents != 0) takeSignals();
    for (std::size_t index = count; index < interests.size(); ++index) {
      if (interests[index].revents != 0) jobs_.receiveFrom(interests[index].fd);
    }
    const auto takeOrders = [this] {
      return agent_.receive([this](std::string_view frame) { obey(decodeOrder(frame)); });
    };
    if (interests[agent].revents != 0) takeOrders();
    if (interests[alarm].revents != 0) checkClock();
    if (interests[listener].revents == 0) continue;
    // The inventory must hold all that the last agent ordered before it died.
    while (takeOrders()) continue;
    if (Descriptor next{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) attach(std::move(next));
  }
  agent_.flush();
}

void Keeper::attach(Descriptor agent) {
  agent_ = Link(std::move(agent), maxFrameBytes);
  jobs_.restoreLimits();
  const Inventory inventory{incarnation_, jobs_.records(), cgroups_.ability(), jobs_.unkillable()};
  agent_.send(Greeting{.pid = ::getpid(), .attempts = inventory.records.size(), .build = build_}.encode());
  agent_.send(encodeReport(inventory));
}

void Keeper::obey(KeeperOrder order) {
  std::visit(Overloaded{
                 [this](const Lease& lease) { renew(lease.until); },
                 [this](const Thaw& thaw) {
                   if (leased()) jobs_.thaw(thaw.attempt);
                 },
                 [this](Launch& launch) {
                   if (!quitting_ && leased()) return jobs_.launch(std::move(launch));
                   const Progress refused{
                       .attempt = launch.attempt, .phase = Progress::Phase::ended, .interrupted = true};
                   jobs_.settle({refused});
                   agent_.send(encodeReport(Record{.progress = refused, .stopped = true}));
                 },
                 [this](const Relay& relay) { jobs_.relay(relay); },
                 [this](const Enter& enter) { jobs_.enter(enter); },
                 [this](const Stop& stop) { jobs_.stop(stop); },
                 [this](const Recount& recount) { jobs_.recount(recount); },
                 [this](const Settle& settle) { jobs_.settle(settle); },
                 [this](const Forget& forget) { jobs_.forget(forget.attempt); },
                 [this](const ListLeaders&) { agent_.send(encodeReport(jobs_.measure())); },
                 [this](const AuditQuery& auditQuery) {
                   AuditAnswer counted{auditQuery.id};
                   for (const Record& record : jobs_.records()) {
                     if (record.progress.phase != Progress::Phase::ended)
                       counted.running.push_back(record.progress.attempt);
                   }
                   agent_.send(encodeReport(counted));
                 },
                 [this](const Quit&) {
                   quitting_ = true;
                   jobs_.interruptAll();
                 },
             },
             order);
}

void Keeper::takeSignals() {
  bool told = false;
  for (signalfd_siginfo signal; ::read(signals_.get(), &signal, sizeof signal) == sizeof signal;) {
    told = told || signal.ssi_signo != SIGCHLD;
  }
  jobs_.reap();
  if (told) obey(Quit{});
}

void Keeper::checkClock() {
  std::uint64_t expirations = 0;
  std::ignore = ::read(alarm_.get(), &expirations, sizeof expirations);
  alarmAt_.reset();
  jobs_.killOverdue();
  if (lease_ ? !leased() : nextFrozenCheck_ && *nextFrozenCheck_ <= timeSinceBoot()) freeze();
}

bool Keeper::leased() const {
  return lease_ > timeSinceBoot();
}

void Keeper::renew(Duration until) {
  const bool lapsed = !leased();
  // The alarm may not have been seen yet.
  if (lapsed && lease_) freeze();
  lease_ = until;
  nextFrozenCheck_.reset();
  if (lapsed && leased()) jobs_.reportFrozen();
}

void Keeper::freeze() {
  lease_.reset();
  abandoned() ? jobs_.interruptAll() : jobs_.freezeAll();
  nextFrozenCheck_ = jobs_.anyFrozen() ? std::optional(timeSinceBoot() + frozenCheckPause) : std::nullopt;
}

// Without its socket, as when the pool's home was deleted, no agent will ever come.
bool Keeper::abandoned() const {
  return !agent_.open() && ::access(socketPath_.c_str(), F_OK) != 0 && errno == ENOENT;
}

void Keeper::setAlarm() {
  publishLeaseEnd(lease_);
  std::optional<Duration> next = jobs_.nextDeadline();
  if (const auto own = lease_ ? lease_ : nextFrozenCheck_; own && (!next || own < next)) next = own;
  if (std::exchange(alarmAt_, next) == next) return;
  itimerspec setting{};
  if (next) setting.it_value = {next->count() / 1000, next->count() % 1000 * 1'000'000 + 1};
  ::timerfd_settime(alarm_.get(), TFD_TIMER_ABSTIME, &setting, nullptr);
}

bool Keeper::needless() const {
  if (jobs_.anyAlive()) return false;
  if (quitting_) return true;
  return !agent_.open() && !lease_ && (jobs_.empty() || abandoned());
}

}  // namespace gangway::keeper
