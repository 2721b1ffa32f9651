// What an agent and the negotiator say to each other. Orders and reports are idempotent. New alternatives go
// at the end of a variant, and new members behind a class version, since positions are the wire format.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/model/countdown.hpp"
#include "core/model/node_offer.hpp"
#include "core/model/progress.hpp"
#include "core/model/slot.hpp"
#include "core/wire/recovery.hpp"
#include "core/wire/sharing.hpp"

namespace gangway::wire {

// ---- Joining and leases ----

// What an agent needs of the pool's settings. It is the negotiator's first message on every connection,
// unless that is a Refusal, and comes again when they change.
struct Settings {
  Duration killGrace{};
  bool tuneMpi = true;
  std::int64_t concurrentTransfers = 0;
  // What pool.toml says about this node.
  bool countThreads = false;
  std::map<std::string, std::int64_t> resources;
  AdText attributes;
  // The addresses of the pool's managers.
  std::vector<std::string> negotiators;
  // Each is an Identity::text().
  std::vector<std::string> revoked;

  bool operator==(const Settings&) const = default;
  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & killGrace & tuneMpi & concurrentTransfers & countThreads & resources & attributes &
        negotiators & revoked;
  }
};

// An agent's first message on every connection.
struct Hello {
  std::string name;
  // Absent on a submit host.
  std::optional<NodeOffer> offer;
  // Where other agents reach this one. The negotiator fills in the host of a bare ":port".
  std::string address;
  // Random, and the same for as long as the node's keeper lives. While it is, an attempt that is missing from
  // `attempts` never arrived, and is ordered again; otherwise it is lost.
  std::uint64_t incarnation = 0;
  // Every attempt that the node has been given and not been told to forget.
  std::vector<Progress> attempts;
  // As in Health.
  std::string unhealthyReason;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & name & offer & address & incarnation & attempts & unhealthyReason;
  }
};

// Grants the first lease, counted from when Hello was sent.
struct Welcome {
  std::uint64_t epoch = 0;
  Duration lease{};
  // The pause between renewals.
  Duration heartbeat{};

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & epoch & lease & heartbeat;
  }
};

// Instead of Welcome.
struct Refusal {
  std::string reason;
  // The agent is to try another negotiator.
  bool standby = false;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & reason & standby;
  }
};

// An agent sends it at each heartbeat, and the negotiator echoes it. The lease then runs from
// `askedAt`, which is on the node's timeSinceBoot().
struct Renewal {
  Duration askedAt{};

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & askedAt;
  }
};

// The node is shutting down: it takes no more jobs, and will report those it has as interrupted.
struct Leaving {
  template <class Archive>
  void serialize(Archive& /*archive*/, unsigned /*version*/) {}
};

// Asks for a certificate to succeed the one on this connection.
struct Recertify {
  std::string publicKey;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & publicKey;
  }
};

// The answer to that. It also comes unasked, instead of all else, to a host whose certificate is from an
// authority that has been replaced. It is then for the same key, and the new authority's follows it.
struct Certificate {
  std::string pem;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & pem;
  }
};

// ---- Running jobs. A node answers with Progress whenever that changes. ----

struct Part {
  AdText ad;
  // For commandOf().
  std::string environment;
  // As in Slot::part.
  std::uint32_t number = 0;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & ad & environment & number;
  }
};

struct Peer {
  std::string name;
  std::string address;
  std::string host;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & name & address & host;
  }
};

// The negotiator leaves `nodes`, `nodeOfRank` and `cpusOfNode` empty. The node fills them in from the roster
// before it prepares anything (core/wire/roster.hpp).
struct Gang {
  // In the order of their lowest ranks.
  std::vector<Peer> nodes;
  // Each rank's index into `nodes`.
  std::vector<std::uint32_t> nodeOfRank;
  // Random for each attempt; part of the PMIx namespace.
  std::uint64_t nonce = 0;
  WatchTerms watch;
  // How many CPUs it has on each of `nodes`.
  std::vector<std::uint32_t> cpusOfNode;
  // This node's index into `nodes`.
  std::uint32_t self = 0;
  // Either the roster, or the node that passes it on to this one.
  std::string roster;
  std::optional<Peer> parent;
  // Present if an address in the roster is a bare ":port": the host to put before it on this node.
  std::optional<std::string> managerHost;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & nodes & nodeOfRank & nonce & watch & cpusOfNode & self & roster & parent & managerHost;
  }
};

