#include "negotiator/policy/job_reader.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <charconv>
#include <utility>

#include "core/attributes/job.hpp"
#include "core/attributes/job_long_runs.hpp"
#include "core/attributes/job_record.hpp"
#include "core/attributes/node.hpp"
#include "core/attributes/table.hpp"
#include "core/classad/budget.hpp"
#include "core/classad/inputs.hpp"
#include "core/classad/required_texts.hpp"
#include "core/model/long_run_terms.hpp"
#include "core/text/strings.hpp"
#include "negotiator/policy/queue_rules.hpp"

namespace gangway::policy {
namespace {

using classad::Expr;
using classad::Value;

constexpr std::string_view requestPrefix = "request";
constexpr std::array builtInRequests{"requestcpus", "requestmemory", "requestdisk", "requestgpus"};
constexpr std::size_t maxUnusedClasses = 64;
// An expression that names more of a node is taken to read all of it.
constexpr std::size_t maxNodeAttributesNamed = 200;
// Besides the steps of its expressions, for a row that is read and for one that is like an earlier row.
constexpr std::size_t workOfProfile = 500;
constexpr std::size_t workOfKnownRow = 1;
// A matcher keeps the text of its expressions, which costs a step for each byte up to this many.
constexpr std::size_t mostStepsForText = 200'000;
constexpr double longestLimitSeconds = 1e10;

template <class Plain>
void append(std::string& key, const Plain& value) {
  key.append(reinterpret_cast<const char*>(&value), sizeof value);  // NOLINT(bugprone-sizeof-expression)
}

void appendDemand(std::string& key, const Amounts& demand) {
  append(key, std::array{demand.cpus, demand.memory, demand.disk, demand.gpus, std::ssize(demand.named)});
  for (const auto amount : demand.named) append(key, amount);
}

void appendNodePreference(std::string& key, const NodePreference& nodePreference) {
  append(key, std::array{nodePreference.confined, nodePreference.halted});
  for (const auto* nodes : {&nodePreference.unshared, &nodePreference.stuck}) {
    for (const std::string& node : *nodes) key.append(node).push_back(' ');
    key.push_back('\n');
  }
}

bool isCustomRequest(const std::string& name) {
  if (name.size() <= requestPrefix.size() ||
      !equalIgnoringCase(name.substr(0, requestPrefix.size()), requestPrefix)) {
    return false;
  }
  const std::string lower = lowerCase(name);
  return std::ranges::find(builtInRequests, lower) == builtInRequests.end() &&
         !lower.starts_with("requested") && lower != "requestvirtualmemory";
}

// Matcher::Traits::machines. A long list is no shorter to go through than the open nodes.
std::optional<std::vector<std::string>> machinesNamedBy(const classad::Ad& job) {
  constexpr std::size_t mostNamed = 128;
  constexpr std::string_view slotPrefix = "slot1@";
  const Expr* requirements = job.find(attr::requirements);
  if (requirements == nullptr) return std::nullopt;
  const auto texts = classad::requiredTexts(*requirements, job, {node_attr::machine, node_attr::name});
  classad::Budget::blame(attr::requirements);
  if (!texts || texts->size() > mostNamed) return std::nullopt;
  std::set<std::string> names = *texts;
  for (const std::string& text : *texts) {
    if (text.starts_with(slotPrefix)) names.insert(text.substr(slotPrefix.size()));
  }
  return std::vector(names.begin(), names.end());
}

// NodeCount puts a row's slots on exactly that many nodes, as evenly as can be: 6 on 4 are 2, 2, 1 and 1.
std::vector<Part> spreadOver(std::int64_t nodes, Part part) {
  if (nodes <= 0) return {std::move(part)};
  nodes = std::min(nodes, part.slots);
  const std::int64_t fuller = part.slots % nodes;
  part.perNode = part.slots / nodes;
  if (fuller == 0) return {std::move(part)};
  Part first = part;
  first.slots = fuller * ++first.perNode;
  part.slots -= first.slots;
  return {std::move(first), std::move(part)};
}

}  // namespace

// One row of some jobs at a time. It notes which columns have been looked at.
class JobReader::Reading {
 public:
  Reading(Jobs source, Time time)
      : jobs(std::move(source)), now(time), submitter(Submitter::of(*jobs.cluster)) {
    const auto note = [this](const std::string& name) {
      if (isCustomRequest(name)) customRequests.emplace(lowerCase(name), name);
    };
    for (const auto& attribute : jobs.cluster->common->attributes()) note(attribute.name);
    for (const auto& column : jobs.cluster->columns) note(column.name);
    if (jobs.changes) {
      for (const auto& attribute : jobs.changes->attributes()) note(attribute.name);
    }
  }

