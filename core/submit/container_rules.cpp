#include "core/submit/container_rules.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "core/attributes/containers.hpp"
#include "core/model/container_image.hpp"
#include "core/submit/host.hpp"
#include "core/text/strings.hpp"

namespace gangway::submit {
namespace {

constexpr std::string_view imageFileScheme = "file://";

std::optional<Setting> dockerImageOf(Job& job) {
  auto image = job.get("docker_image");
  // Some sites take it as an attribute, beside +WantDocker.
  return image ? image : job.get("MY.docker_image");
}

// The image that a +Attribute names, if that is a string.
std::optional<Setting> imageAttributeOf(Job& job) {
  for (const attr::Text name : {attr::singularityImage, attr::containerImage, attr::dockerImage}) {
    if (Macro* macro = job.custom(name)) {
      if (auto setting = job.get(*macro); setting && !setting->unquoted().empty()) return setting;
    }
  }
  return std::nullopt;
}

// Like an input that is missing, a fault here does not keep a dry run from showing the jobs.
void refuseImage(Job& job, const Setting& setting, const std::string& cause) {
  if (!job.options().lenient) setting.fail(cause);
  job.warnings.add(setting.place(), cause);
}

void checkImageScheme(Job& job, const Setting& setting) {
  const std::string_view image = setting.unquoted();
  if (image.find("://") == std::string_view::npos || image.starts_with(imageFileScheme) ||
      isRegistryImage(image))
    return;
  refuseImage(job, setting,
              "nodes fetch images only from docker://, oras:// and library://; download this one, and give "
              "its path");
}

void describeImageFile(Job& job, const Setting& setting, const std::string& image) {
  const std::string trimmed = image.substr(0, image.find_last_not_of('/') + 1);
  job.setString(attr::containerImage, trimmed.substr(trimmed.rfind('/') + 1));
  job.setString(attr::containerImageFullPath, image);
  if (image.find_first_of(",\n") != std::string::npos)
    setting.fail("the path of an image cannot have a comma or a line break; rename it, or link to it");
  const Options& options = job.options();
  if (!options.checkFiles || options.sealed || image.find("$$(") != std::string::npos) return;
  const auto directory = job.get("initialdir");
  const std::string path =
      pathFrom(directory ? pathFrom(options.directory, directory->text) : options.directory,
               image.substr(image.starts_with(imageFileScheme) ? imageFileScheme.size() : 0));
  if (::access(path.c_str(), R_OK) != 0 && !job.flag("skip_filechecks", false)) {
    refuseImage(job, setting,
                fmt::format("cannot use the image {}: {}; begin a registry's image with docker://, or add "
                            "transfer_container = false if only the nodes have it",
                            shown(path), std::strerror(errno)));
  }
  job.setString(attr::containerImageStamp, imageStampOf(path));
}

}  // namespace

bool namesContainer(Job& job) {
  return job.get("container_image") || dockerImageOf(job) || imageAttributeOf(job);
}

std::optional<std::string> imageAmongInputs(Job& job) {
  const auto setting = job.get("container_image");
  if (!setting || !job.flag("transfer_container", true)) return std::nullopt;
  const std::string image(setting->unquoted());
  const auto transfer = job.get("should_transfer_files");
  const bool never = transfer && (equalIgnoringCase(transfer->unquoted(), "no") ||
                                  equalIgnoringCase(transfer->unquoted(), "false"));
  const bool elsewhere = image.starts_with("/cvmfs/") ||
                         (image.find("://") != std::string::npos && !image.starts_with(imageFileScheme));
  return never || elsewhere ? std::nullopt : std::optional(image);
}

bool isInstalledProgram(const std::string& path) {
  constexpr std::array folders{"/usr/", "/bin/", "/sbin/", "/opt/"};
  return std::ranges::any_of(folders, [&](const char* folder) { return path.starts_with(folder); });
}

void describeContainer(Job& job) {
  const auto universe = job.get("universe");
  const std::string kind = universe ? lowerCase(universe->unquoted()) : "";
  const auto image = job.get("container_image");
  const auto docker = dockerImageOf(job);
  if (!namesContainer(job)) {
    if (kind == "docker") job.require("docker_image", "name the image, as in docker_image = debian:12");
    if (kind == "container") job.require("container_image", "name the image, as in container_image = my.sif");
    return;
  }
  if (image && docker) docker->fail("container_image is set too; keep one of the two");
  job.set(kind == "docker" ? attr::wantDocker : attr::wantContainer, true);
  if (const auto attribute = imageAttributeOf(job)) checkImageScheme(job, *attribute);
  if (docker) {
    checkImageScheme(job, *docker);
    const std::string name(docker->unquoted());
    // To HTCondor +docker_image is an attribute like any other, so DockerImage stays unset.
    if (job.get("docker_image")) {
      job.setString(attr::dockerImage, name);
    } else {
      job.setString(attr::singularityImage, isRegistryImage(name) ? name : "docker://" + name);
    }
  }
  if (const auto listed = imageAmongInputs(job)) {
    describeImageFile(job, *image, *listed);
  } else if (image) {
    checkImageScheme(job, *image);
    job.setString(attr::containerImage, image->unquoted());
  }
  if (job.flag("docker_override_entrypoint", false)) job.set(attr::dockerOverrideEntrypoint, true);
  if (const auto target = job.get("container_target_dir")) {
    if (!target->unquoted().starts_with('/') || target->unquoted() == "/")
      target->failExpecting("an absolute path such as /srv");
    job.setString(attr::containerTargetDir, target->unquoted());
  }
}

}  // namespace gangway::submit
