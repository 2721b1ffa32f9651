// The agent's side of the protocol: what a node does about each attempt that it is given. It is deterministic
// and does no I/O: events go in, and the effects to carry out, in order, come out of takeEffects().
//
//   Start -> Prepare -> prepared() -> Launch -> the keeper's last Record -> Exited
//         -> Dispose -> Finish -> finished() -> Forget
//
// An attempt is reported as exited when no process is left, and as ended only after finished(), so its output
// is in place by then. One that ran in place does not wait for Dispose, and a redelivery begins there.
//
// When the lease runs out, the keeper freezes what has been launched, and what is being prepared is not
// launched. Each is reported as frozen, and stays so under the next lease until the negotiator's Thaw or
// Stop.
//
// An example: attempt 12.0.1, a single job whose files are transferred, and which exits with status 3.
//
//   event                             effects                          Step afterwards
//   start(), from the negotiator      Prepare                          preparing
//   prepared(): the inputs are here   Launch                           launched
//   update(): the process runs        a Progress that says running     launched
//   update(): no process is left      Exited; a Progress with the 3    exited
//   dispose(deliver): the verdict     Finish                           finishing
//   finished(): the outputs are home  a Progress that says ended       done
//   forget(): the end is stored       keeper::Forget                   the attempt is gone
//
// If the agent is killed between any two rows after the Launch, the keeper still has the attempt's Record.
// The next agent learns it through adopt(), and reports the Progress again in its Hello; the negotiator then
// repeats whichever order is due. Each step may be repeated without harm.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <variant>
#include <vector>

#include "agents/keeper/messages.hpp"
#include "core/wire/messages.hpp"

namespace gangway::agent {

using StartOrder = std::shared_ptr<const wire::Start>;

// Make the sandbox and bring its input, then call prepared().
struct Prepare {
  StartOrder order;
};

// Cut the preparation or the delivery short, if it can be. prepared() or finished() is still due.
struct Abandon {
  AttemptId attempt;
};

// Hand the prepared attempt to the keeper, with its order as the note.
struct Launch {
  AttemptId attempt;
  // As in Progress.
  Duration age{};
  Duration frozenTime{};
  Countdown countdown;
};

// No process is left. Note how it ended, so that its outputs outlast this agent and its keeper.
struct Exited {
  StartOrder order;
  Progress progress;
};

// Deal with the outputs, remove the sandbox unless some are left in it, then call finished().
struct Finish {
  StartOrder order;
  Progress progress;
  bool launched = false;
  // Absent if the node shuts down without a verdict, and is to keep the outputs.
  std::optional<Disposal> disposal;
};

// Delete what the attempt has left undelivered, if anything.
struct Discard {
  AttemptId attempt;
};

// The first two are for the negotiator, and are dropped while that is away: the next Hello has each Progress.
using Effect = std::variant<Progress, wire::AuditAnswer, keeper::KeeperOrder, Prepare, Abandon, Launch,
                            Exited, Finish, Discard>;

class Attempts {
 public:
  // `clock` gives the node's timeSinceBoot().
  explicit Attempts(std::function<Duration()> clock) : clock_(std::move(clock)) {}

  // From the negotiator.
  void start(wire::Start order);
  void go(AttemptId id);
  void thaw(AttemptId id);
  void stop(const wire::Stop& order);
  void recount(const wire::Recount& order);
  void dispose(AttemptId id, Disposal disposal);
  void forget(AttemptId id);
  void count(std::uint64_t auditQuery);
  // Jobs may run until then.
  void leased(Duration until);
  // Comes before each request for a lease of that length, which says only that the agent is alive. So the
  // negotiator is first told of the orders that have had no answer yet, and whether the keeper is silent.
  void heartbeat(Duration lease);
  // The node is shutting down: interrupts what it has, and all that it is given later.
  void leave(Duration grace);
  // The node can wait no longer: the outputs that have not gone stay on the node.
  void postponeDeliveries();

  // From the keeper. What it does not list on its return is lost, and is reported as interrupted.
  void keeperAway();
  void adopt(const keeper::Inventory& inventory);
  void update(const keeper::Record& record);
  void counted(const keeper::AuditAnswer& answer);

  // The end of an attempt whose outputs are on the node's disk. It counts only if the keeper knows nothing.
  void recover(const Progress& end);
  // Notes the use of the attempt's processes as they are now. Reported when it has grown by a tenth, or at
  // all in a minute.
  void measured(AttemptId id, const Usage& usage);

  // Ends the attempt at once, for a fault that the node has found with it.
  void fail(AttemptId id, const Fault& fault);

  // Replaces the order of a gang that is being prepared by one with its nodes.
  void completed(StartOrder order);
  void prepared(AttemptId id, std::optional<Fault> fault);
  void finished(AttemptId id, Delivery delivery);

  std::vector<Effect> takeEffects() { return std::exchange(effects_, {}); }

  // For Hello.
  std::vector<Progress> all() const;
  // The order of an attempt that the keeper runs now; else null.
  const wire::Start* running(AttemptId id) const;
  // In whatever step; null if it is not known.
  const wire::Start* orderOf(AttemptId id) const;
  bool empty() const { return attempts_.empty(); }
  bool allEnded() const;

 private:
  enum class Step : std::uint8_t { preparing, launched, exited, finishing, done };

  struct Attempt {
    StartOrder order;
    Step step = Step::preparing;
    Progress progress;
    bool stopped = false;
    // The most that was measured.
    Usage used;
    // Up to when the times in `progress` are counted.
    Duration countedAt{};
    // The attempt was prepared while frozen, and waits for its thaw.
    bool ready = false;
    // When `used` was last reported.
    Duration toldAt{};
    // That of its order, or of a later Recount.
    Countdown countdown;
    // Whether a heartbeat has reported that it is being prepared.
    bool announced = false;
  };

  void setKeeperSilent(bool silent);
  Attempt* find(AttemptId id, Step step);
  void halt(Attempt& attempt, Duration grace, bool interrupted, const wire::Stop& order = {});
  void exited(Attempt& attempt);
  void finish(Attempt& attempt, std::optional<Disposal> disposal);
  void report(Attempt& attempt, const Progress& progress);
  void launch(Attempt& attempt);
  // The attempt's progress with the times counted up to `now`.
  Progress progressAt(const Attempt& attempt, Duration now) const;
  void countTime(Attempt& attempt);
  bool lapsed(Duration now) const { return leaseEnd_ && *leaseEnd_ <= now; }

  std::function<Duration()> clock_;
  std::map<AttemptId, Attempt> attempts_;
  std::vector<Effect> effects_;
  // For each audit query that the keeper has yet to answer, what it had been given by then.
  std::map<std::uint64_t, std::set<AttemptId>> auditQueries_;
  // Absent until this agent's first lease; the keeper knows the one before.
  std::optional<Duration> leaseEnd_;
  // Since when the keeper has owed an answer to a heartbeat.
  std::optional<Duration> keeperAskedAt_;
  bool keeperSilent_ = false;
  bool keeperPresent_ = false;
  bool leaving_ = false;
};

}  // namespace gangway::agent
