#include "agents/transfer/outputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <set>

#include "agents/transfer/checkpoints.hpp"
#include "agents/transfer/consoles.hpp"
#include "agents/transfer/output_list.hpp"
#include "agents/transfer/paths.hpp"
#include "agents/transfer/sender.hpp"
#include "core/os/files.hpp"
#include "core/text/remedy.hpp"
#include "core/text/strings.hpp"

namespace gangway::transfer {
namespace {

std::string firstFew(const std::vector<std::string>& items) {
  constexpr std::ptrdiff_t most = 10;
  const std::string some =
      fmt::format("{}", fmt::join(items.begin(), items.begin() + std::min(std::ssize(items), most), ", "));
  return std::ssize(items) > most ? fmt::format("{} and {} more", some, std::ssize(items) - most) : some;
}

class OutputSession {
 public:
  OutputSession(TransferClient& client, const TransferPlan& plan, Disposal disposal)
      : client_(client), plan_(plan), disposal_(disposal) {}

  Delivery run() {
    guarded([this] {
      if (plan_.origin.redelivery > 0 && ::access(arrivedList().c_str(), F_OK) == 0) {
        for (std::string& path : zeroEnded(readFile(arrivedList()))) arrived_.insert(std::move(path));
      }
    });
    for (const Console& console : plan_.consoles) guarded([&] { addConsole(console); });
    if (disposal_ == Disposal::checkpoint) {
      guarded([this] { send(false); });
      guarded([this] { saveCheckpoint(client_, plan_); });
      // It is never tried again, since a release starts the job from the checkpoint before.
      std::ranges::move(std::exchange(obstacles_, {}), std::back_inserter(flaws_));
      return account();
    }
    if (disposal_ == Disposal::keep) guarded([this] { send(false); });
    if (!plan_.inPlace && disposal_ != Disposal::streamsOnly) {
      for (const SlotPlan& slot : plan_.slots) guarded([&] { addFiles(slot); });
    }
    guarded([this] { send(disposal_ == Disposal::keep); });
    return account();
  }

 private:
  struct File {
    std::string path;
    // The scratch directory may be gone by the time that anyone reads an error.
    std::string shown;
    Entry entry;
  };

  // The paths on the node of the files that have arrived, where others have not. A user who has made room by
  // moving those away is not to get them again.
  std::string arrivedList() const { return below(plan_.directory, "arrived"); }

  template <class Step>
  void guarded(const Step& step) {
    try {
      step();
    } catch (const Error& failure) {
      obstacles_.push_back(transferFault(HoldCode::outputTransfer, failure));
    }
  }

  void addConsole(const Console& console) {
    if (arrived_.contains(console.local) || (console.grows() && finishConsole(client_, plan_, console)))
      return;
    if (sizeOf(console) >= 0)
      files_.push_back({console.local, console.destination, {console.rank, console.destination}});
  }

  void addFiles(const SlotPlan& slot) {
    const bool keep = disposal_ == Disposal::keep;
    OutputList list = listOutputs(plan_, slot, keep);
    for (auto& [path, entry] : list.outputs) {
      if (keep) entry.name = below(std::to_string(slot.rank), entry.name);
      std::string full = below(slot.scratch, path);
      if (!arrived_.contains(full)) files_.push_back({std::move(full), path, std::move(entry)});
    }
    // The deleted files' names must fit one message.
    constexpr std::size_t mostDeleted = 5000;
    for (const std::string& path : list.deleted) leftBehind_.insert("the deletion of " + path);
    list.deleted.resize(std::min(list.deleted.size(), mostDeleted));
    if (!list.deleted.empty()) deleted_[slot.rank] = std::move(list.deleted);
    for (std::string& path : list.leftBehind) leftBehind_.insert(std::move(path));
    for (const FileError& problem : list.problems)
      flaws_.push_back(transferFault(HoldCode::outputTransfer, problem));
  }

