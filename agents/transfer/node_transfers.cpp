#include "agents/transfer/node_transfers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "agents/transfer/inputs.hpp"
#include "agents/transfer/outputs.hpp"
#include "core/os/log.hpp"

namespace gangway::transfer {
namespace {

using agent::Sandbox;
using Done = agent::Staging::Done;

Fault faultOf(HoldCode code, const std::exception& failure) {
  const auto* fileError = dynamic_cast<const FileError*>(&failure);
  const std::string_view cause = failure.what();
  const bool input = code == HoldCode::inputTransfer;
  const char* remedy =
      cause.find("; ") != std::string_view::npos ? "" : "; put that right, and release the job";
  return {code, fileError != nullptr ? fileError->errorNumber : 0,
          fmt::format("the transfer of {} files failed: {}{}", input ? "input" : "output", cause, remedy)};
}

}  // namespace

struct NodeTransfers::Task {
  Task(AttemptId id, std::string server) : attempt(id), caller(std::move(server)) {}

  AttemptId attempt;
  Caller caller;
  std::thread thread;
};

NodeTransfers::NodeTransfers(Loop& loop, std::string server) : loop_(loop), server_(std::move(server)) {}

NodeTransfers::~NodeTransfers() {
  for (const auto& task : tasks_) task->caller.cancel();
  for (const auto& task : tasks_) task->thread.join();
}

void NodeTransfers::start(AttemptId attempt, HoldCode code, Work work, const Done& then) {
  const auto task = std::make_shared<Task>(attempt, server_);
  const auto end = [this, weak = std::weak_ptr(task), then](const std::optional<Fault>& fault) {
    const std::shared_ptr<Task> ended = weak.lock();
    if (!ended) return;
    ended->thread.join();
    tasks_.remove(ended);
    then(fault);
  };
  try {
    task->thread = std::thread([&loop = loop_, &caller = task->caller, code, work = std::move(work), end] {
      std::optional<Fault> fault;
      try {
        work(caller);
      } catch (const Cancelled&) {
        // Ignored: whoever cancels knows why.
      } catch (const std::exception& failure) {
        fault = faultOf(code, failure);
      }
      loop.post([end, fault] { end(fault); });
    });
  } catch (const std::system_error& failure) {
    return then(faultOf(code, failure));
  }
  tasks_.push_back(task);
}

void NodeTransfers::cancel(AttemptId attempt) {
  for (const auto& task : tasks_) {
    if (task->attempt == attempt) task->caller.cancel();
  }
}

void NodeTransfers::stageIn(const std::shared_ptr<Sandbox>& sandbox, const Done& done) {
  const auto plan = std::make_shared<Plan>();
  const auto work = [sandbox, plan](Caller& caller) {
    Plan planned = planTransfer(*sandbox);
    fetchInputs(caller, planned);
    *plan = std::move(planned);
  };
  start(sandbox->order->attempt, HoldCode::inputTransfer, work,
        [sandbox, plan, done](std::optional<Fault> fault) {
          // There are none after a fault or a cancellation.
          for (std::size_t index = 0; index < plan->slots.size(); ++index)
            sandbox->slots[index].command = plan->slots[index].command;
          done(std::move(fault));
        });
}

void NodeTransfers::stream(const Sandbox& planned) {
  const bool anyStreamed = std::ranges::any_of(planned.slots, [](const agent::SlotSetup& setup) {
    return setup.job->get("StreamOut").isTrue() || setup.job->get("StreamErr").isTrue();
  });
  if (!anyStreamed) return;
  const AttemptId attempt = planned.order->attempt;
  start(
      attempt, HoldCode::outputTransfer,
      [planned](Caller& caller) { streamConsoles(caller, planTransfer(planned)); },
      [attempt](const std::optional<Fault>& fault) {
        // The delivery at its end tries again, and holds the job if that fails too.
        if (fault) logWarning("{} streams no more: {}", attempt.text(), fault->reason);
      });
}

agent::Staging NodeTransfers::staging() {
  return {.wanted = usesTransfer,
          .in = [this](const std::shared_ptr<Sandbox>& sandbox, const Done& done) { stageIn(sandbox, done); },
          .abandon = [this](AttemptId attempt) { cancel(attempt); },
          .running = [this](const std::shared_ptr<Sandbox>& sandbox) { stream(*sandbox); },
          .out =
              [this](const std::shared_ptr<Sandbox>& sandbox, const Progress& progress, bool stopped,
                     const Done& done) {
                cancel(progress.attempt);
                const auto work = [sandbox, progress, stopped](Caller& caller) {
                  deliverOutputs(caller, planTransfer(*sandbox), progress, stopped);
                };
                start(progress.attempt, HoldCode::outputTransfer, work, done);
              }};
}

}  // namespace gangway::transfer
