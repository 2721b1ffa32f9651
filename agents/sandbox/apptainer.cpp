#include "agents/sandbox/apptainer.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "agents/sandbox/node_tools.hpp"
#include "agents/sandbox/sandbox.hpp"
#include "core/attributes/containers.hpp"
#include "core/model/container_image.hpp"
#include "core/os/files.hpp"
#include "core/os/system.hpp"
#include "core/process/environment.hpp"
#include "core/process/starter.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"

namespace gangway::agent {
namespace {

std::string apptainerOnPath() {
  if (std::string found = findTool("apptainer"); !found.empty()) return found;
  throw Error("Apptainer is not installed; install it, or give its path as isolation.apptainer in host.toml");
}

// Gives Apptainer's version. The image is empty but for the node's own programs.
std::string startTrialContainer(const Site& site, const std::string& apptainer) {
  const std::string image = site.directory + "/trial-image";
  makeDirectories(image);
  if (::chmod(image.c_str(), 0755) != 0) throw systemError("cannot open up " + image);
  ProcessPlan plan{.executable = apptainer,
                   .arguments = {"--version"},
                   .environment = {pathForApptainer(apptainer), "APPTAINER_CONFIGDIR=" + image}};
  if (site.owners.manyUsers && ::geteuid() == 0) {
    openSiteToOwners(site);
    plan.user = findUnixUser("nobody");
  }
  const WhyStop whyStop = stopAfter(std::chrono::seconds(20));
  try {
    std::string version = join(split(runTool(plan, whyStop), " \t\r\n"), " ");
    plan.executable = "/bin/true";
    plan.arguments.clear();
    plan.container = ContainerPlan{.apptainer = apptainer, .image = image, .options = {"--no-home"}};
    for (const char* folder : {"/usr", "/bin", "/lib", "/lib64"}) {
      if (::access(folder, F_OK) == 0) plan.container->shared.emplace_back(folder);
    }
    runTool(plan, whyStop);
    return version;
  } catch (const Error& failure) {
    throw Error(
        fmt::format("{} starts no container for an ordinary user: {}; mend that, and restart the agent",
                    apptainer, failure.what()));
  }
}

// Apptainer would take any other file for a recipe, and run the commands in it.
void checkImageFile(const Unpacking& unpacking) {
  const ActingAs reader(unpacking.user);
  const Descriptor file = openUsersFile(unpacking.source, O_RDONLY | O_NONBLOCK);
  if (!file) throw systemError("cannot read it");
  std::array<char, 64> bytes{};
  std::ignore = ::read(file.get(), bytes.data(), bytes.size());
  const std::string_view head(bytes.data(), bytes.size());
  if (head.substr(32).starts_with("SIF_MAGIC") || head.starts_with("hsqs")) return;
  throw Error("it is neither a SIF nor a SquashFS file; make one with \"apptainer build\"");
}

}  // namespace

std::string pathForApptainer(const std::string& apptainer) {
  return fmt::format("PATH={}:{}", apptainer.substr(0, apptainer.rfind('/')), systemPath);
}

void tryApptainer(const IsolationConfig& config, Site& site, AdText& ad) {
  try {
    const std::string apptainer = config.apptainer.empty() ? apptainerOnPath() : config.apptainer;
    ad[node_attr::singularityVersion] = classad::Value(startTrialContainer(site, apptainer)).text();
    site.apptainer = apptainer;
    for (const attr::Flag name : {node_attr::hasContainer, node_attr::hasDocker, node_attr::hasDockerUrl,
                                  node_attr::hasSandboxImage, node_attr::hasSif, node_attr::hasSingularity})
      ad[name] = "true";
  } catch (const Error& failure) {
    ad[node_attr::hasContainer] = "false";
    ad[node_attr::containerNote] = classad::Value(std::string(failure.what())).text();
  }
}

void unpackImage(const Site& site, const Unpacking& unpacking) {
  if (!isRegistryImage(unpacking.source)) checkImageFile(unpacking);
  ProcessPlan plan{
      .executable = site.apptainer,
      .arguments = {"--silent", "build", "--disable-cache", "--sandbox", "root", unpacking.source},
      .environment = {pathForApptainer(site.apptainer), "APPTAINER_TMPDIR=" + unpacking.directory,
                      "TMPDIR=" + unpacking.directory, "APPTAINER_CACHEDIR=" + unpacking.directory,
                      "HOME=" + (unpacking.user ? unpacking.user->home : site.userHome)},
      .directory = unpacking.directory,
      .user = unpacking.user,
      .umask = 022};
  const Environment job(unpacking.environment);
  for (const char* name : {"http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY",
                           "APPTAINER_DOCKER_USERNAME", "APPTAINER_DOCKER_PASSWORD", "APPTAINER_NOHTTPS"}) {
    if (const auto value = job.find(name)) plan.environment.push_back(fmt::format("{}={}", name, *value));
  }
  runTool(plan, unpacking.whyStop);
}

}  // namespace gangway::agent
