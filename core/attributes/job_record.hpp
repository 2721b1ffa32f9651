// The names of the attributes in which the queue records what becomes of a job.
#pragma once

#include "core/attributes/name.hpp"

namespace gangway::attr {

// Identity and state
inline constexpr Integer clusterId{"ClusterId"};
inline constexpr Integer procId{"ProcId"};
inline constexpr Text globalJobId{"GlobalJobId"};
inline constexpr Text owner{"Owner"};
inline constexpr Text user{"User"};
inline constexpr Text unixGroups{"UnixGroups"};
inline constexpr Integer qDate{"QDate"};
inline constexpr Text submitHost{"SubmitHost"};
inline constexpr Text submitAgent{"SubmitAgent"};
inline constexpr Text fileSystemDomain{"FileSystemDomain"};
inline constexpr Integer jobStatus{"JobStatus"};
inline constexpr Integer enteredCurrentStatus{"EnteredCurrentStatus"};
inline constexpr Integer completionDate{"CompletionDate"};
inline constexpr Flag unconfirmed{"Unconfirmed"};
inline constexpr Text holdReason{"HoldReason"};
inline constexpr Integer holdReasonCode{"HoldReasonCode"};
inline constexpr Integer holdReasonSubCode{"HoldReasonSubCode"};
inline constexpr Text heldByAdmin{"HeldByAdmin"};
inline constexpr Text lastHoldReason{"LastHoldReason"};
inline constexpr Integer lastHoldReasonCode{"LastHoldReasonCode"};
inline constexpr Integer lastHoldReasonSubCode{"LastHoldReasonSubCode"};
inline constexpr Text releaseReason{"ReleaseReason"};
inline constexpr Text removeReason{"RemoveReason"};
inline constexpr Text vacateReason{"VacateReason"};
inline constexpr Integer lastVacateTime{"LastVacateTime"};

// Counts
inline constexpr Integer numJobStarts{"NumJobStarts"};
inline constexpr Integer numShadowStarts{"NumShadowStarts"};
inline constexpr Integer jobRunCount{"JobRunCount"};
inline constexpr Integer numJobMatches{"NumJobMatches"};
inline constexpr Integer numJobCompletions{"NumJobCompletions"};
inline constexpr Integer numVacates{"NumVacates"};
inline constexpr Integer numHolds{"NumHolds"};
inline constexpr Integer numMemoryShortages{"NumMemoryShortages"};

// The latest attempt
inline constexpr Integer jobStartDate{"JobStartDate"};
inline constexpr Integer initialWaitDuration{"InitialWaitDuration"};
inline constexpr Integer jobCurrentStartDate{"JobCurrentStartDate"};
inline constexpr Integer lastMatchTime{"LastMatchTime"};
inline constexpr Integer jobCurrentStartExecutingDate{"JobCurrentStartExecutingDate"};
inline constexpr Text remoteHost{"RemoteHost"};
inline constexpr Text lastRemoteHost{"LastRemoteHost"};
inline constexpr Text allRemoteHosts{"AllRemoteHosts"};
inline constexpr Integer currentHosts{"CurrentHosts"};
inline constexpr Integer gangSlots{"GangSlots"};
inline constexpr Integer gangNodes{"GangNodes"};
inline constexpr Flag inPlace{"InPlace"};
inline constexpr Integer cpusProvisioned{"CpusProvisioned"};
inline constexpr Integer memoryProvisioned{"MemoryProvisioned"};
inline constexpr Integer diskProvisioned{"DiskProvisioned"};
inline constexpr Integer gpusProvisioned{"GPUsProvisioned"};
inline constexpr Real queueSeconds{"QueueSeconds"};
inline constexpr Real launchSeconds{"LaunchSeconds"};
inline constexpr Real runSeconds{"RunSeconds"};
inline constexpr Real lastRemoteWallClockTime{"LastRemoteWallClockTime"};
inline constexpr Integer memoryUsage{"MemoryUsage"};
inline constexpr Integer residentSetSize{"ResidentSetSize"};
inline constexpr Integer imageSize{"ImageSize"};
inline constexpr Integer diskUsage{"DiskUsage"};
inline constexpr Real cpusUsage{"CpusUsage"};

// The job's end
inline constexpr Flag exitBySignal{"ExitBySignal"};
inline constexpr Integer exitCode{"ExitCode"};
inline constexpr Integer exitSignal{"ExitSignal"};
inline constexpr Integer exitStatus{"ExitStatus"};
inline constexpr Text exitReason{"ExitReason"};
inline constexpr Integer failedRank{"FailedRank"};
inline constexpr Text failedNode{"FailedNode"};
inline constexpr Expression steps{"Steps"};
inline constexpr Text leftBehind{"LeftBehind"};
inline constexpr Text renamedOutputs{"RenamedOutputs"};
inline constexpr Text undeliveredOn{"UndeliveredOn"};

// Over all attempts
inline constexpr Real remoteWallClockTime{"RemoteWallClockTime"};
inline constexpr Real cumulativeSlotTime{"CumulativeSlotTime"};
inline constexpr Integer committedTime{"CommittedTime"};
inline constexpr Real committedSlotTime{"CommittedSlotTime"};
inline constexpr Real remoteUserCpu{"RemoteUserCpu"};
inline constexpr Real remoteSysCpu{"RemoteSysCpu"};
inline constexpr Real cumulativeRemoteUserCpu{"CumulativeRemoteUserCpu"};
inline constexpr Real cumulativeRemoteSysCpu{"CumulativeRemoteSysCpu"};
inline constexpr Real frozenSeconds{"FrozenSeconds"};

}  // namespace gangway::attr