  void moveTo(ProcId row) {
    ad = jobs.cluster->ad(row);
    if (jobs.changes) ad.merge(*jobs.changes);
  }

  const Expr* find(std::string_view name) {
    classad::WorkMeter::add(jobs.cluster->columns.size() / 4);
    if (equalIgnoringCase(name, attr::procId)) {
      readsProcId = true;
      ++variableReads;
    }
    for (const Column& column : jobs.cluster->columns) {
      if (!equalIgnoringCase(column.name, name)) continue;
      columnsRead.insert(&column);
      ++variableReads;
    }
    return ad.find(name);
  }

  // Visits the attributes `names`, which are in lower case, and all of the job's that they can read.
  template <class Visitor>
  void follow(std::set<std::string> names, Visitor visit) {
    std::vector<std::string> pending(names.begin(), names.end());
    const auto add = [&](const std::string& name) {
      if (std::string next = lowerCase(name); names.insert(next).second) pending.push_back(std::move(next));
    };
    while (!pending.empty()) {
      const std::string name = std::move(pending.back());
      pending.pop_back();
      if (name == everyAttribute) {
        for (const auto& attribute : ad.attributes()) add(attribute.name);
        for (const Column& column : jobs.cluster->columns) add(column.name);
      }
      const Expr* expr = find(name);
      if (expr == nullptr) continue;
      // RequireGPUs is evaluated in a GPU's ad, with the job as its TARGET.
      const bool inGpu = name == "requiregpus";
      const auto inputs = inGpu ? classad::inputsOf(*expr, {}) : classad::inputsOf(*expr, ad);
      visit(name, *expr, inputs);
      if (inputs.unbounded) add(everyAttribute);
      for (const auto& reference : inputs.references) {
        if (inGpu || reference.scope != classad::Scope::target) add(reference.name);
      }
    }
  }

  // Without a node. `readsNode` is set if the value could be another with one.
  Value get(std::string_view name, bool* readsNode = nullptr) {
    const Expr* expr = find(name);
    if (expr == nullptr) return {};
    if (const Value* literal = expr->literal()) return *literal;
    follow({lowerCase(name)}, [&](const auto&, const auto&, const classad::ExprInputs& inputs) {
      if (readsNode != nullptr && !readOfNode(inputs).empty()) *readsNode = true;
    });
    return ad.get(name, {nullptr, now});
  }

  // Whether the value reads the time, or what the queue records of the job, such as NumJobStarts. A time
  // limit that does could be short while the job waits and long once it runs.
  bool mayChangeAtStart(std::string_view name) {
    if (const Expr* expr = find(name); expr == nullptr || expr->literal() != nullptr) return false;
    const auto isRecorded = [](const classad::Reference& reference) {
      const std::string& read = reference.name;
      return !attr::mayWrite(attr::Writer::submit, read) && !attr::procId.is(read) &&
             !attr::clusterId.is(read);
    };
    bool changes = false;
    follow({lowerCase(name)}, [&](const auto&, const Expr& expr, const classad::ExprInputs& inputs) {
      changes = changes || expr.isVolatile() || inputs.unbounded ||
                std::ranges::any_of(inputs.references, isRecorded);
    });
    return changes;
  }

