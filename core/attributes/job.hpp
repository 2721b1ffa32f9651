// The names of the attributes with which a user describes a job.
#pragma once

#include <array>

#include "core/attributes/name.hpp"

namespace gangway::attr {

// The program
inline constexpr Text cmd{"Cmd"};
inline constexpr Text arguments{"Arguments"};
inline constexpr Text iwd{"Iwd"};
inline constexpr Text remoteIwd{"RemoteIwd"};
inline constexpr Text in{"In"};
inline constexpr Text out{"Out"};
inline constexpr Text err{"Err"};
inline constexpr Flag dontAppend{"DontAppend"};
inline constexpr Flag appendOutput{"AppendOutput"};
inline constexpr Text userLog{"UserLog"};
inline constexpr Integer jobUniverse{"JobUniverse"};
inline constexpr Integer jobUmask{"JobUmask"};
inline constexpr Text parallelShutdownPolicy{"ParallelShutdownPolicy"};
inline constexpr Flag batchJob{"BatchJob"};
inline constexpr Integer arrayIndex{"ArrayIndex"};
inline constexpr Text rankMapping{"RankMapping"};
inline constexpr Integer stackSize{"StackSize"};
inline constexpr Integer coreSize{"CoreSize"};
inline constexpr Integer dataSizeLimit{"DataSizeLimit"};
inline constexpr Integer addressSpaceLimit{"AddressSpaceLimit"};
inline constexpr Integer fileSizeLimit{"FileSizeLimit"};
inline constexpr Integer cpuTimeLimit{"CpuTimeLimit"};
inline constexpr Integer openFilesLimit{"OpenFilesLimit"};
inline constexpr Flag wantIoProxy{"WantIOProxy"};
inline constexpr Text environment{"Environment"};

// Labels and accounts
inline constexpr Text jobBatchName{"JobBatchName"};
inline constexpr Text jobBatchId{"JobBatchId"};
inline constexpr Text jobDescription{"JobDescription"};
inline constexpr Text submitEventNotes{"SubmitEventNotes"};
inline constexpr Text dagNodeName{"DAGNodeName"};
inline constexpr Text acctGroup{"AcctGroup"};
inline constexpr Text acctGroupUser{"AcctGroupUser"};
inline constexpr Text accountingGroup{"AccountingGroup"};
inline constexpr Text batchQueue{"BatchQueue"};
inline constexpr Flag niceUser{"NiceUser"};
inline constexpr Integer jobPrio{"JobPrio"};
inline constexpr Text scaleRun{"ScaleRun"};
inline constexpr Text myType{"MyType"};

// What it needs
inline constexpr Integer requestCpus{"RequestCpus"};
inline constexpr Integer requestMemory{"RequestMemory"};
inline constexpr Flag defaultRequestMemory{"DefaultRequestMemory"};
inline constexpr Expression retryRequestMemory{"RetryRequestMemory"};
inline constexpr Integer requestDisk{"RequestDisk"};
inline constexpr Integer requestGpus{"RequestGPUs"};
inline constexpr Expression requireGpus{"RequireGPUs"};
inline constexpr Expression requirements{"Requirements"};
inline constexpr Text implicitRequirements{"ImplicitRequirements"};
inline constexpr Expression rank{"Rank"};
inline constexpr Flag exclusive{"Exclusive"};
inline constexpr Text concurrencyLimits{"ConcurrencyLimits"};
inline constexpr Integer minHosts{"MinHosts"};
inline constexpr Integer maxHosts{"MaxHosts"};
inline constexpr Flag allNodes{"AllNodes"};
inline constexpr Integer slotsPerNode{"SlotsPerNode"};
inline constexpr Integer nodeCount{"NodeCount"};
inline constexpr Integer cpusPerNode{"CpusPerNode"};
inline constexpr Integer memoryPerNode{"MemoryPerNode"};
inline constexpr Integer gpusPerNode{"GPUsPerNode"};
inline constexpr Flag wholeNodes{"WholeNodes"};
inline constexpr Integer executableSize{"ExecutableSize"};
inline constexpr Integer transferInputSizeMb{"TransferInputSizeMB"};

// Policy
inline constexpr Integer allowedExecuteDuration{"AllowedExecuteDuration"};
inline constexpr Integer allowedJobDuration{"AllowedJobDuration"};
inline constexpr Integer maxRuntime{"MaxRuntime"};
inline constexpr Integer deferralTime{"DeferralTime"};
inline constexpr Integer deferralWindow{"DeferralWindow"};
inline constexpr Integer jobMaterializeLimit{"JobMaterializeLimit"};
inline constexpr Integer jobMaterializeMaxIdle{"JobMaterializeMaxIdle"};
inline constexpr Integer jobMaxRetries{"JobMaxRetries"};
inline constexpr Integer jobSuccessExitCode{"JobSuccessExitCode"};
inline constexpr Expression onExitRemove{"OnExitRemove"};
inline constexpr Expression onExitHold{"OnExitHold"};
inline constexpr Text onExitHoldReason{"OnExitHoldReason"};
inline constexpr Integer onExitHoldSubCode{"OnExitHoldSubCode"};
inline constexpr Expression periodicHold{"PeriodicHold"};
inline constexpr Text periodicHoldReason{"PeriodicHoldReason"};
inline constexpr Integer periodicHoldSubCode{"PeriodicHoldSubCode"};
inline constexpr Expression periodicRelease{"PeriodicRelease"};
inline constexpr Expression periodicRemove{"PeriodicRemove"};
inline constexpr Expression periodicVacate{"PeriodicVacate"};
inline constexpr Text periodicVacateReason{"PeriodicVacateReason"};
inline constexpr Expression leaveJobInQueue{"LeaveJobInQueue"};
inline constexpr Expression killSig{"KillSig"};
inline constexpr Expression removeKillSig{"RemoveKillSig"};
inline constexpr Expression holdKillSig{"HoldKillSig"};
inline constexpr Integer jobMaxVacateTime{"JobMaxVacateTime"};
inline constexpr Integer killSigTimeout{"KillSigTimeout"};

// Files
inline constexpr Text shouldTransferFiles{"ShouldTransferFiles"};
inline constexpr Text whenToTransferOutput{"WhenToTransferOutput"};
inline constexpr Flag transferExecutable{"TransferExecutable"};
inline constexpr Flag transferIn{"TransferIn"};
inline constexpr Flag transferOut{"TransferOut"};
inline constexpr Flag transferErr{"TransferErr"};
inline constexpr Text transferInput{"TransferInput"};
inline constexpr Text transferOutput{"TransferOutput"};
inline constexpr Text transferOutputRemaps{"TransferOutputRemaps"};
inline constexpr Text outputDirectory{"OutputDirectory"};
inline constexpr Flag preserveRelativePaths{"PreserveRelativePaths"};
inline constexpr Integer maxTransferInputMb{"MaxTransferInputMB"};
inline constexpr Integer maxTransferOutputMb{"MaxTransferOutputMB"};
inline constexpr Flag streamOut{"StreamOut"};
inline constexpr Flag streamErr{"StreamErr"};
inline constexpr Flag transferRequested{"TransferRequested"};
inline constexpr Flag transferListsOptional{"TransferListsOptional"};

// The streams of "gangway run"
inline constexpr Flag relayStreams{"RelayStreams"};
inline constexpr Integer clientTimeout{"ClientTimeout"};
inline constexpr Integer terminalRows{"TerminalRows"};
inline constexpr Integer terminalColumns{"TerminalColumns"};
inline constexpr Flag inputToRankZero{"InputToRankZero"};
inline constexpr Flag standsForSingleJob{"StandsForSingleJob"};
inline constexpr Flag labelOutput{"LabelOutput"};

// In each of these a job may declare how many seconds it may run. The smallest one counts.
inline constexpr std::array timeLimits{allowedExecuteDuration, allowedJobDuration, maxRuntime};

}  // namespace gangway::attr
