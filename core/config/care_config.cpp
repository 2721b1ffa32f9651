#include "core/config/care_config.hpp"

#include "core/config/setting.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

std::string absolutePathSetting(const Setting& setting) {
  std::string path(trim(setting.string()));
  if (!path.empty() && !path.starts_with('/'))
    setting.fail(setting.name() + " takes an absolute path; begin it with /");
  return path;
}

std::string gpuDeviceSetting(const Setting& setting) {
  std::string path = absolutePathSetting(setting);
  if (path.empty() || path.find_first_of(", ") != std::string::npos)
    setting.fail("gpu_devices takes one path in each pair of quotes, as in [\"/dev/a\", \"/dev/b\"]");
  return path;
}

}  // namespace

void readIsolation(const Setting& table, IsolationConfig& config) {
  table.read({
      {"cgroups", [&](const Setting& s) { config.cgroups = s.boolean(); }},
      {"private_tmp", [&](const Setting& s) { config.privateTmp = s.boolean(); }},
      {"apptainer", [&](const Setting& s) { config.apptainer = absolutePathSetting(s); }},
      {"image_cache", [&](const Setting& s) { config.imageCache = s.size(); }},
      {"gpu_devices",
       [&](const Setting& s) {
         for (const Setting& element : s.elements()) config.gpuDevices.push_back(gpuDeviceSetting(element));
       }},
  });
}

void readScratch(const Setting& table, ScratchConfig& config) {
  table.read({
      {"directory", [&](const Setting& s) { config.directory = absolutePathSetting(s); }},
      {"reserve", [&](const Setting& s) { config.reserve = s.size(); }},
  });
}

void readHealth(const Setting& table, HealthConfig& config) {
  constexpr Duration least{100};
  table.read({
      {"prolog", [&](const Setting& s) { config.prolog = absolutePathSetting(s); }},
      {"epilog", [&](const Setting& s) { config.epilog = absolutePathSetting(s); }},
      {"check", [&](const Setting& s) { config.check = absolutePathSetting(s); }},
      {"time_limit", [&](const Setting& s) { config.timeLimit = s.duration(least); }},
      {"check_interval", [&](const Setting& s) { config.checkInterval = s.duration(least); }},
      {"failed_starts", [&](const Setting& s) { config.failedStarts = s.count(1); }},
      {"unkillable_after", [&](const Setting& s) { config.unkillableAfter = s.duration(least); }},
  });
}

}  // namespace gangway
