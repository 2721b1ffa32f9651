// The names of a job's attributes for checkpoints, time limits, restarts and mail (docs/job-policy.md).
#pragma once

#include "core/attributes/name.hpp"

namespace gangway::attr {

// Checkpoints
inline constexpr Integer successCheckpointExitCode{"SuccessCheckpointExitCode"};
inline constexpr Flag successCheckpointExitBySignal{"SuccessCheckpointExitBySignal"};
inline constexpr Expression successCheckpointExitSignal{"SuccessCheckpointExitSignal"};
inline constexpr Flag wantFtOnCheckpoint{"WantFTOnCheckpoint"};
inline constexpr Flag wantCheckpointSignal{"WantCheckpointSignal"};
inline constexpr Expression checkpointSig{"CheckpointSig"};
inline constexpr Integer checkpointInterval{"CheckpointInterval"};
inline constexpr Text transferCheckpoint{"TransferCheckpoint"};
inline constexpr Text checkpointDestination{"CheckpointDestination"};
inline constexpr Integer storedCheckpoint{"StoredCheckpoint"};
inline constexpr Integer numCkpts{"NumCkpts"};
inline constexpr Integer lastCkptTime{"LastCkptTime"};

// The time limit and its warning
inline constexpr Expression warningSignal{"WarningSignal"};
inline constexpr Integer warningTime{"WarningTime"};
inline constexpr Flag warnSteps{"WarnSteps"};
inline constexpr Text onTimeLimit{"OnTimeLimit"};
inline constexpr Integer numTimeLimits{"NumTimeLimits"};

// Restarts
inline constexpr Flag rerunnable{"Rerunnable"};
inline constexpr Text endCause{"EndCause"};
inline constexpr Text keptNodes{"KeptNodes"};
inline constexpr Text failedOnNodes{"FailedOnNodes"};
inline constexpr Text avoidedNodes{"AvoidedNodes"};

// Mail
inline constexpr Integer jobNotification{"JobNotification"};
inline constexpr Text mailEvents{"MailEvents"};
inline constexpr Text notifyUser{"NotifyUser"};
inline constexpr Text emailAttributes{"EmailAttributes"};

}  // namespace gangway::attr