// What an attempt takes over from earlier ones (docs/job-policy.md).
struct Resumption {
  // The attempt whose checkpoint the submit host has, or 0.
  std::uint32_t checkpoint = 0;
  // The attempt that has just ended in these slots with a checkpoint, and has left its directory; or 0.
  std::uint32_t continues = 0;
  // Standard output and error go on where they were.
  bool appends = false;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & checkpoint & continues & appends;
  }
};

// Starts a single job. A gang is only prepared: its ranks start on Go.
struct Start {
  AttemptId attempt;
  std::uint64_t epoch = 0;
  // The job's first part, and those of `slots`.
  std::vector<Part> parts;
  std::vector<std::string> inherited;
  // On this node, in rank order.
  std::vector<Slot> slots;
  std::optional<Gang> gang;
  // The node's ad as the policy sees it, for $$() and the machine ad file.
  AdText machine;
  // Whether the job runs in its own directory. If not, its files are transferred.
  bool inPlace = true;
  Carried carried;
  // For each shared directory that it writes to, the Sighting::mount that this node must still have there.
  std::map<std::string, std::string> mounts;
  // Whether other jobs of the cluster name the same file for standard output, and for standard error.
  bool sharesOutput = false;
  bool sharesError = false;
  // If not 0, nothing starts: the attempt has run, and this counts the tries at the outputs that it left.
  std::uint32_t redelivery = 0;
  // The agent that has the job's files.
  std::string submitAgent;
  Countdown countdown;
  Resumption resumption;
  // A batch job's, for the node of its first slot.
  std::string script;

  // Throws Error.
  const Part& partOf(const Slot& slot) const;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & attempt & epoch & parts & inherited & slots & gang & machine & inPlace & carried & mounts &
        sharesOutput & sharesError & redelivery & submitAgent & countdown & resumption & script;
  }
};

// Every node of the gang is prepared.
struct Go {
  AttemptId attempt;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & attempt;
  }
};

// The attempt is frozen, and still wanted: no other attempt of its job has been started.
struct Thaw {
  AttemptId attempt;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & attempt;
  }
};

// Sends a signal to the job's processes, and SIGKILL to what is left after `grace`. A node that does not
// know the attempt reports it as ended. A frozen attempt is killed at once, unthawed.
struct Stop {
  AttemptId attempt;
  Duration grace{};
  // 0 for the job's KillSig.
  std::int32_t signal = 0;
  // For so long before that, the processes may end by themselves. A later Stop can only shorten it.
  Duration notice{};
  // The notice begins with the warning of the attempt's Countdown.
  bool warns = false;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & attempt & grace & signal & notice & warns;
  }
};

// Replaces the Countdown of its Start, after an edit.
struct Recount {
  AttemptId attempt;
  Countdown countdown;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & attempt & countdown;
  }
};

// The verdict on an attempt that has exited on all its nodes. One that ran in place does not wait for it.
// `discard` also deletes the undelivered outputs of one that has ended.
struct Dispose {
  AttemptId attempt;
  Disposal disposal = Disposal::discard;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & attempt & disposal;
  }
};

// The attempt's end is recorded.
struct Forget {
  AttemptId attempt;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & attempt;
  }
};

// Asks what the node runs.
struct AuditQuery {
  std::uint64_t id = 0;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & id;
  }
};

struct AuditAnswer {
  std::uint64_t id = 0;
  // The attempts of which the keeper has processes, and that it has not been told to stop.
  std::vector<AttemptId> running;
  // The attempts that the agent is preparing, stopping or finishing, or has only just launched.
  std::vector<AttemptId> busy;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & id & running & busy;
  }
};

// ---- Users' requests, which the agent of their host vouches for and passes on ----

struct Call {
  std::uint64_t id = 0;
  std::string user;
  std::string method;
  std::string target;
  std::string body;
  // The names of the user's groups on that host.
  std::vector<std::string> unixGroups;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & id & user & method & target & body & unixGroups;
  }
};

// The caller hung up.
struct Cancel {
  std::uint64_t id = 0;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & id;
  }
};

struct Answer {
  std::uint64_t id = 0;
  std::uint16_t status = 0;
  std::string body;
  // Empty for JSON.
  std::string contentType;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & id & status & body & contentType;
  }
};

// Has a submit host run `gangway` as `owner`, to queue jobs for a caller who has no shell there. It sends an
// Answer.
struct SubmitCommand {
  // The command is killed after this long.
  static constexpr std::chrono::seconds timeLimit{20};

  std::uint64_t id = 0;
  std::string owner;
  std::vector<std::string> arguments;
  // The text of its standard input.
  std::string input;
  std::string directory;
  std::vector<std::string> environment;
  std::uint32_t umask = 022;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & id & owner & arguments & input & directory & environment & umask;
  }
};

