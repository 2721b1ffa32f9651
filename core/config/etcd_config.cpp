#include "core/config/etcd_config.hpp"

#include <unistd.h>

#include "core/config/setting.hpp"
#include "core/text/host_port.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

std::string etcdEndpoint(const Setting& setting) {
  constexpr std::uint16_t clientPort = 2379;
  constexpr std::string_view scheme = "https://";
  std::string text(trim(setting.string()));
  if (isSocketPath(text)) return text;
  if (text.find(',') != std::string::npos)
    setting.fail("endpoints takes one address in each pair of quotes, as in [\"https://a\", \"https://b\"]");
  if (lowerCase(text).starts_with(scheme)) text.erase(0, scheme.size());
  if (text.find("://") != std::string::npos) {
    setting.fail("etcd holds every job's environment, so it must speak TLS; write \"https://HOST:2379\"");
  }
  if (text.ends_with('/')) text.pop_back();
  const HostPort address = setting.locate([&] { return HostPort::parse(text, clientPort); });
  if (address.host.empty()) setting.fail("an endpoint needs a host; write \"https://HOST:2379\"");
  return address.text();
}

std::string etcdFile(const Setting& setting) {
  std::string path(trim(setting.string()));
  if (!path.starts_with('/')) setting.fail(setting.name() + " must be the absolute path of a PEM file");
  return path;
}

// etcd's own option counts bytes, and Gangway's bare sizes MiB.
MiB etcdQuota(const Setting& setting) {
  if (setting.node().is_number() || parseInteger(trim(setting.string())))
    setting.fail("quota needs a unit, such as \"2G\" for etcd's 2147483648");
  return setting.size();
}

}  // namespace

void readEtcd(const Setting& table, EtcdConfig& etcd) {
  table.read({
      {"endpoints",
       [&](const Setting& s) {
         for (const Setting& element : s.elements()) etcd.endpoints.push_back(etcdEndpoint(element));
       }},
      {"prefix",
       [&](const Setting& s) {
         etcd.prefix = trim(s.string());
         while (etcd.prefix.ends_with('/')) etcd.prefix.pop_back();
         if (etcd.prefix.empty()) s.fail("prefix must name the pool's keys, such as \"/gangway\"");
       }},
      {"authority", [&](const Setting& s) { etcd.authority = etcdFile(s); }},
      {"certificate", [&](const Setting& s) { etcd.certificate = etcdFile(s); }},
      {"key", [&](const Setting& s) { etcd.key = etcdFile(s); }},
      {"quota", [&](const Setting& s) { etcd.quota = etcdQuota(s); }},
      {"compact", [&](const Setting& s) { etcd.compact = s.boolean(); }},
  });
  if (etcd.endpoints.empty())
    table.failName("[etcd] has no endpoints; add endpoints = [\"https://HOST:2379\"]");
  if (etcd.authority.empty() || etcd.certificate.empty() || etcd.key.empty()) {
    table.failName("[etcd] needs authority, certificate and key, each the path of a PEM file");
  }
}

bool LocalEtcd::exists() const {
  return ::access(directory.c_str(), F_OK) == 0;
}

EtcdConfig LocalEtcd::config() const {
  EtcdConfig etcd{.authority = directory + "/trusted.pem",
                  .certificate = directory + "/member.pem",
                  .key = directory + "/member.pem"};
  for (const char* member : members) etcd.endpoints.push_back(directory + "/" + clientSocket(member));
  return etcd;
}

}  // namespace gangway