  // In lower case.
  std::set<std::string> readOfNode(const classad::ExprInputs& inputs) const {
    if (inputs.unbounded) return {everyAttribute};
    std::set<std::string> names;
    for (const auto& [scope, name] : inputs.references) {
      if (scope == classad::Scope::target || (scope == classad::Scope::either && ad.find(name) == nullptr))
        names.insert(lowerCase(name));
    }
    return names;
  }

  // What `read` gives, which is kept for the other rows unless it looked at something that differs among
  // them.
  template <class T, class Read>
  T once(std::optional<T>& kept, Read read) {
    if (kept) return *kept;
    const std::size_t before = variableReads;
    T value = read();
    if (variableReads == before) kept = value;
    return value;
  }

  // Rows with the same key read alike, unless each differs, or more columns have been read since.
  std::string keyOf(ProcId row) const {
    std::string key;
    for (const Column* column : columnsRead) key.append(column->values[row]).push_back('\n');
    return key;
  }
  bool eachRowDiffers() const { return readsProcId; }
  std::size_t variables() const { return columnsRead.size() + (readsProcId ? 1 : 0); }

  Jobs jobs;
  Time now;
  Submitter submitter;
  classad::Ad ad;
  // May be null.
  const QueueConfigs::value_type* queue = nullptr;
  // If not empty, the site's rule that keeps the jobs from starting anywhere.
  std::string barrier;
  // As written, by their names in lower case.
  std::map<std::string, std::string> customRequests;
  std::optional<std::shared_ptr<Matcher>> matcher;
  std::optional<Payer> payer;
  // By keyOf().
  std::unordered_map<std::string, std::shared_ptr<const Profile>> known;

