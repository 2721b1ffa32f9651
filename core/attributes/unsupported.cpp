#include "core/attributes/unsupported.hpp"

#include <string>
#include <unordered_map>
#include <utility>

#include "core/classad/characters.hpp"
#include "core/text/strings.hpp"

namespace gangway::attr {
namespace {

constexpr Unsupported unsupportedRows[] = {
    {false,
     "BlockReads BlockReadKbytes BlockWrites BlockWriteKbytes RecentBlock* IOWait NumPids "
     "ProportionalSetSizeKb ScratchDirFileCount StdoutMtime StderrMtime",
     "it is not measured; use MemoryUsage, DiskUsage or CpusUsage"},
    {false,
     "ActivationDuration ActivationExecutionDuration ActivationSetupDuration ActivationTeardownDuration "
     "BytesRecvd BytesSent CumulativeTransferTime JobCurrentStartTransfer* JobCurrentFinishTransfer* "
     "NumInputTransferStarts NumOutputTransferStarts TransferInQueued TransferInStarted TransferInFinished "
     "TransferOutQueued TransferOutStarted TransferOutFinished TransferQueued TransferringInput "
     "TransferringOutput TransferInputStats TransferOutputStats TransferInputFileCounts",
     "transfers are not recorded one by one; use JobCurrentStartExecutingDate, RunSeconds or LaunchSeconds"},
    {false,
     "JobCurrentReconnectAttempt JobDisconnectedDate JobLeaseDuration NumJobReconnects "
     "TotalJobReconnectAttempts",
     "leases belong to nodes, not to jobs; use FrozenSeconds or NumVacates"},
    {false,
     "NumHoldsByReason NumVacatesByReason NumVacatesByReasonPreExecution NumVacatesPreExecution "
     "VacateReasonCode VacateReasonSubCode",
     "causes are not counted apart; use NumHolds, LastHoldReasonCode, NumVacates or VacateReason"},
    {false,
     "FirstJobMatchDate LastRejMatchReason LastRejMatchTime JobMaterializePaused SubmitterGroup "
     "SubmitterNegotiatingGroup SubmitterAutoregroup",
     "there is no negotiation cycle; use JobStartDate or AcctGroup"},
    {false, "Args Env Environment OSHomeDir OsUser JobSubmitFile JobSubmitMethod MachineAttr*",
     "it is not kept in the ad; use Arguments, Owner or LastRemoteHost, or set an attribute of your own"},
    {false, "ServerTime", "use time()"},
    {false, "CondorVersion CondorPlatform SubmitVersion", "the pool is not HTCondor; remove the clause"},
    {true, "KFlops Mips", "nodes run no benchmark; use CpuModelName or Microarch"},
    {true,
     "LoadAvg TotalLoadAvg CondorLoadAvg TotalCondorLoadAvg KeyboardIdle ConsoleIdle VirtualMemory "
     "MonitorSelf* DeviceGPUsAverageUsage DeviceGPUsMemoryPeakUsage",
     "nodes report no load, since each job has its own cores and memory; request what the job needs"},
    {true, "CUDAClockMhz CUDAComputeUnits CUDACoresPerCU CUDAECCEnabled CUDARuntimeVersion CUDANvidiaDriver",
     "GPUs are not asked for it; use gpus_minimum_capability or gpus_minimum_memory"},
    {true, "ClockDay ClockMin MyCurrentTime LastHeardFrom",
     "nodes publish no clock; use time() or formatTime()"},
    {true, "SingularityUserNamespaces HasSshd HasUserNamespaces HasRotationalScratch CgroupEnforced",
     "nodes do not look for it; remove the clause"},
    {true, "CondorVersion MyAddress StartdIpAddr MachineMaxVacateTime",
     "a node's ad does not describe its daemon; use Machine"},
    {true,
     "EnteredCurrentActivity EnteredCurrentState TotalTimeBackfill* TotalTimeClaimed* TotalTimeMatchedIdle "
     "TotalTimeOwnerIdle TotalTimePreempting* TotalTimeUnclaimed* JobBusyTime* JobDurationAvg "
     "JobDurationCount JobDurationMax JobDurationMin JobStarts JobPreemptions JobRankPreemptions "
     "JobUserPrioPreemptions RecentJob* AvgTransferInputMB AvgTransferOutputMB TotalTransferInputMB "
     "TotalTransferOutputMB ExpectedMachine* TotalMachineDraining* LastDrainStartTime LastDrainStopTime "
     "DrainingRequestId AcceptedWhileDraining",
     "a node's ad has no history; use State, NumJobs or DrainStart"},
    {true,
     "ChildAccountingGroup ChildActivity ChildCpus ChildCurrentRank ChildEnteredCurrentState ChildMemory "
     "ChildName ChildRemoteOwner ChildRemoteUser ChildRetirementTimeRemaining ChildState ClientMachine "
     "CurrentRank JobStart RemoteOwner RemoteUser RemoteGroup RemoteNegotiatingGroup RemoteAutoregroup "
     "RemoteProject RemoteScheddName Preempting* RetirementTimeRemaining TotalClaimRunTime "
     "TotalClaimSuspendTime TotalJobRunTime TotalJobSuspendTime",
     "a node has one ad, which says nothing of its jobs; use exclusive = true to be alone on it"},
};

// By names in lower case.
struct UnsupportedIndex {
  UnsupportedIndex() {
    for (const Unsupported& row : unsupportedRows) {
      for (const std::string& name : split(lowerCase(row.names), " ")) {
        if (name.ends_with('*')) {
          prefixes.emplace_back(name.substr(0, name.size() - 1), &row);
        } else {
          whole.emplace(name, &row);
        }
      }
    }
  }

  std::unordered_multimap<std::string, const Unsupported*> whole;
  std::vector<std::pair<std::string, const Unsupported*>> prefixes;
};

// A name may be both a job's and a node's.
std::vector<const Unsupported*> kindsOf(std::string_view name) {
  static const UnsupportedIndex index;
  const std::string lower = lowerCase(name);
  std::vector<const Unsupported*> kinds;
  for (auto [at, end] = index.whole.equal_range(lower); at != end; ++at) kinds.push_back(at->second);
  for (const auto& [prefix, row] : index.prefixes) {
    if (lower.starts_with(prefix)) kinds.push_back(row);
  }
  return kinds;
}

}  // namespace

std::span<const Unsupported> unsupportedAttributes() {
  return unsupportedRows;
}

std::vector<UnsupportedRead> unsupportedReadsOf(const classad::Expr& expr) {
  std::vector<UnsupportedRead> reads;
  if (expr.literal() != nullptr) return reads;
  for (const classad::Reference& reference : expr.references()) {
    for (const Unsupported* kind : kindsOf(reference.name)) {
      if (reference.scope != (kind->ofNode ? classad::Scope::my : classad::Scope::target))
        reads.push_back({reference, kind});
    }
  }
  return reads;
}

std::vector<std::string_view> unsupportedWordsIn(std::string_view text) {
  std::vector<std::string_view> words;
  std::size_t at = 0;
  while (at < text.size()) {
    const std::size_t first = at++;
    if (text[first] == '"') {
      while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2U : 1U;
      ++at;
    } else if (classad::isNameCharacter(text[first]) && !classad::isDigit(text[first])) {
      while (at < text.size() && classad::isNameCharacter(text[at])) ++at;
      const std::string_view word = text.substr(first, at - first);
      if (!kindsOf(word).empty()) words.push_back(word);
    }
  }
  return words;
}

}  // namespace gangway::attr
