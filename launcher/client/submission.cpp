#include "launcher/client/submission.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <nlohmann/json.hpp>

#include "core/attributes/job.hpp"
#include "core/attributes/job_record.hpp"
#include "core/model/cluster_json.hpp"
#include "core/model/command.hpp"
#include "core/model/job_umask.hpp"
#include "core/model/mail_terms.hpp"
#include "core/os/files.hpp"
#include "core/os/system.hpp"
#include "core/process/slurm_job.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

constexpr int mostReservations = 3;

}  // namespace

mode_t callerUmask() {
  // It can only be read by setting it. What another thread makes meanwhile is private, and not open to all.
  const mode_t mask = ::umask(077);
  ::umask(mask);
  return mask;
}

submit::Source readSubmitFile(const std::string& path) {
  if (path == "-") return {"<stdin>", readFile("/dev/stdin")};
  submit::Source source{path, readFile(path)};
  if (source.text.starts_with("\177ELF")) {
    throw Error(path +
                " is a program and not a submit file; name it as the executable of one, or give it after "
                "\"--\" to gangway run or gangway scale");
  }
  // A submit file may begin with "#!/usr/bin/env condor_submit", but no script has a line "queue".
  const auto queues = [](const std::string& line) { return lowerCase(trim(line)).starts_with("queue"); };
  const std::string_view text = withoutByteOrderMark(source.text);
  if (text.starts_with("#!") && text.substr(0, text.find('\n')).find("submit") == std::string_view::npos &&
      std::ranges::none_of(split(text, "\n"), queues)) {
    throw Error(
        fmt::format(R"({0} is a script and not a submit file; queue it with "gangway batch {0}")", path));
  }
  return source;
}

submit::Options callerOptions(std::vector<std::string> overrides) {
  std::array<char, PATH_MAX> directory{};
  if (::getcwd(directory.data(), directory.size()) == nullptr)
    throw systemError("cannot find the current directory");
  submit::Options options{.directory = directory.data(), .overrides = std::move(overrides)};
  for (char** entry = environ; *entry != nullptr; ++entry) options.environment.emplace_back(*entry);
  if (!ownVariable(slurmJobVariable).empty()) {
    std::erase_if(options.environment, [](const std::string& entry) {
      return entry.starts_with("SLURM_") || entry.starts_with("SLURMD_") ||
             entry.starts_with(slurmJobVariable);
    });
  }
  return options;
}

classad::Ad dryRunAd(const Cluster& cluster, ProcId row) {
  classad::Ad ad = cluster.ad(row);
  ad.set(attr::clusterId, number(cluster.id));
  if (ad.find(attr::jobStatus) == nullptr) ad.set(attr::jobStatus, static_cast<int>(JobStatus::idle));
  // What the file states holds against what is inherited.
  std::map<std::string, std::string> variables;
  const std::vector<std::string> stated = splitWords(cluster.environment(row));
  for (const auto* entries : {&cluster.inherited, &stated}) {
    for (const std::string& entry : *entries) variables[entry.substr(0, entry.find('='))] = entry;
  }
  std::vector<std::string> words;
  words.reserve(variables.size());
  for (const auto& [name, entry] : variables) words.push_back(entry);
  ad.set(attr::environment, joinWords(words));
  return ad;
}

Submitted submitCluster(const Client& client, const Cluster& cluster,
                        const std::optional<std::string>& token) {
  if (token && token->empty()) throw Error("the token is empty; give a random text, or none");
  nlohmann::json body{
      {"token", token.value_or(fmt::format("{:016x}{:016x}", randomNumber(), randomNumber()))}};
  body["cluster"] = toJson(cluster);
  if (cluster.common->find(attr::jobUmask) == nullptr && !cluster.varies(attr::jobUmask))
    body["cluster"]["common"][std::string(attr::jobUmask)] = callerUmask();
  const nlohmann::json answer = client.post("/v1/clusters", body, Retries::brief);
  Submitted submitted{ClusterId{answer.at("cluster").get<std::uint32_t>()}, answer.at("jobs"),
                      answer.at("warnings")};
  const auto hasSendmail = [](const std::string& folder) {
    return ::access((folder + "/sendmail").c_str(), X_OK) == 0;
  };
  if (mailEventsOf(*cluster.common).any() &&
      std::ranges::none_of(split(sendmailSearchPath(), ":"), hasSendmail))
    submitted.warnings.emplace_back(
        "this host has no sendmail, so no notification can be sent; ask an admin for one");
  return submitted;
}

Submitted submitUnderReservedId(const Client& client, const std::function<Cluster(ClusterId)>& build,
                                const std::optional<std::string>& token) {
  for (int reservations = 1;; ++reservations) {
    const nlohmann::json reserved = client.post("/v1/cluster-ids", nlohmann::json::object(), Retries::brief);
    try {
      return submitCluster(client, build(ClusterId{reserved.at("cluster").get<std::uint32_t>()}), token);
    } catch (const ApiError& error) {
      if (error.code != ErrorCode::reservationLost || reservations == mostReservations) throw;
    }
  }
}

Submitted submitFile(const Client& client, const submit::Source& source, submit::Options options,
                     const std::function<void(Cluster&)>& adjust, const std::optional<std::string>& token) {
  // Expanding comes first, so that a wrong file uses up no id and is reported even with no pool.
  submit::Expansion expansion = submit::expand(source, options);
  expansion.cluster.id = {};
  const auto adjusted = [&] {
    if (adjust) adjust(expansion.cluster);
    return std::move(expansion.cluster);
  };
  const auto expandedUnder = [&](ClusterId id) {
    options.clusterId = id;
    expansion = submit::expand(source, options);
    expansion.cluster.id = id;
    return adjusted();
  };
  Submitted submitted = expansion.usesClusterId ? submitUnderReservedId(client, expandedUnder, token)
                                                : submitCluster(client, adjusted(), token);
  submitted.warnings.insert(submitted.warnings.begin(), expansion.warnings.begin(), expansion.warnings.end());
  return submitted;
}

}  // namespace gangway
