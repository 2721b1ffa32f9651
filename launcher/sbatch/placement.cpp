#include "launcher/sbatch/placement.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "core/attributes/job.hpp"
#include "core/attributes/job_gpus.hpp"
#include "core/attributes/node.hpp"
#include "core/text/strings.hpp"
#include "launcher/sbatch/resources.hpp"

namespace gangway::slurm {
namespace {

std::string quotedText(const std::string& text) {
  return classad::Expr(classad::Value(text)).text();
}

std::string isAmong(const std::vector<std::string>& nodes) {
  return fmt::format("stringListIMember({}, {})", std::string_view(node_attr::machine),
                     quotedText(join(nodes, ",")));
}

// "a&(b|c)" as an expression about a node.
std::string featuresWanted(const Option& constraint) {
  if (constraint.value.find_first_of("*[") != std::string::npos)
    constraint.refuse("Gangway checks features node by node, without counts or brackets; use only & and |");
  std::string expression;
  std::string_view rest = constraint.value;
  while (!rest.empty()) {
    const std::size_t length = std::min(rest.find_first_of("&|,()!"), rest.size());
    if (length > 0) {
      expression += fmt::format("stringListIMember({}, {} ?: \"\")",
                                quotedText(std::string(trim(rest.substr(0, length)))), featuresAttribute);
    } else {
      const char mark = rest.front();
      expression += mark == '|' ? "||" : mark == '&' || mark == ',' ? "&&" : std::string(1, mark);
    }
    rest.remove_prefix(std::max<std::size_t>(length, 1));
  }
  try {
    return classad::Expr::parse(expression).text();
  } catch (const Error&) {
    constraint.refuse("this is no list of features; write it like a&b or a|b");
  }
}

void askForPartition(const Option& option, const Site& site, submit::JobSpec& job,
                     std::vector<std::string>& notes) {
  if (site.partitions().empty()) {
    if (option.value != onlyPartition) notes.push_back(option.note("passed over; this pool has no queues"));
    return;
  }
  const std::vector<std::string> names = split(option.value, ",");
  const auto known = std::ranges::find_if(names, [&](const std::string& name) {
    return std::ranges::count(site.partitions(), lowerCase(name), &Partition::name) > 0;
  });
  // The pool refuses a name that it does not know, and lists its own.
  job.queue = known != names.end() ? *known : option.value;
  if (known != names.end() && names.size() > 1)
    notes.push_back(option.note(fmt::format("a job is in one queue, so it goes to {}", *known)));
}

void askForGpuType(const Options& options, const Site& site, submit::JobSpec& job,
                   std::vector<std::string>& notes) {
  for (const char* name : {"gpus", "gpus-per-node", "gpus-per-task"}) {
    const auto gpus = gpusIn(options, name);
    if (!gpus || gpus->type.empty()) continue;
    // "rtx_3090" is to find "NVIDIA GeForce RTX 3090".
    std::string pattern;
    for (const char c : lowerCase(gpus->type)) {
      if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'))
        pattern += (pattern.empty() ? "" : "[ _-]?") + std::string(1, c);
    }
    const auto matches = [&](const char* device) {
      return fmt::format(R"(regexp("{}", {}, "i"))", pattern, device);
    };
    if (site.anyNode(matches("GPUs_DeviceName"))) {
      job.attributes.set(attr::requireGpus, classad::Expr::parse(matches("DeviceName")));
    } else {
      const Option* option = options.has(name) ? options.find(name) : options.find("gres");
      notes.push_back(
          option->note(fmt::format("the type is passed over; no node's GPUs are called {}", gpus->type)));
    }
  }
}

}  // namespace

void askForPlace(const Options& options, const Site& site, submit::JobSpec& job,
                 std::vector<std::string>& notes) {
  if (const Option* partition = options.find("partition")) askForPartition(*partition, site, job, notes);
  if (const Option* account = options.find("account"); account != nullptr && site.hasGroups()) {
    job.group = account->value;
  } else if (account != nullptr) {
    notes.push_back(account->note("passed over; this pool has no groups"));
  }
  askForGpuType(options, site, job, notes);

  std::vector<std::string> clauses;
  if (job.constraint) clauses.push_back(*job.constraint);
  if (const auto named = nodesNamed(options); !named.empty()) {
    for (const std::string& name : named) {
      const auto isIt = [&](const classad::Ad& node) {
        return equalIgnoringCase(node_attr::machine.of(node), name);
      };
      if (site.client() != nullptr && std::ranges::none_of(site.nodes(), isIt))
        options.lastOf({"nodelist", "nodefile"})
            ->refuse(fmt::format("there is no node {}; sinfo lists them", name));
    }
    clauses.push_back(isAmong(named));
  }
  if (const auto excluded = nodesExcluded(options); !excluded.empty())
    clauses.push_back("!" + isAmong(excluded));
  if (const Option* features = options.find("constraint")) {
    if (site.anyNode(fmt::format("isString({})", featuresAttribute))) {
      clauses.push_back(featuresWanted(*features));
    } else {
      notes.push_back(features->note("passed over; this pool's nodes have no features"));
    }
  }
  if (!clauses.empty()) job.constraint = "(" + join(clauses, ") && (") + ")";
}

Mapping mappingOf(const Options& options, Mapping mapping) {
  if (const Option* option = options.find("distribution")) {
    const std::vector<std::string> levels =
        split(lowerCase(option->value.substr(0, option->value.find(','))), ":");
    if (levels.empty() || (levels[0] != "block" && levels[0] != "cyclic" && levels[0] != "*"))
      option->refuse("Gangway numbers tasks by block or cyclically; choose one of those");
    if (levels[0] != "*") mapping.distribution = Mapping::distributionNamed(levels[0]);
    if (levels.size() > 1 && levels[1] != "*")
      mapping.spread = levels[1] == "block" ? Mapping::Spread::packed : Mapping::Spread::sockets;
  }
  // Such as "verbose,cores", where only the last word says what to do.
  const auto kindOf = [&mapping](const Option& option) {
    std::string kind;
    for (const std::string& word : split(lowerCase(option.value), ",")) {
      if (word == "v" || word == "verbose") {
        mapping.show = true;
      } else if (word != "q" && word != "quiet") {
        kind += word;
      }
    }
    return kind;
  };
  if (const Option* option = options.find("cpu-bind")) {
    const std::string kind = kindOf(*option);
    if (kind.find(':') != std::string::npos)
      option->refuse("Gangway takes no map or mask of CPUs; bind to cores, and use --distribution");
    if (kind == "none" || kind == "no") {
      mapping.bind = Mapping::Bind::none;
    } else if (kind == "sockets" || kind == "socket" || kind == "ldoms" || kind == "rank_ldom") {
      mapping.spread = kind.starts_with("socket") ? Mapping::Spread::sockets : Mapping::Spread::numa;
    } else if (kind == "threads" || kind == "thread") {
      mapping.bind = Mapping::Bind::threads;
    } else if (!kind.empty() && kind != "cores" && kind != "core" && kind != "rank") {
      option->refuse("this is no binding; choose cores, threads, sockets, ldoms or none");
    }
  }
  if (const Option* option = options.find("mem-bind")) mapping.localMemory = kindOf(*option) == "local";
  return mapping;
}

}  // namespace gangway::slurm
