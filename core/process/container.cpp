#include "core/process/container.hpp"

#include <algorithm>
#include <utility>

#include "core/process/environment.hpp"
#include "core/process/starter.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

// --mount reads a line of CSV, so unlike --bind it can take any path.
std::string mountOption(const std::string& source, const std::string& destination) {
  const auto field = [](const std::string& text) { return '"' + replaceAll(text, "\"", "\"\"") + '"'; };
  return "--mount=type=bind," + field("source=" + source) + "," + field("destination=" + destination);
}

// Without those that lie in another, or that Apptainer mounts by itself.
std::vector<std::string> outermostPaths(std::vector<std::string> paths) {
  std::ranges::sort(paths);
  std::vector<std::string> outermost;
  for (std::string& path : paths) {
    const auto holds = [&path](const std::string& outer) { return (path + "/").starts_with(outer + "/"); };
    if (path != "/" && path != "/tmp" && path != "/var/tmp" && !holds("/dev") &&
        std::ranges::none_of(outermost, holds))
      outermost.push_back(std::move(path));
  }
  return outermost;
}

}  // namespace

ProcessPlan throughApptainer(ProcessPlan plan) {
  ContainerPlan container = *std::exchange(plan.container, std::nullopt);
  const bool imageDecides = container.usesEntryPoint || plan.executable.empty();
  std::vector<std::string> words{"--silent", imageDecides ? "run" : "exec", "--no-eval"};
  words.insert(words.end(), container.options.begin(), container.options.end());
  container.shared.push_back(plan.directory);
  for (const std::string& path : outermostPaths(std::move(container.shared)))
    words.push_back(mountOption(path, path));
  const std::string& target = container.targetDirectory;
  if (!target.empty()) words.push_back(mountOption(plan.directory, target));
  words.push_back("--cwd=" + (target.empty() ? plan.directory : target));
  words.push_back(container.image);
  if (!plan.executable.empty()) words.push_back(plan.executable);
  plan.arguments.insert(plan.arguments.begin(), words.begin(), words.end());
  plan.executable = container.apptainer;

  Environment environment(plan.environment);
  environment.add(container.environment);
  // Each container has a user namespace of its own, and the kernel lets no process read the memory or the
  // descriptors of one in another. Ranks on one node must copy through shared memory instead.
  for (const auto& [name, value] : {std::pair{"OMPI_MCA_btl_vader_single_copy_mechanism", "none"},
                                    {"OMPI_MCA_smsc", "^cma"},
                                    {"UCX_TLS", "^cma,posix"},
                                    {"FI_SHM_DISABLE_CMA", "1"},
                                    {"MPIR_CVAR_CH4_CMA_ENABLE", "0"}})
    environment.suggest(name, value);
  plan.environment = environment.entries();
  return plan;
}

}  // namespace gangway
