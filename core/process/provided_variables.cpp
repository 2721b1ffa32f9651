#include "core/process/provided_variables.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text/stable_hash.hpp"

namespace gangway {
namespace {

std::string markOf(std::string_view entry) {
  return fmt::format("{:012x}.", stableHash(entry) >> 16U);
}

std::string_view nameInEntry(std::string_view entry) {
  return entry.substr(0, entry.find('='));
}

}  // namespace

void markProvided(Environment& environment, const Environment& before) {
  std::string record = environment.find(providedRecord).value_or("");
  for (const std::string& entry : environment.entries()) {
    const std::string_view name = nameInEntry(entry);
    if (name != "PATH" && name != providedRecord && before.find(name) != entry.substr(name.size() + 1))
      record += markOf(entry);
  }
  environment.set(providedRecord, std::move(record));
}

bool isProvided(const Environment& environment, std::string_view name) {
  const auto value = environment.find(name);
  return value &&
         environment.find(providedRecord).value_or("").find(markOf(fmt::format("{}={}", name, *value))) !=
             std::string::npos;
}

std::vector<std::string> providedNames(const Environment& environment) {
  const std::string record = environment.find(providedRecord).value_or("");
  std::vector<std::string> names;
  for (const std::string& entry : environment.entries()) {
    if (record.find(markOf(entry)) != std::string::npos) names.emplace_back(nameInEntry(entry));
  }
  return names;
}

std::vector<std::string> inheritable(std::vector<std::string> entries) {
  const Environment all(entries);
  const std::string record = all.find(providedRecord).value_or("");
  std::vector<std::string_view> prefixes{providedRecord,        "GANGWAY_GANG_",  "GANGWAY_FILES_ELSEWHERE",
                                         "_CONDOR_PROCNO",      "_CONDOR_NPROCS", "_CONDOR_REMOTE_SPOOL_DIR",
                                         "_CONDOR_AssignedGPUs"};
  // A launcher in the job keeps no record, and a script may have lost Gangway's.
  const bool launched = all.find("OMPI_UNIVERSE_SIZE") || all.find("GANGWAY_GANG_LAUNCHER");
  if (record.empty() ? all.find("GANGWAY_GANG_SOCKET").has_value() : launched) {
    prefixes.insert(prefixes.end(), {"OMPI_", "PRTE_", "PMIX_", "PMI_", "HYDRA_", "HYDI_", "MPI_LOCAL",
                                     "MPIR_CVAR_CH3_INTERFACE_HOSTNAME"});
  }
  std::erase_if(entries, [&](const std::string& entry) {
    return record.find(markOf(entry)) != std::string::npos ||
           std::ranges::any_of(prefixes, [&](std::string_view prefix) { return entry.starts_with(prefix); });
  });
  return entries;
}

}  // namespace gangway
