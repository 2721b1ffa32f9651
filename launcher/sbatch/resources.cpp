#include "launcher/sbatch/resources.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/attributes/job.hpp"
#include "core/os/files.hpp"
#include "core/text/node_list.hpp"
#include "core/text/strings.hpp"
#include "launcher/sbatch/values.hpp"

namespace gangway::slurm {
namespace {

constexpr std::int64_t mostDevices = 1 << 20;

std::int64_t dividedUp(std::int64_t amount, std::int64_t by) {
  return (amount + by - 1) / by;
}

Devices devicesOf(const Option& option, const std::string& text) {
  std::vector<std::string> fields = split(text, ":");
  if (fields.empty() || fields.size() > 3) option.refuse("write it like gpu:2 or gpu:a100:2");
  Devices devices{.name = lowerCase(fields.front())};
  // A type may begin with a digit, as 2080ti does.
  if (const auto count = fields.size() > 1 ? parseInteger(fields.back()) : std::nullopt) {
    if (*count < 0 || *count > mostDevices) option.refuse("the count is out of range; give one from 0 up");
    devices.count = *count;
    fields.pop_back();
  } else if (fields.size() == 3 && devices.name == "gpu") {
    option.refuse("it does not end with a count; write it like gpu:a100:2");
  }
  if (fields.size() > 1) devices.type = fields[1];
  return devices;
}

std::vector<Devices> gresIn(const Options& options) {
  std::vector<Devices> all;
  const Option* gres = options.find("gres");
  if (gres == nullptr || equalIgnoringCase(gres->value, "none")) return all;
  for (const std::string& item : split(gres->value, ",")) all.push_back(devicesOf(*gres, item));
  return all;
}

std::vector<std::string> nodesIn(const Option* option) {
  if (option == nullptr) return {};
  const bool isFile = option->name == "nodefile" || option->value.find('/') != std::string::npos;
  try {
    return expandNodeList(isFile ? withoutByteOrderMark(readFile(option->value, 16 << 20)) : option->value);
  } catch (const Error& error) {
    option->refuse(error.what());
  }
}

// How many tasks there are, and on how many nodes if that is settled.
struct Layout {
  std::int64_t tasks = 1;
  std::optional<std::int64_t> nodes;
  // On each node but the last.
  std::optional<std::int64_t> perNode;

