#include "core/model/container_image.hpp"

#include <sys/stat.h>

#include "core/attributes/containers.hpp"

namespace gangway {

std::string imageOf(const classad::Ad& job) {
  for (const attr::Text name : {attr::containerImageFullPath, attr::containerImage, attr::singularityImage}) {
    const std::string image = name.of(job);
    if (!image.empty()) return image.starts_with("file://") ? image.substr(image.find("//") + 2) : image;
  }
  const std::string image = attr::dockerImage.of(job);
  return image.empty() || isRegistryImage(image) ? image : "docker://" + image;
}

bool isRegistryImage(std::string_view image) {
  return image.starts_with("docker://") || image.starts_with("oras://") || image.starts_with("library://");
}

std::string imageStampOf(const std::string& path) {
  struct stat facts{};
  if (::stat(path.c_str(), &facts) != 0 || !S_ISREG(facts.st_mode)) return "";
  return std::to_string(facts.st_size) + " " + std::to_string(facts.st_mtim.tv_sec) + " " +
         std::to_string(facts.st_mtim.tv_nsec);
}

}  // namespace gangway
