#include "launcher/scale/subject.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include "core/attributes/job.hpp"
#include "core/config/host_config.hpp"
#include "core/model/command.hpp"
#include "core/text/strings.hpp"

namespace gangway::scale {
namespace {

std::string buildOf(const classad::Ad& job) {
  struct stat status{};
  if (::stat(jobFile(job, attr::cmd, 0).c_str(), &status) != 0) return "";
  return fmt::format("{} {}.{}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

// Like every macro, in any letter case.
std::string withMacro(std::string word, std::string_view lowerName, std::int64_t value) {
  for (auto at = lowerCase(word).find(lowerName); at != std::string::npos;
       at = lowerCase(word).find(lowerName, at)) {
    word.replace(at, lowerName.size(), std::to_string(value));
  }
  return word;
}

}  // namespace

Subject subjectOfFile(const Client& client, const std::string& path,
                      const std::vector<std::string>& overrides, std::optional<std::int64_t> slotsPerNode) {
  const auto source = readSubmitFile(path);
  const auto optionsFor = [overrides](std::int64_t nodes, std::optional<std::int64_t> each) {
    auto options = callerOptions(overrides);
    options.offered = {"Nodes", "Slots"};
    const auto slots = nodes * each.value_or(1);
    options.overrides.insert(options.overrides.end(),
                             {"universe=parallel", fmt::format("Nodes={}", nodes),
                              fmt::format("Slots={}", slots), fmt::format("machine_count={}", slots)});
    if (each) options.overrides.push_back(fmt::format("slots_per_node={}", *each));
    return options;
  };
  const auto cluster = submit::expand(source, optionsFor(1, slotsPerNode)).cluster;
  if (cluster.rows != 1) {
    throw Error(
        fmt::format("{}: it queues {}, and a study runs one; end the file with a single plain `queue`",
                    source.name, counted(cluster.rows, "job")));
  }
  Subject subject{.title = source.name, .sample = cluster.ad(0)};
  subject.slotsPerNode =
      std::max<std::int64_t>(subject.sample.get(attr::slotsPerNode).integer().value_or(1), 1);
  subject.identity = fmt::format("{}\n{}\n{}", source.text, joinWords(overrides), buildOf(subject.sample));
  subject.submit = [&client, source, optionsFor, each = subject.slotsPerNode](std::int64_t nodes,
                                                                              const auto& adjust) {
    return submitFile(client, source, optionsFor(nodes, each), adjust);
  };
  return subject;
}

Subject subjectOfCommand(const Client& client, const submit::JobSpec& job, std::int64_t slotsPerNode) {
  const auto clusterFor = [job, slotsPerNode,
                           joined = loadHostConfig(client.home()).joined()](std::int64_t nodes) {
    auto sized = job;
    sized.mayTravel = joined;
    sized.nodes = nodes;
    sized.slots = nodes * slotsPerNode;
    for (auto& word : sized.command)
      word = withMacro(withMacro(word, "$(nodes)", nodes), "$(slots)", *sized.slots);
    return clusterOf(sized);
  };
  Subject subject{
      .title = joinWords(job.command), .slotsPerNode = slotsPerNode, .sample = clusterFor(1).ad(0)};
  subject.identity = buildOf(subject.sample) + "\n" + subject.title;
  for (const auto& [name, expr] : subject.sample.attributes())
    subject.identity += "\n" + name + "=" + expr.text();
  subject.submit = [&client, clusterFor](std::int64_t nodes, const auto& adjust) {
    auto cluster = clusterFor(nodes);
    adjust(cluster);
    return submitCluster(client, cluster);
  };
  return subject;
}

}  // namespace gangway::scale
