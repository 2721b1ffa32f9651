// What a job asks of the pool: slots, cores, memory, GPUs, other resources, and its requirements.
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "core/attributes/job.hpp"
#include "core/attributes/job_gpus.hpp"
#include "core/attributes/node.hpp"
#include "core/classad/characters.hpp"
#include "core/classad/inputs.hpp"
#include "core/submit/container_rules.hpp"
#include "core/submit/host.hpp"
#include "core/submit/job.hpp"
#include "core/submit/sizes.hpp"
#include "core/text/strings.hpp"

namespace gangway::submit {
namespace {

using classad::Expr;
using classad::Value;

constexpr std::int64_t defaultMemoryMiB = 128;
constexpr std::int64_t defaultDiskKiB = 1024;
constexpr std::string_view requestPrefix = "request_";

void gang(Job& job) {
  if (!job.isGang()) {
    job.set(attr::minHosts, 1);
    job.set(attr::maxHosts, 1);
    for (const std::string_view command : {"machine_count", "slots_per_node"}) {
      // Workflow tools write machine_count = 1 into every job, and that is what a single job gets.
      if (const auto setting = job.get(command); setting && setting->text != "1") {
        job.warnings.add(
            setting->place(),
            setting->name() + " has no effect on a single job; for a gang, add universe = parallel");
      }
    }
    return;
  }
  const auto stated = job.get("MY.MaxHosts");
  const Setting count =
      stated ? *stated
             : job.require("machine_count", "say how many slots the gang needs, as in machine_count = 4");
  const bool all = equalIgnoringCase(count.text, "all");
  if (!all && !classad::isDigit(count.text.front()) && count.text.front() != '(')
    count.failExpecting("a number of slots, or all");
  const std::int64_t slots = all ? 1 : count.integer(1, maxGangSlots);
  // The sum must be kept, so this rule runs for every part.
  if (!job.batch) job.macros.varied = true;
  job.slots += slots;
  if (job.slots > maxGangSlots)
    count.fail(fmt::format("a gang has at most {} slots; ask for fewer, with more cores each", maxGangSlots));
  job.set(attr::minHosts, slots);
  job.set(attr::maxHosts, slots);
  if (all) job.set(attr::allNodes, true);
  if (const auto perNode = job.get("slots_per_node"))
    job.set(attr::slotsPerNode, perNode->integer(1, maxGangSlots));
}

// Whether a request may name this attribute alone; any other lone word is a mistake that would never match.
bool isAmount(Job& job, const std::string& attribute) {
  const std::string name = lowerCase(attribute);
  return job.custom(name) != nullptr || name.starts_with("request") || name.starts_with("total") ||
         name.ends_with("usage") || name.ends_with("size") || name == "cpus" || name == "memory" ||
         name == "disk" || name == "gpus" || name == "procid";
}

// An amount, or an expression for one.
std::string amount(Job& job, const Setting& setting, std::optional<SizeUnit> unit) {
  const std::string_view expected =
      unit ? "a size such as 512M or 4G, or an expression" : "a number, or an expression";
  if (const auto size = unit ? sizeIn(*unit, setting.text) : std::nullopt) return std::to_string(*size);
  const bool onlyWords =
      std::ranges::all_of(setting.text, [](char c) { return classad::isNameCharacter(c) || c == ' '; });
  if (onlyWords && !parseInteger(setting.text) && !isAmount(job, setting.text))
    setting.failExpecting(expected);
  const Expr expr = setting.expression();
  if (const auto inputs = classad::inputsOf(expr, {}); inputs.references.empty() && !inputs.unbounded) {
    const Value value = classad::Ad().evaluate(expr);
    if (value.number().value_or(-1) < 0) setting.failExpecting(expected);
    if (!expr.isVolatile() && value.as<std::int64_t>() != nullptr) return value.text();
  }
  return expr.text();
}

std::optional<Setting> request(Job& job, std::string_view command) {
  auto setting = job.get(command);
  return setting && equalIgnoringCase(setting->text, "undefined") ? std::nullopt : setting;
}

void cpus(Job& job) {
  const auto setting = request(job, "request_cpus");
  job.setText(attr::requestCpus, setting ? amount(job, *setting, std::nullopt) : "1");
}

void memory(Job& job) {
  const auto setting = request(job, "request_memory");
  job.setText(attr::requestMemory,
              setting ? amount(job, *setting, SizeUnit::mebibytes) : std::to_string(defaultMemoryMiB));
  if (!setting && job.custom(attr::requestMemory) == nullptr) job.set(attr::defaultRequestMemory, true);
}

void disk(Job& job) {
  const auto setting = request(job, "request_disk");
  job.setText(attr::requestDisk,
              setting ? amount(job, *setting, SizeUnit::kibibytes) : std::to_string(defaultDiskKiB));
}

// "12.1" as CUDA numbers it: 12010.
std::int64_t runtimeVersion(const Setting& setting) {
  const auto parts = split(setting.unquoted(), ".");
  const auto major = parts.empty() ? std::nullopt : parseInteger(parts[0]);
  const auto minor = parts.size() > 1 ? parseInteger(parts[1]) : 0;
  if (!major || !minor || *major < 0 || *major > 1'000'000 || *minor < 0 || *minor > 99)
    setting.failExpecting("a version such as 12.1");
  return *major >= 1000 ? *major : *major * 1000 + *minor * 10;
}

void gpus(Job& job) {
  const auto count = request(job, "request_gpus");
  if (count) job.setText(attr::requestGpus, amount(job, *count, std::nullopt));
  std::vector<std::string> clauses;
  const auto stated = [&](std::string_view command) {
    auto setting = job.get(command);
    if (setting && !count && job.custom(attr::requestGpus) == nullptr) {
      job.warnings.add(setting->place(),
                       setting->name() + " has no effect without request_gpus; add request_gpus = 1");
      setting.reset();
    }
    return setting;
  };
  const auto bound = [&](std::string_view test, std::string_view attribute, std::string value) {
    job.setText(attribute, std::move(value));
    clauses.push_back(fmt::format("{} {}", test, attribute));
  };
  if (const auto one = stated("gpus_minimum_capability"))
    bound("Capability >=", attr::gpusMinCapability, amount(job, *one, std::nullopt));
  if (const auto one = stated("gpus_maximum_capability"))
    bound("Capability <=", attr::gpusMaxCapability, amount(job, *one, std::nullopt));
  if (const auto one = stated("gpus_minimum_memory"))
    bound("GlobalMemoryMb >=", attr::gpusMinMemory, amount(job, *one, SizeUnit::mebibytes));
  if (const auto one = stated("gpus_minimum_runtime"))
    bound("MaxSupportedVersion >=", attr::gpusMinRuntime, std::to_string(runtimeVersion(*one)));
  if (const auto one = stated("require_gpus")) {
    const std::string own = one->expression().text();
    clauses.insert(clauses.begin(), clauses.empty() ? own : "(" + own + ")");
  }
  if (!clauses.empty()) job.setText(attr::requireGpus, join(clauses, " && "));
}

bool isCustomRequest(const Macro& macro) {
  return macro.definition && macro.term == nullptr && macro.name.size() > requestPrefix.size() &&
         equalIgnoringCase(std::string_view(macro.name).substr(0, requestPrefix.size()), requestPrefix);
}

void customResource(Job& job, Macro& macro) {
  const std::string resource = macro.name.substr(requestPrefix.size());
  // HTCondor leaves these two typos unused as well, which gets them their warning.
  if (equalIgnoringCase(resource, "cpu") || equalIgnoringCase(resource, "gpu") ||
      !classad::isAttributeName(resource))
    return;
  const auto setting = job.get(macro);
  if (!setting || equalIgnoringCase(setting->text, "undefined")) return;
  const std::string hint = job.written != nullptr ? suggestion(macro.name) : "";
  if (!hint.empty() && !parseInteger(setting->text) && sizeIn(SizeUnit::mebibytes, setting->text)) {
    setting->fail("unknown command " + shown(macro.name) + hint);
  }
  if (!hint.empty())
    job.warnings.add(setting->place(),
                     fmt::format("{} asks for a resource named {}{}", macro.name, shown(resource), hint));
  job.setText("Request" + resource, setting->text.starts_with('"') ? setting->expression().text()
                                                                   : amount(job, *setting, std::nullopt));
}

void requirements(Job& job, const std::vector<Macro*>& resources) {
  const auto setting = job.get("requirements");
  const std::optional<Expr> own = setting ? std::optional(setting->expression()) : job.constraint;
  const auto references = own ? classad::inputsOf(*own, {}).references : std::vector<classad::Reference>();
  const auto mentions = [&](std::string_view prefix) {
    return std::any_of(references.begin(), references.end(), [&](const classad::Reference& reference) {
      return equalIgnoringCase(std::string_view(reference.name).substr(0, prefix.size()), prefix);
    });
  };
  static const std::string sameArchitecture = fmt::format("(TARGET.Arch == \"{}\")", architecture());
  std::vector<std::string> clauses;
  if (job.sameArchitecture && !mentions(node_attr::arch)) clauses.push_back(sameArchitecture);
  if (!mentions(node_attr::opSys)) clauses.emplace_back("(TARGET.OpSys == \"LINUX\")");
  if (namesContainer(job)) clauses.emplace_back("TARGET.HasContainer");
  for (Macro* macro : resources) {
    const std::string resource = macro->name.substr(requestPrefix.size());
    if (macro->definition->text.starts_with('"') && classad::isAttributeName(resource)) {
      clauses.push_back(fmt::format("regexp(Request{0},TARGET.{0})", resource));
    }
  }
  if (job.custom(attr::requirements) == nullptr)
    job.setString(attr::implicitRequirements, join(clauses, " && "));
  if (own) clauses.insert(clauses.begin(), "(" + own->text() + ")");
  job.setText(attr::requirements, join(clauses, " && "));
}

void concurrencyLimits(Job& job) {
  const auto list = job.get("concurrency_limits");
  if (const auto computed = job.get("concurrency_limits_expr")) {
    if (list) computed->fail("concurrency_limits is given too; keep one of the two");
    job.setText(attr::concurrencyLimits, computed->expression().text());
  }
  if (!list) return;
  auto limits = split(lowerCase(list->unquoted()), " \t,");
  for (const std::string& limit : limits) {
    const std::size_t colon = limit.find(':');
    char* end = nullptr;
    const bool counted =
        colon == std::string::npos || (std::strtod(limit.c_str() + colon + 1, &end) > 0 && *end == 0);
    if (!counted || !isMacroName(limit.substr(0, colon)))
      list->failExpecting("names with optional amounts, such as matlab, database:2");
  }
  std::sort(limits.begin(), limits.end());
  job.setString(attr::concurrencyLimits, join(limits, ","));
}

void preferences(Job& job) {
  const auto rank = job.get("rank");
  job.setText(attr::rank, rank ? rank->expression().text() : "0.0");
}

void exclusive(Job& job) {
  if (job.flag("exclusive", false)) job.set(attr::exclusive, true);
}

// In bytes, or -1 for no limit.
std::int64_t processLimit(const Setting& setting) {
  if (equalIgnoringCase(setting.text, "unlimited")) return -1;
  const auto kibibytes = sizeIn(SizeUnit::kibibytes, setting.text);
  if (kibibytes && !classad::isDigit(setting.text.back())) return *kibibytes << 10;
  if (!classad::isDigit(setting.text.back()) && setting.text.back() != ')')
    setting.failExpecting("a number of bytes, a size such as 512M, or unlimited");
  return setting.integer(-1, std::int64_t{1} << 60);
}

void processLimits(Job& job) {
  // Less leaves no room for a program's arguments and environment, and is surely meant as KiB.
  constexpr std::int64_t smallestStack = 128 << 10;
  if (const auto setting = job.get("coresize")) job.set(attr::coreSize, processLimit(*setting));
  const auto setting = job.get("stack_size");
  if (!setting) return;
  const std::int64_t bytes = processLimit(*setting);
  if (bytes > 0 && bytes < smallestStack)
    setting->fail("stack_size counts bytes, and must be at least 128K; give a unit, as in stack_size = 64M");
  job.set(attr::stackSize, bytes);
}

}  // namespace

void addResourceRules(Job& job, std::vector<Rule>& rules) {
  rules.insert(rules.end(),
               {gang, cpus, memory, disk, gpus, concurrencyLimits, preferences, exclusive, processLimits});
  std::vector<Macro*> resources;
  for (Macro& macro : job.macros.all()) {
    if (!isCustomRequest(macro)) continue;
    resources.push_back(&macro);
    rules.emplace_back([&macro](Job& each) { customResource(each, macro); });
  }
  rules.emplace_back([resources](Job& each) { requirements(each, resources); });
}

}  // namespace gangway::submit
