// A bug ends the negotiator before it commits, and nothing that a user or a node sends does.
#include "core/os/invariant.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cstdlib>
#include <set>

#include "core/text/strings.hpp"
#include "core/topology/topology.hpp"
#include "tests/negotiator/queue/model_pool.hpp"

namespace gangway {
namespace {

using simulation::Dice;

template <class Things>
auto oneOf(Dice& dice, const Things& things) {
  return things[dice.below(things.size())];
}

// An attribute that the negotiator reads, with a value that it may not expect.
AdText::value_type oddAttribute(Dice& dice) {
  static const auto names = split(
      "RequestCpus RequestMemory RequestDisk RequestGPUs Requestfpga Requirements Rank JobPrio MinHosts "
      "MaxHosts "
      "SlotsPerNode NodeCount AllNodes Exclusive AcctGroup AcctGroupUser ConcurrencyLimits Cmd Iwd In Out "
      "Err UserLog "
      "TransferInput TransferOutputRemaps ShouldTransferFiles WhenToTransferOutput FileSystemDomain "
      "ImageSize DiskUsage "
      "JobUmask DeferralTime DeferralWindow MaxRuntime AllowedJobDuration AllowedExecuteDuration "
      "JobMaxVacateTime "
      "KillSig JobSuccessExitCode OnExitHold OnExitHoldReason OnExitHoldSubCode OnExitRemove PeriodicHold "
      "PeriodicHoldReason PeriodicRelease PeriodicRemove PeriodicVacate RetryRequestMemory "
      "NumMemoryShortages "
      "DefaultRequestMemory JobMaterializeLimit JobMaterializeMaxIdle JobStatus VacateReason ReleaseReason "
      "UndeliveredOn LeftBehind ParallelShutdownPolicy",
      " ");
  constexpr std::array values{"true",
                              "false",
                              "0",
                              "-1",
                              "2",
                              "5",
                              "4294967296",
                              "9223372036854775807",
                              "-9223372036854775807",
                              "1e308",
                              R"(real("NaN"))",
                              "undefined",
                              "error",
                              R"("")",
                              R"("\377{}%s\n$$([")",
                              R"("YES")",
                              "{1, {}, \"a\"}",
                              "[a = a]",
                              "time()",
                              "ProcId",
                              "RequestMemory",
                              "TARGET.Cpus",
                              "random(3)"};
  return {oneOf(dice, names), oneOf(dice, values)};
}

Progress oddReport(Dice& dice, const Span& job) {
  constexpr std::array<std::int64_t, 5> figures{0, 1, -1, INT64_MAX, INT64_MIN};
  const auto time = [&] { return Duration(oneOf(dice, figures)); };
  const auto exit = [&] {
    const Exit made{dice.below(3), static_cast<Exit::Kind>(dice.below(6)),
                    static_cast<std::int32_t>(dice.below(300)) - 20};
    return dice.percent(50) ? std::optional(made) : std::nullopt;
  };
  const auto fault = [&] {
    const Fault made{oneOf(dice, std::array{HoldCode::none, HoldCode::outOfResources,
                                            HoldCode::outputTransfer, HoldCode{200}}),
                     static_cast<std::int32_t>(dice.below(30)), "\xFF"};
    return dice.percent(30) ? std::optional(made) : std::nullopt;
  };
  return {
      .attempt = {job.range.front(), job.state->attempt ? job.state->attempt->number : 1},
      .phase = static_cast<Progress::Phase>(dice.below(7)),
      .mpi = dice.percent(30),
      .leader = exit(),
      .firstFailure = exit(),
      .firstUnconnected = exit(),
      .fault = fault(),
      .interrupted = dice.percent(10),
      .usage = {time(), time(), MiB{oneOf(dice, figures)}},
      .frozen = dice.percent(10),
      .frozenTime = time(),
      .age = time(),
      .runTime = time(),
      .delivery = {static_cast<Disposal>(dice.below(5)), fault(), static_cast<Delivery::Cure>(dice.below(4))},
      .redelivery = dice.percent(70) ? 0 : dice.below(3)};
}

// With nodes that say anything, no promise holds but that the negotiator lives, so this has no witness.
class OddPool {
 public:
  explicit OddPool(std::uint64_t seed) : dice_(seed), queue_(PoolConfig{}, {}, now_) {
    handleBrokenInvariants([](const std::string& message) { throw std::logic_error(message); });
    queue_.join({.name = submitAgentName, .address = "login:1"}, LinkId{++lastLink_}, now_);
    for (const char* node : nodes) join(node);
  }

  void step() {
    try {
      act();
    } catch (const Error&) {
      // Ignored: a refusal is a proper answer.
    }
    queue_.checkInvariants(now_);
    now_ += dice_.between(0s, 3s);
    queue_.advance(now_);
    queue_.takeSilentLinks();
    for (const Transition& transition : queue_.takeEffects(now_).changes.transitions)
      kinds.insert(transition.kind);
    queue_.checkInvariants(now_);
  }

  std::set<Transition::Kind> kinds;

 private:
  static constexpr std::array nodes{"n1", "n2"};

  void join(const std::string& node, std::vector<Progress> attempts = {}) {
    static const std::string twoCores = pretendTopology("core:2 pu:1");
    queue_.join({node, NodeOffer{node, node, true, twoCores, false, {4096}, {4096}}, node, dice_.below(2),
                 std::move(attempts)},
                LinkId{++lastLink_}, now_);
  }

  void act() {
    const Caller user{"user"};
    const std::string node = oneOf(dice_, nodes);
    if (!queue_.nodeTable().at(node).link) join(node);
    queue_.renew(node, now_);
    std::vector<Span> spans;
    for (const auto& [id, entry] : queue_.jobs().clusters())
      std::ranges::copy(queue_.jobs().within(entry.all()), std::back_inserter(spans));
    const auto choice = dice_.below(20);
    if (spans.empty() || choice < 2) {
      AdText odd{oddAttribute(dice_), oddAttribute(dice_)};
      odd.emplace("UserLog", R"("log")");
      queue_.submit(dice_.percent(30) ? simulation::gangJob(2, odd) : simulation::singleJobs(2, odd), user,
                    "", now_);
      return;
    }
    const Span jobs = oneOf(dice_, spans);
    const Progress report = oddReport(dice_, jobs);
    const auto [name, value] = oddAttribute(dice_);
    if (choice < 5) {
      queue_.change(jobs,
                    JobChange(static_cast<JobChange::Verb>(dice_.percent(50) ? 2 : dice_.below(2)), user, ""),
                    now_);
    } else if (choice < 7) {
      queue_.change(jobs, JobChange(user, {{name, value}}), now_);
    } else if (choice == 7) {
      queue_.answer(node,
                    {.attempt = report.attempt,
                     .verb = static_cast<wire::JobRequest::Verb>(dice_.below(4)),
                     .name = name,
                     .text = value},
                    now_);
    } else if (choice == 8) {
      queue_.delivering(node, report.attempt, now_);
    } else if (choice == 9) {
      queue_.disconnect(node, now_);
      if (dice_.percent(50)) join(node, {report, report});
    } else {
      queue_.report(node, report, now_);
    }
  }

  Dice dice_;
  Time now_{1'700'000'000s};
  Queue queue_;
  std::uint64_t lastLink_ = 0;
};

TEST(Invariants, NoOddAttributeAndNoOddReportBreaksOne) {
  const char* more = std::getenv("GANGWAY_SEEDS");
  std::set<Transition::Kind> kinds;
  for (std::int64_t seed = 0; seed < parseInteger(more != nullptr ? more : "").value_or(150); ++seed) {
    OddPool pool(static_cast<std::uint64_t>(seed));
    for (int step = 0; step < 100; ++step)
      ASSERT_NO_THROW(pool.step()) << "seed " << seed << ", step " << step;
    kinds.merge(pool.kinds);
  }
  EXPECT_EQ(kinds.size(), static_cast<std::size_t>(Transition::Kind::redelivering) + 1);
}

TEST(InvariantsDeathTest, AChangeFromAStateThatTheJobHasLeftEndsTheProcess) {
  ModelPool pool(1);
  const Span stale = pool.job(pool.submit(1));
  pool.settle();
  handleBrokenInvariants(nullptr);
  EXPECT_DEATH(pool.queue().lifeCycle().hold(stale, {}, pool.now()),
               "a change begins from the state that its jobs are in");
}

}  // namespace
}  // namespace gangway