 private:
  std::set<const Column*> columnsRead;
  bool readsProcId = false;
  std::size_t variableReads = 0;
};

std::vector<std::pair<std::string, double>> parseConcurrencyLimits(const std::string& text) {
  std::vector<std::pair<std::string, double>> limits;
  for (const auto& entry : split(text, ", \t")) {
    const auto colon = entry.find(':');
    double amount = 1;
    if (colon != std::string::npos)
      std::from_chars(entry.data() + colon + 1, entry.data() + entry.size(), amount);
    limits.emplace_back(entry.substr(0, colon), amount > 0 ? amount : 1);
  }
  return limits;
}

std::shared_ptr<NodeClasses> JobReader::classesOf(const std::set<std::string>& attributes, bool byGpus) {
  if (const auto known = classes_.find({attributes, byGpus}); known != classes_.end()) return known->second;
  if (classes_.size() >= maxUnusedClasses && std::has_single_bit(classes_.size())) {
    std::erase_if(classes_, [](const auto& entry) { return entry.second.use_count() == 1; });
  }
  return classes_[{attributes, byGpus}] = std::make_shared<NodeClasses>(attributes, byGpus);
}

std::shared_ptr<Matcher> JobReader::matcherOf(Reading& job, const std::optional<Amounts>& nodeSized) {
  std::set<std::string> roots = pool_->jobAttributesRead();
  roots.insert({"requirements", "rank", "requiregpus"});
  if (nodeSized) roots.insert(builtInRequests.begin(), builtInRequests.end());

  Matcher::Traits traits{.isVolatile = pool_->isVolatile(), .nodeSized = nodeSized};
  std::set<std::string> ofNode{"start"};
  // A matcher that was made when nodes read less of a job stands for jobs that may now differ.
  std::string key = fmt::format("{} {}\n", pool_->jobAttributesRead().size(), traits.isVolatile);
  if (nodeSized) appendDemand(key, *nodeSized);
  job.follow(std::move(roots), [&](const std::string& name, const Expr& expr, const auto& inputs) {
    key.append(name).append("=").append(expr.text()).push_back('\n');
    traits.isVolatile = traits.isVolatile || expr.isVolatile();
    traits.ranks = traits.ranks || (name == "rank" && expr.literal() == nullptr);
    ofNode.merge(job.readOfNode(inputs));
  });
  if (ofNode.contains("machine") || ofNode.contains("name")) traits.machines = machinesNamedBy(job.ad);
  if (const auto steered = nodePreferences_.find(job.jobs.range.cluster); steered != nodePreferences_.end()) {
    traits.nodePreference = steered->second;
    traits.ranks =
        traits.ranks || (!traits.nodePreference->unshared.empty() && !traits.nodePreference->confined);
    ofNode.insert("machine");
    appendNodePreference(key, *traits.nodePreference);
  }
  if (job.queue != nullptr && !job.queue->second.nodes.empty()) {
    traits.queue = job.queue;
    ofNode.insert(lowerCase(node_attr::batchQueues));
    append(key, job.queue);
  }
  if (ofNode.size() > maxNodeAttributesNamed) ofNode = {everyAttribute};
  // What was found out about the expressions is then incomplete, and no other job may share it.
  if (classad::Budget::isExceeded()) key += "too costly";
  return matchers_.get(key, [&] {
    classad::Budget::spend(std::min(key.size(), mostStepsForText));
    return Matcher(job.ad, classesOf(ofNode, job.ad.find(attr::requireGpus) != nullptr), traits, *pool_,
                   *clock_, costs_, job.jobs.range.cluster);
  });
}

Part JobReader::partOf(Reading& job, std::string& flaw) {
  bool nodeSized = false;
  const auto request = [&](std::string_view name, double unit) -> std::int64_t {
    bool readsNode = false;
    const Value value = job.get(name, &readsNode);
    if (const auto amount = requestedAmount(value, unit)) return *amount;
    nodeSized = nodeSized || readsNode;
    if (const Expr* expr = job.ad.find(name); expr != nullptr && !readsNode && !value.isUndefined()) {
      flaw = fmt::format("its {} is {}, which is not a number from 0 up", name, expr->text().substr(0, 200));
    }
    return 0;
  };
  Part part;
  part.demand = {std::max<std::int64_t>(request(attr::requestCpus, 1), 1), request(attr::requestMemory, 1),
                 request(attr::requestDisk, diskUnit), request(attr::requestGpus, 1)};
  for (const auto& [lower, name] : job.customRequests) {
    const std::int64_t amount = requestedAmount(job.get(name)).value_or(0);
    if (amount == 0) continue;
    const std::string resource = name.substr(requestPrefix.size());
    if (const auto index = pool_->resource(resource)) {
      part.demand.setNamed(*index, amount);
    } else {
      const auto meant = closestWord(resource, pool_->resources());
      flaw = fmt::format("it requests {} of \"{}\", a resource that no node has{}", amount, resource,
                         meant ? " (did you mean \"" + *meant + "\"?)" : "");
    }
  }
  if (job.jobs.cluster->isGang()) {
    const auto perNode = [&](std::string_view name) { return requestedAmount(job.get(name)).value_or(0); };
    const Amounts besides{.cpus = perNode(attr::cpusPerNode),
                          .memory = perNode(attr::memoryPerNode),
                          .gpus = perNode(attr::gpusPerNode)};
    if (!Amounts().covers(besides)) part.nodeDemand = besides;
    part.wholeNodes = job.jobs.cluster->parts() == 1 && job.get(attr::wholeNodes).isTrue();
    if (part.nodeDemand && job.jobs.cluster->parts() > 1)
      flaw = "it asks for resources per node, which a gang of several parts cannot; ask for them per slot";
  }
  part.matcher = nodeSized ? matcherOf(job, part.demand)
                           : job.once(job.matcher, [&] { return matcherOf(job, std::nullopt); });
  part.exclusive = job.get(attr::exclusive).isTrue();
  if (const auto ban = bans_.find(job.jobs.range.cluster); ban != bans_.end()) part.avoided = ban->second;
  if (job.jobs.changes) {
    for (std::string& node : split(attr::avoidedNodes.of(*job.jobs.changes), ","))
      part.avoided.insert(std::move(node));
  }
  if (job.jobs.cluster->isGang()) {
    part.slots = std::clamp<std::int64_t>(job.get(attr::maxHosts).integer().value_or(1), 1, maxGangSlots);
    part.perNode =
        std::clamp<std::int64_t>(job.get(attr::slotsPerNode).integer().value_or(0), 0, maxGangSlots);
  }
  return part;
}

std::shared_ptr<Autocluster> JobReader::autoclusterOf(Reading& job) {
  Autocluster autocluster{.gang = job.jobs.cluster->isGang()};
  std::string key;
  std::map<std::string, std::size_t> partByKey;
  std::uint32_t rank = 0;
  bool exclusive = false;
  const std::uint32_t parts = job.jobs.cluster->parts();
  if (autocluster.gang) {
    try {
      autocluster.mapping = Mapping::parse(job.get(attr::rankMapping).string().value_or(""));
    } catch (const Error& error) {
      autocluster.flaw = fmt::format("its RankMapping is wrong: {}", error.what());
    }
    key = autocluster.mapping.text();
  }
  for (ProcId row = 0; row < parts; ++row) {
    if (row > 0 && classad::Budget::isExceeded()) break;
    if (row > 0) job.moveTo(row);
    const auto nodes = autocluster.gang ? job.get(attr::nodeCount).integer().value_or(0) : 0;
    for (Part& part : spreadOver(nodes, partOf(job, autocluster.flaw))) {
      std::string partKey;
      append(partKey, part.matcher.get());
      append(partKey, part.perNode);
      appendDemand(partKey, part.demand);
      appendDemand(partKey, part.nodeDemand.value_or(Amounts()));
      append(partKey, part.wholeNodes);
      for (const std::string& node : part.avoided) partKey.append(node).push_back(' ');
      key += partKey;
      append(key, row);
      append(key, part.slots);

      const Part::Ranks ranks{row, rank, static_cast<std::uint32_t>(part.slots)};
      rank += ranks.count;
      exclusive = exclusive || part.exclusive;
      autocluster.isVolatile = autocluster.isVolatile || part.matcher->traits().isVolatile;
      autocluster.demand.add(part.demand, part.slots);
      // Packed slots may need more nodes than this.
      const std::int64_t leastNodes = part.perNode > 0 ? (part.slots + part.perNode - 1) / part.perNode : 1;
      if (part.nodeDemand) autocluster.demand.add(*part.nodeDemand, leastNodes);
      const auto [known, isNew] = partByKey.emplace(partKey, autocluster.parts.size());
      if (isNew) {
        autocluster.parts.push_back(std::move(part));
      } else {
        autocluster.parts[known->second].slots += part.slots;
      }
      autocluster.parts[known->second].ranks.push_back(ranks);
    }
  }
  if (parts > 1) job.moveTo(0);
  for (Part& part : autocluster.parts) part.exclusive = exclusive;
  append(key, std::array{autocluster.gang, exclusive});
  if (!job.barrier.empty()) autocluster.flaw = job.barrier;
  return autoclusters_.get(key + autocluster.flaw, [&] { return std::move(autocluster); });
}

Payer JobReader::payerIn(Reading& job) const {
  const auto text = [&job](std::string_view name) { return job.get(name).string().value_or(""); };
  return payerOf(*config_, job.submitter, defaultGroupOf(*config_, job.submitter),
                 {text(attr::acctGroup), text(attr::acctGroupUser), text(attr::accountingGroup)});
}

void JobReader::readQueue(Reading& job) const {
  job.queue = nullptr;
  job.barrier.clear();
  const std::string& owner = job.submitter.name;
  if (const auto bar = accounts_->bars().find(owner); bar != accounts_->bars().end())
    job.barrier = fmt::format("its owner {} is barred by an admin ({})", owner, bar->second);
  if (config_->queues.empty()) return;
  // A job from before there were queues names none.
  const std::string name = lowerCase(job.get(attr::batchQueue).string().value_or(""));
  const auto named = config_->queues.find(name);
  job.queue = named != config_->queues.end() ? &*named : name.empty() ? defaultQueueOf(*config_) : nullptr;
  if (job.queue == nullptr && !name.empty()) {
    job.barrier = fmt::format(
        "its queue {:.80} no longer exists (\"gangway edit JOB batch_queue=NAME\" moves it to another)",
        name);
  }
}

void JobReader::addCaps(const Reading& job, const Payer& payer, Profile& profile) {
  std::vector<Limit*> caps;
  accounts_->addCapsOfUser(payer.user, caps);
  profile.usesOfAccount = caps.size();
  accounts_->addCapsOfGroup(payer.group, caps);
  if (config_->scheduling.policy == SchedulingConfig::Kind::fairShare) profile.usesOfAccount = caps.size();
  if (job.submitter.name != payer.user) accounts_->addCapsOfUser(job.submitter.name, caps);
  if (job.queue != nullptr) accounts_->addCapsOfQueue(*job.queue, job.submitter.name, caps);
  for (Limit* cap : caps) profile.uses.push_back({cap});
}

std::shared_ptr<const Profile> JobReader::profileOf(Reading& job) {
  readQueue(job);
  Profile profile{.autocluster = autoclusterOf(job)};
  const Payer payer = job.once(job.payer, [&] { return payerIn(job); });
  const bool fairShare = config_->scheduling.policy == SchedulingConfig::Kind::fairShare;
  const bool nice = job.get(attr::niceUser).isTrue();
  const std::string charged = nice ? std::string(nicePrefix) + payer.user : payer.user;
  profile.account = &accounts_->account(charged, fairShare ? payer.group : "", job.now);
  const std::int64_t tier = job.queue == nullptr ? 0
                            : nice               ? -mostQueuePriority - 1
                                                 : job.queue->second.priority;
  if (fairShare) profile.priority = priorityIn(tier, job.get(attr::jobPrio).integer().value_or(0));
  for (const attr::Name name : attr::timeLimits) {
    if (name == attr::allowedExecuteDuration && mayHaveCheckpointExit(*job.jobs.cluster)) continue;
    const auto seconds = job.get(name).number();
    if (!seconds || !(*seconds >= 0.001 && *seconds < longestLimitSeconds) || job.mayChangeAtStart(name))
      continue;
    const Duration limit(static_cast<std::int64_t>(*seconds * 1000));
    profile.limit = std::min(limit, profile.limit.value_or(limit));
  }
  for (const auto& [name, reservation] : pool_->advanceReservations()) {
    if (job.submitter.isAmong(reservation.terms.users) ||
        isWithinGroups(payer.group, reservation.terms.groups))
      profile.admittedTo.push_back(reservation.id);
  }
  std::ranges::sort(profile.admittedTo);
  profile.lineage = lineageOf(charged, job.get(attr::cmd).string().value_or(""), profile.limit,
                              profile.autocluster->demand.cpus);

  addCaps(job, payer, profile);
  for (const auto& [name, amount] :
       parseConcurrencyLimits(job.get(attr::concurrencyLimits).string().value_or(""))) {
    Limit* limit = accounts_->concurrencyLimit(name);
    if (limit == nullptr) continue;
    const auto again = std::ranges::find(profile.uses, limit, &Profile::Use::limit);
    (again == profile.uses.end() ? profile.uses.emplace_back(Profile::Use{limit}) : *again).units += amount;
  }

  std::string key;
  append(key, profile.autocluster.get());
  append(key, profile.account);
  append(key, profile.priority);
  append(key, profile.lineage.front());
  append(key, profile.uses.size());
  for (const auto& use : profile.uses) append(key, use);
  for (const std::uint32_t id : profile.admittedTo) append(key, id);
  return profiles_.get(key, [&] { return std::move(profile); });
}

std::shared_ptr<const Profile> JobReader::profileWithinAllowance(Reading& job, ProcId row, Time now) {
  constexpr std::size_t stepsPerPart = 1000;
  const Cluster& cluster = *job.jobs.cluster;
  classad::WorkMeter::add(workOfProfile);
  job.moveTo(row);
  std::shared_ptr<const Profile> profile;
  const std::size_t grant = stepsPerJob + (cluster.isGang() ? stepsPerPart * cluster.parts() : 0);
  const auto cost = costs_.reading.run(cluster.id, grant, now, [&] { profile = profileOf(job); });
  if (!cost) return profile;
  auto autocluster = std::make_shared<Autocluster>(*profile->autocluster);
  autocluster->flaw = cost->text();
  autocluster->unreadable = cost;
  auto unreadable = std::make_shared<Profile>(*profile);
  unreadable->autocluster = std::move(autocluster);
  return unreadable;
}

std::shared_ptr<JobReader::Reading> JobReader::begin(const Jobs& jobs, Time now) {
  return std::make_shared<Reading>(jobs, now);
}

void JobReader::read(const Jobs& jobs, Time now, const Visit& visit) {
  if (jobs.range.count == 0) return;
  Reading job(jobs, now);
  readOn(job, jobs.range, SIZE_MAX, now, visit);
}

ProcId JobReader::readOn(Reading& job, JobRange range, std::size_t work, Time now, const Visit& visit) {
  const auto profileOfRow = [&](ProcId row) {
    if (job.jobs.cluster->jobs() == 1 || job.eachRowDiffers()) return profileWithinAllowance(job, row, now);
    const std::string key = job.keyOf(row);
    classad::WorkMeter::add(workOfKnownRow + key.size() / 16);
    if (const auto found = job.known.find(key); found != job.known.end()) return found->second;
    const auto variables = job.variables();
    auto profile = profileWithinAllowance(job, row, now);
    if (job.variables() != variables) job.known.clear();
    return job.known.emplace(job.keyOf(row), std::move(profile)).first->second;
  };
  const classad::WorkMeter meter;
  std::shared_ptr<const Profile> current;
  JobRange waitingRange{range.cluster, range.first, 0};
  do {
    auto profile = profileOfRow(waitingRange.end());
    if (profile != current) {
      if (current && !visit(waitingRange, current)) return waitingRange.end();
      waitingRange = {range.cluster, waitingRange.end(), 0};
      current = std::move(profile);
      costs_.anyTooCostly = costs_.anyTooCostly || current->autocluster->tooCostly() != nullptr;
    }
    const bool standsForAll = job.variables() == 0 || current->autocluster->unreadable;
    waitingRange.count = standsForAll ? range.end() - waitingRange.first : waitingRange.count + 1;
  } while (waitingRange.end() < range.end() && meter.work() < work);
  visit(waitingRange, current);
  return waitingRange.end();
}

std::shared_ptr<const NodePreference> JobReader::steer(ClusterId cluster,
                                                       std::shared_ptr<const NodePreference> nodePreference) {
  const auto before = nodePreferences_.extract(cluster);
  if (nodePreference) nodePreferences_[cluster] = std::move(nodePreference);
  return before.empty() ? nullptr : before.mapped();
}

void JobReader::ban(ClusterId cluster, const std::set<std::string>& nodes) {
  bans_.erase(cluster);
  if (!nodes.empty()) bans_.emplace(cluster, nodes);
}

Part JobReader::readPart(const Jobs& jobs, ProcId row, Time now) {
  Reading job(jobs, now);
  job.moveTo(row);
  readQueue(job);
  std::string flaw;
  return partOf(job, flaw);
}

}  // namespace gangway::policy