  void send(bool keep) {
    const std::vector<File> files = std::exchange(files_, {});
    if (files.empty() && deleted_.empty()) return;
    std::vector<FileError> unsent;
    // By the number of its entry; null for one that was dropped.
    std::vector<const File*> sent;
    Receipt receipt;
    client_.call([&](const Link& link) {
      unsent.clear();
      sent.clear();
      link.queue(Deliver{plan_.origin, keep, disposal_ == Disposal::deliver, deleted_});
      Sender consoles(link, std::nullopt);
      Sender others(link, plan_.outputByteLimit);
      for (const File& file : files) {
        try {
          (file.entry.name.starts_with('/') ? consoles : others).send(file.path, file.entry, file.shown);
          sent.push_back(&file);
        } catch (const FileError& failure) {
          unsent.push_back(failure);
          sent.resize(consoles.entries() + others.entries());
        }
        if (std::ssize(sent) == maxSessionEntries && &file != &files.back()) {
          unsent.emplace_back(
              fmt::format("there are more than {} files; release the job for the rest", maxSessionEntries),
              EFBIG);
          break;
        }
      }
      link.send(End{});
      receipt = link.receiveOnly<Receipt>();
    });

    for (const FileError& failure : unsent)
      (failure.errorNumber == EACCES ? flaws_ : obstacles_)
          .push_back(transferFault(HoldCode::outputTransfer, failure));
    for (const std::uint32_t number : receipt.failed) {
      if (number < sent.size()) sent[number] = nullptr;
      obstacles_.push_back(
          transferFault(HoldCode::outputTransfer, FileError(receipt.problem, receipt.errorNumber)));
    }
    for (const File* file : sent) {
      if (file != nullptr) arrived_.insert(file->path);
    }
    std::ranges::move(receipt.renamed, std::back_inserter(renamed_));
  }

  Delivery account() {
    Delivery delivery{.disposal = disposal_,
                      .leftBehind = firstFew({leftBehind_.begin(), leftBehind_.end()}),
                      .renamed = firstFew(renamed_)};
    if (obstacles_.empty() && flaws_.empty()) return delivery;
    delivery.cure = obstacles_.empty() ? Delivery::Cure::rerun : Delivery::Cure::release;
    delivery.fault = (obstacles_.empty() ? flaws_ : obstacles_).front();
    if (const auto others = std::ssize(obstacles_) + std::ssize(flaws_) - 1; others > 0)
      delivery.fault->reason += fmt::format(" ({} failed too)", counted(others, "other output"));
    std::string list;
    for (const std::string& path : arrived_) list += path + '\0';
    // Without it, all are sent again.
    guarded([&] { replaceFile(arrivedList(), list); });
    return delivery;
  }

  TransferClient& client_;
  const TransferPlan& plan_;
  Disposal disposal_;
  // To be sent.
  std::vector<File> files_;
  std::set<std::string> arrived_;
  std::set<std::string> leftBehind_;
  std::map<std::uint32_t, std::vector<std::string>> deleted_;
  std::vector<std::string> renamed_;
  // What another try may get past, and what is wrong with the outputs themselves.
  std::vector<Fault> obstacles_;
  std::vector<Fault> flaws_;
};

}  // namespace

Fault transferFault(HoldCode code, const std::exception& failure) {
  const auto* fileError = dynamic_cast<const FileError*>(&failure);
  const std::string_view cause = failure.what();
  const bool input = code == HoldCode::inputTransfer;
  const char* remedy = partsOfMessage(cause).remedy.empty() ? "; put that right, and release the job" : "";
  return {code, fileError != nullptr ? fileError->errorNumber : 0,
          fmt::format("the transfer of {} files failed: {}{}", input ? "input" : "output", cause, remedy)};
}

Delivery deliverOutputs(TransferClient& client, const TransferPlan& plan, Disposal disposal) {
  if (disposal == Disposal::discard) return {disposal};
  return OutputSession(client, plan, disposal).run();
}

}  // namespace gangway::transfer