// What a running job asks for itself, with condor_chirp. Only the attempt's nodes may send it. The Answer has
// status 200 and, for `get`, the expression or UNDEFINED; or another status and the reason. Its body is plain
// text.
struct JobRequest {
  // With `call`, a batch job asks the API as its owner: `name` is the method and the target, `text` the body,
  // and the answer the API's.
  enum class Verb : std::uint8_t { get, set, log, call };

  std::uint64_t id = 0;
  AttemptId attempt;
  Verb verb = Verb::get;
  // The attribute, and its new expression or the line for the event log.
  std::string name;
  std::string text;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & id & attempt & verb & name & text;
  }
};

// ---- Job event logs, which the submit host writes ----

// One event for each job of `jobs`. Sent again on each connection until acknowledged.
struct LogEvent {
  // Rises with each event of a pool.
  std::uint64_t number = 0;
  std::string path;
  JobRange jobs;
  // HTCondor's event number, and the lines that follow the event's header.
  std::uint16_t type = 0;
  std::uint32_t node = 0;
  Time time{};
  std::string text;
  // The submit host that writes it, and with whose rights.
  std::string agent;
  std::string owner;
  // For a log that has to be made. It is not stored, so the log is private if a daemon restarts first.
  std::uint32_t umask = 077;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & number & path & jobs & type & node & time & text & agent & owner & umask;
  }
};

// Every event of this submit host up to `number` is written.
struct Logged {
  std::uint64_t number = 0;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & number;
  }
};

// ---- Jobs' files, which nodes exchange with the submit hosts (agents/transfer) ----

// Tells a node where submit hosts are, by name. It adds to what the node knows.
struct SubmitHosts {
  std::map<std::string, std::string> addresses;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & addresses;
  }
};

// A submit host asks what a node that calls it was told to run.
struct PlacementQuery {
  std::uint64_t id = 0;
  AttemptId attempt;
  std::string node;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & id & attempt & node;
  }
};

struct PlacementAnswer {
  std::uint64_t id = 0;
  // Without the environment and the gang's members. Absent unless the attempt is placed on that node.
  std::optional<Start> start;
  // Whether the job's cluster has other jobs.
  bool inSweep = false;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & id & start & inSweep;
  }
};

// A submit host asks which of its jobs and clusters it must still keep files or records for.
struct QueueQuery {
  std::vector<JobRange> ranges;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & ranges;
  }
};

struct QueueAnswer {
  // The ranges of which no job is in the queue.
  std::vector<JobRange> gone;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & gone;
  }
};

// A node has no process of the attempt left, and cannot reach its submit host. Repeated while that lasts.
struct Delivering {
  AttemptId attempt;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & attempt;
  }
};

// Asks a submit host for the ends of files, read with the owner's rights. It sends an Answer.
struct OutputQuery {
  std::uint64_t id = 0;
  std::string owner;
  std::vector<std::string> paths;
  // The most bytes of each.
  std::int64_t limit = std::int64_t{64} << 10;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & id & owner & paths & limit;
  }
};

// Asks a job's first node what its ranks are doing. With status 200, the body of the Answer is an encoded
// inspection::Inspection.
struct InspectQuery {
  std::uint64_t id = 0;
  AttemptId attempt;
  // An encoded inspection::InspectRequest.
  std::string request;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & id & attempt & request;
  }
};

// ---- A node's health ----

struct Health {
  // Why the node has taken itself out of service; empty if it has not.
  std::string unhealthyReason;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & unhealthyReason;
  }
};

// An admin has put the node back in service.
struct Resume {
  template <class Archive>
  void serialize(Archive& /*archive*/, unsigned /*version*/) {}
};

using ToNegotiator =
    std::variant<Hello, Renewal, Leaving, Progress, Call, Cancel, Logged, JobRequest, Recertify, AuditAnswer,
                 PlacementQuery, Answer, Delivering, Health, QueueQuery, Seen, Clock, OwnerAnswer, LogAnswer>;
using ToAgent =
    std::variant<Welcome, Refusal, Renewal, Start, Go, Stop, Forget, Answer, LogEvent, Settings, Certificate,
                 AuditQuery, SubmitHosts, PlacementAnswer, OutputQuery, Resume, Dispose, QueueAnswer, Thaw,
                 Look, Clock, OwnerQuery, LogQuery, Recount, SubmitCommand, InspectQuery>;

// One frame's payload. Decoding throws Error. Other message families use core/wire/archive.hpp.
std::string encode(const ToNegotiator& message);
std::string encode(const ToAgent& message);
ToNegotiator decodeToNegotiator(std::string_view payload);
ToAgent decodeToAgent(std::string_view payload);

}  // namespace gangway::wire