  // Set if each node has as many as every other.
  std::optional<std::int64_t> onEachNode() const {
    if (!nodes || tasks % *nodes != 0 || perNode.value_or(tasks / *nodes) != tasks / *nodes)
      return std::nullopt;
    return tasks / *nodes;
  }
};

std::optional<std::int64_t> tasksByGpus(const Options& options, std::int64_t nodes) {
  const auto inAll = gpusIn(options, "gpus");
  const auto perTask = gpusIn(options, "gpus-per-task");
  if (const Option* perGpu = options.find("ntasks-per-gpu")) {
    const auto perNode = gpusIn(options, "gpus-per-node");
    if (inAll || perNode) return perGpu->count() * (inAll ? inAll->count : perNode->count * nodes);
  }
  if (inAll && perTask && perTask->count > 0) return std::max<std::int64_t>(inAll->count / perTask->count, 1);
  return std::nullopt;
}

Layout layoutOf(const Options& options, const Site& site, std::vector<std::string>& notes) {
  const Option* stated = options.find("nodes");
  std::optional<NodeRange> range;
  if (stated != nullptr) range = nodeRangeOf(*stated);
  std::vector<std::string> named = nodesNamed(options);
  std::ranges::sort(named);
  const auto distinct = std::distance(named.begin(), std::unique(named.begin(), named.end()));
  if (distinct > 0 && !range) range = {distinct, distinct};
  if (distinct > 0 && range->least > distinct)
    stated->refuse("--nodelist has fewer, and Gangway adds none of its own choice; name them all");

  const auto perNode = options.count("ntasks-per-node");
  const std::int64_t least = range ? range->least : 1;
  auto tasks = options.count("ntasks");
  if (!tasks && !perNode) tasks = tasksByGpus(options, least);
  Layout layout{.tasks = tasks.value_or(least * perNode.value_or(1))};
  if (layout.tasks < 1 || layout.tasks > maxGangSlots)
    throw UsageError(
        fmt::format("a job has from 1 to {} tasks, not {}; ask for fewer", maxGangSlots, layout.tasks));
  if (!range && !perNode) return layout.tasks == 1 ? Layout{1, 1, 1} : layout;

  // Of a range, the job gets the fewest nodes that can hold it.
  std::int64_t needed = perNode ? dividedUp(layout.tasks, *perNode) : least;
  if (!perNode && range->most > least && site.mostCpus() > 0) {
    const std::int64_t fit = site.mostCpus() / options.count("cpus-per-task").value_or(1);
    needed = dividedUp(layout.tasks, std::max<std::int64_t>(fit, 1));
  }
  if (range && perNode && needed > range->most) {
    options.find("ntasks-per-node")
        ->refuse(fmt::format("{} do not fit on {}; raise it or --nodes", counted(layout.tasks, "task"),
                             counted(range->most, "node")));
  }
  layout.nodes = range ? std::clamp(needed, range->least, range->most) : needed;
  if (layout.nodes > layout.tasks) {
    notes.push_back(fmt::format("can't run {0} processes on {1} nodes, setting nnodes to {0}", layout.tasks,
                                *layout.nodes));
    layout.nodes = layout.tasks;
  }
  if (perNode && layout.nodes == needed) layout.perNode = std::min(*perNode, layout.tasks);
  return layout;
}

// Each slot asks for its own part where that is the same for all. Returns what is left for the node.
std::int64_t splitOverSlots(std::int64_t onNode, const Layout& layout, std::int64_t& ofSlot) {
  const auto slots = layout.onEachNode();
  if (!slots || onNode % *slots != 0) return onNode;
  ofSlot = onNode / *slots;
  return 0;
}

struct Gpus {
  std::int64_t ofSlot = 0;
  std::int64_t ofNode = 0;
};

Gpus gpusOf(const Options& options, Layout& layout) {
  Gpus gpus;
  const auto perTask = gpusIn(options, "gpus-per-task");
  const auto perNode = gpusIn(options, "gpus-per-node");
  auto inAll = gpusIn(options, "gpus");
  if (const auto sharing = options.count("ntasks-per-gpu"); sharing && !inAll && !perNode)
    inAll = Devices{.count = dividedUp(layout.tasks, *sharing)};
  if (perNode) {
    gpus.ofNode = splitOverSlots(perNode->count, layout, gpus.ofSlot);
  } else if (perTask) {
    gpus.ofSlot = perTask->count;
  } else if (inAll && inAll->count % layout.tasks == 0) {
    gpus.ofSlot = inAll->count / layout.tasks;
  } else if (inAll) {
    layout.nodes = layout.nodes.value_or(1);
    gpus.ofNode = splitOverSlots(dividedUp(inAll->count, *layout.nodes), layout, gpus.ofSlot);
  }
  return gpus;
}

void askForMemory(const Options& options, const Layout& layout, const Gpus& gpus, submit::JobSpec& job) {
  const Option* option = options.lastOf({"mem", "mem-per-cpu", "mem-per-gpu"});
  if (option == nullptr) return;
  const std::int64_t size = sizeOf(*option).count;
  if (size == 0) {
    // All of each node's memory, which leaves none for another job.
    job.exclusive = true;
    return;
  }
  std::int64_t ofSlot = 0;
  std::int64_t ofNode = 0;
  if (option->name == "mem") {
    ofNode = splitOverSlots(size, layout, ofSlot);
  } else if (option->name == "mem-per-cpu") {
    ofSlot = size * job.cpus.value_or(1);
    ofNode = size * attr::cpusPerNode.of(job.attributes);
  } else if (gpus.ofSlot + gpus.ofNode > 0) {
    ofSlot = size * gpus.ofSlot;
    ofNode = size * gpus.ofNode;
  } else {
    option->refuse("the job has no GPU; ask for some, or use --mem");
  }
  job.memory = MiB{ofSlot};
  if (ofNode > 0) job.attributes.set(attr::memoryPerNode, ofNode);
}

}  // namespace

std::optional<Devices> gpusIn(const Options& options, std::string_view name) {
  std::optional<Devices> gpus;
  const auto add = [&](const Option& option, Devices devices) {
    if (gpus) option.refuse("a job's GPUs are of one kind; ask for one");
    gpus = std::move(devices);
  };
  if (const Option* option = options.find(name)) {
    for (const std::string& item : split(option->value, ",")) {
      const std::vector<std::string> fields = split(item, ":");
      if (fields.empty() || !parseInteger(fields.back())) option->refuse("write it like 2 or a100:2");
      add(*option, devicesOf(*option, "gpu:" + item));
    }
  } else if (name == "gpus-per-node") {
    for (const Devices& devices : gresIn(options)) {
      if (devices.name == "gpu") add(*options.find("gres"), devices);
    }
  }
  return gpus;
}

std::vector<Devices> otherDevicesIn(const Options& options) {
  std::vector<Devices> others = gresIn(options);
  std::erase_if(others, [](const Devices& devices) { return devices.name == "gpu"; });
  return others;
}

std::vector<std::string> nodesNamed(const Options& options) {
  return nodesIn(options.lastOf({"nodelist", "nodefile"}));
}

std::vector<std::string> nodesExcluded(const Options& options) {
  return nodesIn(options.find("exclude"));
}

NodeRange nodeRangeOf(const Option& nodes) {
  const std::size_t dash = nodes.value.find('-');
  const auto least = parseInteger(nodes.value.substr(0, dash));
  const auto most = dash == std::string::npos ? least : parseInteger(nodes.value.substr(dash + 1));
  if (!least || !most || *least < 1 || *most < *least || *least > maxGangSlots)
    nodes.refuse(fmt::format("this is no count of nodes; write it like 4 or 2-8, up to {}", maxGangSlots));
  return {*least, *most};
}

void askForResources(const Options& options, const Site& site, submit::JobSpec& job,
                     std::vector<std::string>& notes) {
  Layout layout = layoutOf(options, site, notes);
  const Gpus gpus = gpusOf(options, layout);
  // The fewest tasks on a node, as far as that is known.
  const std::int64_t fewest = layout.onEachNode().value_or(1);
  job.slots = layout.tasks;
  job.nodes = layout.nodes;
  job.slotsPerNode.reset();
  if (layout.perNode && !layout.onEachNode()) {
    job.nodes.reset();
    job.attributes.set(attr::slotsPerNode, *layout.perNode);
  }
  if (gpus.ofSlot > 0) job.gpus = gpus.ofSlot;
  if (gpus.ofNode > 0) job.attributes.set(attr::gpusPerNode, gpus.ofNode);

  job.cpus = options.count("cpus-per-task").value_or(1);
  std::int64_t cpusOnNode = options.count("mincpus").value_or(0);
  if (const auto perGpu = options.count("cpus-per-gpu"); perGpu && !options.has("cpus-per-task")) {
    job.cpus = std::max<std::int64_t>(*perGpu * gpus.ofSlot, 1);
    cpusOnNode = std::max(cpusOnNode, *perGpu * gpus.ofNode);
  }
  if (cpusOnNode > *job.cpus * fewest) job.attributes.set(attr::cpusPerNode, cpusOnNode - *job.cpus * fewest);

  job.exclusive = job.exclusive || options.has("exclusive");
  askForMemory(options, layout, gpus, job);
  if (const Option* disk = options.find("tmp"))
    job.attributes.set(attr::requestDisk, dividedUp(sizeOf(*disk).count * 1024, fewest));

  for (const Devices& devices : otherDevicesIn(options)) {
    if (site.hasResource(devices.name)) {
      job.attributes.set("Request" + devices.name, dividedUp(devices.count, fewest));
    } else {
      notes.push_back(
          options.find("gres")->note(fmt::format("{} is passed over; no node has it", devices.name)));
    }
  }
}

}  // namespace gangway::slurm
